#include "frontends/tflite/format.h"

#include <algorithm>
#include <set>

#include "frontends/tflite/metadata.h"
#include "frontends/tflite/translation.h"
#include "graph/api/batch.h"

namespace fusecl::tflite {
namespace {

enum class Side : uint8_t { input, output };

/// The names of the main subgraph's inputs or outputs: a signature's, else the tensors' own, else numbered ones.
std::vector<std::string> port_names(const File& file, Side side) {
  const schema::SubGraph& main = file.subgraph(0);
  std::vector<std::pair<int64_t, std::string_view>> aliases;
  for (const schema::Signature* signature : entries(file.model().signatures())) {
    if (signature->subgraph() != 0 || !aliases.empty()) continue;
    for (const schema::TensorName* alias : entries(side == Side::input ? signature->inputs() : signature->outputs())) {
      aliases.emplace_back(alias->tensor(), text(alias->name()));
    }
  }
  std::vector<std::string> names;
  std::set<std::string> taken{""};
  for (const int64_t tensor : numbers(side == Side::input ? main.inputs() : main.outputs())) {
    const auto alias = std::ranges::find(aliases, tensor, &std::pair<int64_t, std::string_view>::first);
    std::string name(alias != aliases.end() ? alias->second : text(entry(main.tensors(), tensor, "tensor").name()));
    for (size_t number = names.size(); !taken.insert(name).second; ++number) {
      name = fmt::format("{}_{}", side == Side::input ? "input" : "output", number);
    }
    names.push_back(std::move(name));
  }
  return names;
}

/// How many items `shapes` hold, if every input is written for one item and has been given that many. Else 1.
int64_t item_count(const std::vector<Port>& inputs, const std::vector<Shape>& shapes) {
  for (size_t index = 0; index < inputs.size(); ++index) {
    const Shape& written = inputs[index].type.shape;
    if (written.empty() || (written[0] != 1 && written[0] != kOpenDimension) || shapes[index][0] != shapes[0][0])
      return 1;
  }
  return inputs.empty() ? 1 : shapes[0][0];
}

class TfliteFormat : public Model::Format {
 public:
  explicit TfliteFormat(MappedFile mapped) : file_(std::move(mapped)) {
    const schema::SubGraph& main = file_.subgraph(0);
    const std::vector<std::string> names = port_names(file_, Side::input);
    for (const int64_t index : numbers(main.inputs())) {
      const schema::Tensor& tensor = entry(main.tensors(), index, "tensor");
      TensorType type = input_type(tensor);
      const Shape signature = numbers(tensor.shape_signature());
      for (size_t axis = 0; axis < std::min(signature.size(), type.shape.size()); ++axis) {
        if (signature[axis] == kOpenDimension) type.shape[axis] = kOpenDimension;
      }
      inputs_.push_back({names[inputs_.size()], std::move(type)});
    }
  }

  std::vector<Port> inputs() const override { return inputs_; }

  Graph graph(const std::vector<Shape>& shapes, const std::map<std::string, Tensor>& /*values*/) const override {
    const int64_t items = item_count(inputs_, shapes);
    if (items <= 1) return translate(shapes);
    if (std::ranges::all_of(inputs_, [](const Port& port) { return port.type.shape[0] == kOpenDimension; })) {
      try {
        return translate(shapes);
      } catch (const InvalidError&) {  // NOLINT(bugprone-empty-catch)
        // The batch is marked open, but a constant further on has the 1 in it.
      }
    }
    std::vector<Shape> one_item = shapes;
    for (Shape& shape : one_item) shape[0] = 1;
    return with_batch(translate(one_item), items);
  }

  std::optional<Normalization> normalization(size_t input) const override { return read_normalization(file_, input); }
  std::vector<std::string> labels() const override { return read_labels(file_); }

 private:
  /// A model with an input of an unsupported type is refused as a whole, with the list of its nodes if there is one.
  TensorType input_type(const schema::Tensor& tensor) const {
    try {
      return type_of(tensor);
    } catch (const UnsupportedError&) {
      Translation(file_, Graph()).run(std::vector<Value>(length(file_.subgraph(0).inputs())));
      throw;
    }
  }

  Graph translate(const std::vector<Shape>& shapes) const {
    Graph graph;
    std::vector<Value> inputs;
    inputs.reserve(inputs_.size());
    for (const auto& [name, type] : inputs_)
      inputs.push_back(graph.input(name, shapes.at(inputs.size()), type.data_type, type.quantization));
    const std::vector<Value> outputs = Translation(file_, graph).run(inputs);
    const std::vector<std::string> names = port_names(file_, Side::output);
    if (names.empty()) fail("the model has no output");
    for (size_t index = 0; index < names.size(); ++index) graph.output(names[index], outputs[index]);
    return graph;
  }

  File file_;
  std::vector<Port> inputs_;
};

}  // namespace

bool is_tflite(const MappedFile& file) {
  return file.bytes.size() >= 2 * sizeof(flatbuffers::uoffset_t) && schema::ModelBufferHasIdentifier(file.bytes.data());
}

std::shared_ptr<const Model::Format> open(MappedFile file) {
  return std::make_shared<TfliteFormat>(std::move(file));
}

}  // namespace fusecl::tflite
