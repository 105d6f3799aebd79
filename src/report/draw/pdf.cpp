#include <cairo-pdf.h>

#include <algorithm>
#include <new>

#include "report/draw/font.hpp"
#include "report/draw/paint.hpp"

namespace gputopo {
namespace {

cairo_status_t append_pdf_bytes(void* file, const unsigned char* bytes, unsigned int count) {
  try {
    static_cast<std::string*>(file)->append(reinterpret_cast<const char*>(bytes), count);
  } catch (const std::bad_alloc&) {
    return CAIRO_STATUS_NO_MEMORY;
  }
  return CAIRO_STATUS_SUCCESS;
}

}  // namespace

std::string figure_pdf(const Figure& figure) {
  constexpr double longest_page_side = 14400;  // Readers and TeX refuse more than 200 inches.
  const draw::Scene scene = draw::lay_out(figure);
  const double scale =
      std::min(1.0, longest_page_side / std::max(scene.bounds.right, scene.bounds.bottom));
  std::string file;
  const draw::Surface surface(cairo_pdf_surface_create_for_stream(
      append_pdf_bytes, &file, scene.bounds.right * scale, scene.bounds.bottom * scale));
  // pdfTeX warns of a figure that is newer than the version that it writes.
  cairo_pdf_surface_restrict_to_version(surface.get(), CAIRO_PDF_VERSION_1_5);
  cairo_pdf_surface_set_metadata(surface.get(), CAIRO_PDF_METADATA_TITLE,
                                 draw::drawable(figure.title).c_str());
  cairo_pdf_surface_set_metadata(surface.get(), CAIRO_PDF_METADATA_CREATOR, "gputopo");
  draw::paint(scene, surface.get(), scale);
  cairo_surface_finish(surface.get());
  draw::check_cairo(cairo_surface_status(surface.get()));
  return file;
}

}  // namespace gputopo
