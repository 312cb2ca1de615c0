#include "frontends/python/pictures.h"

#include <fusecl/frame.h>
#include <fusecl/labels.h>
#include <nanobind/stl/tuple.h>

#include "frontends/pictures.h"

namespace fusecl::python {
namespace {

Tensor read_picture(const std::filesystem::path& path) {
  const nb::gil_scoped_release released;
  return load_picture(path);
}

Tensor to_picture(const PictureLike& picture) {
  if (std::filesystem::path path; nb::try_cast(picture, path)) return read_picture(path);
  Tensor pixels = to_tensor(picture);
  if (pixels.type().rank() != 2) return pixels;
  const nb::object grey = to_array(pixels);
  return to_tensor(nb::module_::import_("numpy").attr("dstack")(nb::make_tuple(grey, grey, grey)));
}

void add_frames(nb::module_& module) {
  nb::class_<FrameFormat>(module, "FrameFormat", "The size and the bytes of a camera's frames.")
      .def(
          "__init__",
          [](FrameFormat* self, int64_t width, int64_t height,
             const Choice<PixelFormat, "'rgb', 'bgr', 'rgba', 'bgra', 'grey', 'yuyv', 'nv12'">& pixels,
             int64_t row_bytes, const Choice<YuvEncoding, "'bt601', 'bt709', 'jpeg'">& yuv) {
            new (self) FrameFormat{width, height, *pixels, row_bytes, *yuv};
          },
          nb::kw_only(), "width"_a, "height"_a, "pixels"_a = "rgb", "row_bytes"_a = 0, "yuv"_a = "bt601")
      .def_prop_ro(
          "shape", [](const FrameFormat& self) { return to_tuple(self.shape()); },
          "The shape of the uint8 array that holds one frame.");
  module.def(
      "with_frame_input",
      [](const Graph& graph, const FrameFormat& format, size_t input, const ResizeChoice& resize, const Channels& mean,
         const Channels& deviation) {
        return with_frame_input(graph, format, picture_options(resize, mean, deviation), input);
      },
      "graph"_a, "format"_a, "input"_a = 0, nb::kw_only(), "resize"_a = "stretch", "mean"_a = nb::none(),
      "std"_a = nb::none(),
      "A copy of `graph` whose input takes frames, and resizes and normalises them on the device.");
}

}  // namespace

PictureOptions picture_options(const ResizeChoice& resize, const Channels& mean, const Channels& deviation) {
  PictureOptions options{.resize = *resize};
  if (mean || deviation) options.normalization = {to_list(mean.value_or(0.0F)), to_list(deviation.value_or(1.0F))};
  return options;
}

Array picture_to_array(const PictureLike& picture, TensorType type, const PictureOptions& options) {
  const Tensor pixels = to_picture(picture);
  Tensor input;
  {
    const nb::gil_scoped_release released;
    type.shape = shape_for_picture(type.shape, pixels);
    input = picture_to_input(pixels, type, options);
  }
  return to_array(std::move(input));
}

void add_pictures(nb::module_& module) {
  module
      .def(
          "load_picture", [](const std::filesystem::path& path) { return to_array(read_picture(path)); }, "path"_a,
          "Reads a PNG, JPEG, BMP, GIF or PNM file, upright, as uint8 [height, width, 3].")
      .def(
          "save_png",
          [](const std::filesystem::path& path, const PictureLike& picture) { save_png(path, to_picture(picture)); },
          "path"_a, "picture"_a)
      .def(
          "picture_to_input",
          [](const PictureLike& picture, const Port& port, const ResizeChoice& resize, const Channels& mean,
             const Channels& deviation) {
            return picture_to_array(picture, port.type, picture_options(resize, mean, deviation));
          },
          "picture"_a, "port"_a, nb::kw_only(), "resize"_a = "stretch", "mean"_a = nb::none(), "std"_a = nb::none(),
          "Resizes a file or RGB pixels for `port`, takes (pixel - mean) / std on the 0-255 scale, and quantizes. "
          "Without `mean` and `std`, floats get 0 to 1.")
      .def(
          "visible_region",
          [](const PictureLike& picture, const Shape& shape, const ResizeChoice& resize) {
            const Region region = visible_region(to_picture(picture), shape, *resize);
            return std::tuple(region.left, region.top, region.width, region.height);
          },
          "picture"_a, "shape"_a, nb::kw_only(), "resize"_a = "stretch",
          "The left, top, width and height of the part of `picture` that an input of `shape` shows.")
      .def("load_labels", &load_labels, "path"_a, "class_count"_a = nb::none(),
           "Reads the names of classes. `class_count` decides what blank lines and a leading 'background' mean.");
  add_frames(module);
}

}  // namespace fusecl::python
