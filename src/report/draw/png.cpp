#include <png.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "gputopo/error.hpp"
#include "report/draw/paint.hpp"

namespace gputopo {
namespace {

/// Values and shares of 72 GPUs keep their text. More would take seconds to compress.
constexpr std::size_t most_full_size_png_cells = 13'000;
constexpr int widest_cairo_image = 32'767;
/// The image is painted and compressed a band at a time, so that its size does not set the memory.
constexpr int band_rows = 256;

/// Takes rows of cairo's RGB24. cairo's own writer can neither record a resolution nor stream.
class PngWriter {
 public:
  PngWriter()
      : png_(png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, refuse, nullptr)),
        info_(png_create_info_struct(png_)) {
    if (!info_) refuse(png_, "it did not start");
  }
  PngWriter(const PngWriter&) = delete;
  PngWriter& operator=(const PngWriter&) = delete;
  ~PngWriter() { png_destroy_write_struct(&png_, &info_); }

  void start(int width, int height) {
    png_set_write_fn(png_, &file_, append, [](png_structp) {});
    png_set_IHDR(png_, info_, width, height, 8, PNG_COLOR_TYPE_RGB, PNG_INTERLACE_NONE,
                 PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    const auto per_metre = static_cast<png_uint_32>(std::lround(draw::png_dots_per_inch / 0.0254));
    png_set_pHYs(png_, info_, per_metre, per_metre, PNG_RESOLUTION_METER);
    // Most rows repeat the one above, and trying each filter would be most of libpng's time.
    png_set_filter(png_, 0, PNG_FILTER_UP);
    png_set_compression_level(png_, 3);
    png_write_info(png_, info_);
    constexpr bool little_endian = std::endian::native == std::endian::little;
    png_set_filler(png_, 0, little_endian ? PNG_FILLER_AFTER : PNG_FILLER_BEFORE);
    if (little_endian) png_set_bgr(png_);
  }

  void add_row(const unsigned char* pixels) { png_write_row(png_, pixels); }

  std::string finish() {
    png_write_end(png_, nullptr);
    return std::move(file_);
  }

 private:
  [[noreturn]] static void refuse(png_structp /*png*/, png_const_charp reason) {
    throw Unavailable(std::string("libpng cannot write the figure (") + reason +
                      "); write it as SVG or PDF");
  }

  static void append(png_structp png, png_bytep bytes, std::size_t count) {
    static_cast<std::string*>(png_get_io_ptr(png))->append(reinterpret_cast<char*>(bytes), count);
  }

  png_structp png_;
  png_infop info_;
  std::string file_;
};

}  // namespace

std::string figure_png(const Figure& figure) {
  const draw::Scene scene = draw::lay_out(figure, most_full_size_png_cells);
  if (scene.bounds.right / draw::pixel > widest_cairo_image) {
    throw InputError("the figure is too wide for a PNG at 300 dpi; write it as SVG or PDF");
  }
  // Only whole pixels are painted over, and rounding must not lose one of a size that was asked.
  const auto pixels_in = [](double length) {
    return static_cast<int>(length / draw::pixel + 1e-6);
  };
  const int width = pixels_in(scene.bounds.right);
  const int height = pixels_in(scene.bounds.bottom);
  const draw::Surface band(cairo_image_surface_create(CAIRO_FORMAT_RGB24, width, band_rows));
  PngWriter writer;
  writer.start(width, height);
  for (int top = 0; top < height; top += band_rows) {
    draw::paint(scene, band.get(), 1 / draw::pixel, top * draw::pixel);
    const unsigned char* pixels = cairo_image_surface_get_data(band.get());
    const std::ptrdiff_t stride = cairo_image_surface_get_stride(band.get());
    for (int row = 0; row < std::min(band_rows, height - top); ++row) {
      writer.add_row(pixels + row * stride);
    }
  }
  return writer.finish();
}

}  // namespace gputopo
