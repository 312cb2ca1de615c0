#include "frontends/onnx/format.h"

#include "frontends/onnx/translation.h"
#include "utils/text.h"

namespace fusecl::onnx {
namespace {

class OnnxFormat : public Model::Format {
 public:
  explicit OnnxFormat(File file) : file_(std::move(file)) {}

  std::vector<Port> inputs() const override { return file_.inputs; }
  std::vector<std::string> dimension_names(size_t input) const override { return file_.dimension_names.at(input); }

  Graph graph(const std::vector<Shape>& shapes, const std::map<std::string, Tensor>& values) const override {
    // Which inputs decide a shape shows only on the way, so each that does starts the translation again.
    std::map<std::string, Tensor> bound;
    while (true) {
      try {
        return translate(shapes, bound);
      } catch (const DecidesShape& need) {
        for (const std::string& input : need.inputs) {
          const auto given = values.find(input);
          if (given == values.end()) {
            fail("the input '{}' decides a shape in '{}', so its value must be given with the model", printable(input),
                 printable(need.node));
          }
          bound.insert({input, given->second.clone()});
        }
      }
    }
  }

 private:
  Graph translate(const std::vector<Shape>& shapes, const std::map<std::string, Tensor>& bound) const {
    Translation translation(file_.opset);
    Graph graph = translation.graph();
    for (size_t index = 0; index < shapes.size(); ++index) {
      const auto& [name, written] = file_.inputs[index];
      const TensorType type{written.data_type, shapes[index]};
      if (type.rank() > 0 && written.shape[0] != kOpenDimension && written.shape[0] != type.shape[0]) {
        fail("the file fixes the first dimension of '{}' at {}; export it with an open one to run {}", printable(name),
             written.shape[0], to_string(type.shape));
      }
      const auto value = bound.find(name);
      if (value != bound.end() && value->second.type() != type) {
        fail("the input '{}' must be {}, not {}", printable(name), to_string(type), to_string(value->second.type()));
      }
      translation.define(
          name, value != bound.end() ? graph.constant(value->second) : graph.input(name, type.shape, type.data_type));
    }
    const std::vector<Value> outputs = translation.run(file_.graph);
    for (size_t index = 0; index < outputs.size(); ++index) graph.output(file_.graph.outputs[index], outputs[index]);
    return graph;
  }

  File file_;
};

}  // namespace

std::shared_ptr<const Model::Format> open(const std::filesystem::path& path) {
  return std::make_shared<OnnxFormat>(read_file(path));
}

}  // namespace fusecl::onnx
