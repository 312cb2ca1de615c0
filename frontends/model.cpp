#include <fusecl/model.h>

#include <algorithm>

#include "frontends/onnx/format.h"
#include "frontends/ports.h"
#include "frontends/tflite/format.h"
#include "utils/fail.h"
#include "utils/text.h"

namespace fusecl {
namespace {

Shape choose_shape(const Port& input, const GraphOptions& options) {
  const Shape& written = input.type.shape;
  Shape shape = written;
  std::ranges::replace(shape, kOpenDimension, 1);
  if (options.batch && !shape.empty()) shape[0] = *options.batch;
  if (const auto given = options.shapes.find(input.name); given != options.shapes.end()) shape = given->second;

  bool fits = shape.size() == written.size();
  for (size_t axis = 0; fits && axis < shape.size(); ++axis) {
    // A model that is written for one item takes a batch too.
    const bool is_batch = axis == 0 && written[0] == 1 && shape[0] > 0;
    fits = shape[axis] == written[axis] || written[axis] == kOpenDimension || is_batch;
  }
  if (!fits)
    fail("the input '{}' has the shape {}, not {}", printable(input.name), describe(written), to_string(shape));
  static_cast<void>(element_count(shape));  // Throws for a negative size, or past the limits.
  return shape;
}

/// Gives each named open dimension that `options` leave unset the size that they give its namesake.
void share_named_dimensions(const Model::Format& format, const GraphOptions& options, std::vector<Shape>& shapes) {
  const std::vector<Port> ports = format.inputs();
  std::map<std::string, int64_t> sizes;
  for (const bool given : {true, false}) {
    for (size_t input = 0; input < ports.size(); ++input) {
      if (options.shapes.contains(ports[input].name) != given) continue;
      const std::vector<std::string> names = format.dimension_names(input);
      for (size_t axis = !given && options.batch ? 1 : 0; axis < names.size(); ++axis) {
        if (given && !names[axis].empty()) sizes.emplace(names[axis], shapes[input][axis]);
        if (!given && sizes.contains(names[axis])) shapes[input][axis] = sizes[names[axis]];
      }
    }
  }
}

}  // namespace

Graph Model::graph(const GraphOptions& options) const {
  if (options.batch && *options.batch < 1) fail("the batch must be at least 1, not {}", *options.batch);
  const std::vector<Port> ports = inputs();
  std::vector<Shape> shapes;
  shapes.reserve(ports.size());
  for (const Port& port : ports) shapes.push_back(choose_shape(port, options));
  for (const auto& [name, shape] : options.shapes) {
    if (!has_port(ports, name)) fail("the model has no input '{}', only {}", printable(name), quoted_names(ports));
  }
  share_named_dimensions(*format_, options, shapes);
  return format_->graph(shapes, options.values);
}

Model load_model(const std::filesystem::path& path) {
  MappedFile file = map_file(path);
  return with_context("cannot load " + path.string(), [&] {
    if (tflite::is_tflite(file)) return Model(tflite::open(std::move(file)));
    // ONNX has no identifier, but its writers start with the tag of the IR version.
    if (!file.text().starts_with('\x08')) fail("it is not a TFLite or ONNX model");
#ifdef FUSECL_WITH_ONNX
    return Model(onnx::open(path));
#else
    fail<UnsupportedError>("this build does not read ONNX models; configure it with -DFUSECL_WITH_ONNX=ON");
#endif
  });
}

}  // namespace fusecl
