#include <fusecl/model.h>

#include <algorithm>

#include "frontends/tflite/format.h"
#include "utils/fail.h"
#include "utils/text.h"

namespace fusecl {
namespace {

/// As in "[?, 224, 224, 3]".
std::string describe(const Shape& shape) {
  std::string listed;
  for (const int64_t size : shape)
    listed += (listed.empty() ? "" : ", ") + (size == kOpenDimension ? "?" : std::to_string(size));
  return "[" + listed + "]";
}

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

}  // namespace

Graph Model::graph(const GraphOptions& options) const {
  if (options.batch && *options.batch < 1) fail("the batch must be at least 1, not {}", *options.batch);
  const std::vector<Port> ports = inputs();
  std::vector<Shape> shapes;
  std::string names;
  for (const Port& port : ports) {
    shapes.push_back(choose_shape(port, options));
    names += fmt::format("{}'{}'", names.empty() ? "" : ", ", printable(port.name));
  }
  for (const auto& [name, shape] : options.shapes) {
    if (std::ranges::count(ports, name, &Port::name) == 0)
      fail("the model has no input '{}', only {}", printable(name), names);
  }
  return format_->graph(shapes);
}

Model load_model(const std::filesystem::path& path) {
  MappedFile file = map_file(path);
  return with_context("cannot load " + path.string(), [&] {
    if (!tflite::is_tflite(file)) fail("it is not a TFLite model");
    return Model(tflite::open(std::move(file)));
  });
}

}  // namespace fusecl
