#pragma once

#include <cairo.h>

#include <memory>

#include "report/draw/scene.hpp"

namespace gputopo::draw {

struct SurfaceReleaser {
  void operator()(cairo_surface_t* surface) const { cairo_surface_destroy(surface); }
};
using Surface = std::unique_ptr<cairo_surface_t, SurfaceReleaser>;

/// Paints what shows of the scene from `top` down, at `scale` units of the surface to a point.
/// Throws Unavailable if cairo fails.
void paint(const Scene& scene, cairo_surface_t* surface, double scale, double top = 0);
void check_cairo(cairo_status_t status);

}  // namespace gputopo::draw
