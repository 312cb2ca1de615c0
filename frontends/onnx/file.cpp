#include "frontends/onnx/file.h"

#include <fusecl/model.h>

#include <algorithm>
#include <set>
#include <unordered_map>

#include "frontends/onnx/tensors.h"
#include "utils/fail.h"
#include "utils/text.h"

namespace fusecl::onnx {
namespace {

/// A later one may change what an operator means, as 13 did for Softmax.
constexpr int64_t kNewestOpset = 29;

bool is_standard(const std::string& domain) {
  return domain.empty() || domain == "ai.onnx";
}

/// What `read` gives, or why it is not supported.
template <class Result, class Read>
Result or_unreadable(const std::string& context, const Read& read) {
  try {
    return with_context(context, read);
  } catch (const UnsupportedError& error) {
    return Unreadable{error.what()};
  }
}

/// The nodes that `outputs` need, each after those that it reads, and otherwise in the order they were given.
std::vector<Node> in_order(std::vector<Node> nodes, const std::vector<std::string>& outputs) {
  std::unordered_map<std::string, size_t> writers;
  for (size_t index = 0; index < nodes.size(); ++index) {
    for (const std::string& name : nodes[index].outputs) {
      if (!name.empty() && !writers.emplace(name, index).second) fail("two nodes write '{}'", printable(name));
    }
  }

  // Depth first, with a stack of its own: a file may hold a chain of any length.
  enum class State : uint8_t { unseen, open, done };
  std::vector<State> states(nodes.size(), State::unseen);
  std::vector<size_t> order;
  for (size_t root = 0; root < nodes.size(); ++root) {
    std::vector<std::pair<size_t, size_t>> path{{root, 0}};
    while (states[root] != State::done) {
      auto& [index, next_read] = path.back();
      states[index] = State::open;
      if (next_read == nodes[index].reads.size()) {
        states[index] = State::done;
        order.push_back(index);
        path.pop_back();
        continue;
      }
      const auto writer = writers.find(nodes[index].reads[next_read++]);
      if (writer == writers.end() || states[writer->second] == State::done) continue;
      if (states[writer->second] == State::open) fail("its nodes form a cycle through '{}'", printable(writer->first));
      path.emplace_back(writer->second, 0);
    }
  }

  std::vector<bool> needed(nodes.size());
  const auto need = [&](const std::vector<std::string>& names) {
    for (const std::string& name : names) {
      if (const auto writer = writers.find(name); writer != writers.end()) needed[writer->second] = true;
    }
  };
  need(outputs);
  std::for_each(order.rbegin(), order.rend(), [&](size_t index) {
    if (needed[index]) need(nodes[index].reads);
  });
  std::vector<Node> sorted;
  for (const size_t index : order) {
    if (needed[index]) sorted.push_back(std::move(nodes[index]));
  }
  return sorted;
}

/// What `subgraph` reads of the graphs around it.
std::set<std::string> outer_names(const Subgraph& subgraph) {
  std::set<std::string> names(subgraph.outputs.begin(), subgraph.outputs.end());
  for (const Node& node : subgraph.nodes) names.insert(node.reads.begin(), node.reads.end());
  for (const std::string& name : subgraph.own_names()) names.erase(name);
  return names;
}

Subgraph read_subgraph(proto::GraphProto& stored, TensorReader& tensors);

Attribute read_attribute(proto::AttributeProto& stored, TensorReader& tensors) {
  switch (stored.type()) {
    case proto::AttributeProto::INT:
      return stored.i();
    case proto::AttributeProto::FLOAT:
      return stored.f();
    case proto::AttributeProto::STRING:
      return stored.s();
    case proto::AttributeProto::INTS:
      return Shape(stored.ints().begin(), stored.ints().end());
    case proto::AttributeProto::FLOATS:
      return std::vector<float>(stored.floats().begin(), stored.floats().end());
    case proto::AttributeProto::TENSOR:
      return tensors.read(*stored.mutable_t());
    case proto::AttributeProto::GRAPH:
      return std::make_shared<const Subgraph>(read_subgraph(*stored.mutable_g(), tensors));
    default:
      fail<UnsupportedError>("its type {} is not supported", proto::AttributeProto::AttributeType_Name(stored.type()));
  }
}

Node read_node(proto::NodeProto& stored, TensorReader& tensors) {
  Node node;
  node.operator_name = is_standard(stored.domain()) ? stored.op_type() : stored.domain() + "." + stored.op_type();
  node.inputs.assign(stored.input().begin(), stored.input().end());
  node.outputs.assign(stored.output().begin(), stored.output().end());
  node.name = stored.name();
  for (const std::string& output : node.outputs) {
    if (node.name.empty()) node.name = output;
  }
  node.reads = node.inputs;
  for (proto::AttributeProto& attribute : *stored.mutable_attribute()) {
    const Attribute& value = node.attributes[attribute.name()] = or_unreadable<Attribute>(
        fmt::format("the attribute '{}' of '{}'", printable(attribute.name()), printable(node.name)),
        [&] { return read_attribute(attribute, tensors); });
    const auto* subgraph = std::get_if<std::shared_ptr<const Subgraph>>(&value);
    if (subgraph != nullptr) std::ranges::copy(outer_names(**subgraph), std::back_inserter(node.reads));
  }
  return node;
}

Subgraph read_subgraph(proto::GraphProto& stored, TensorReader& tensors) {
  Subgraph subgraph;
  for (proto::TensorProto& tensor : *stored.mutable_initializer()) {
    auto& entry = subgraph.initializers[tensor.name()];
    entry = or_unreadable<std::variant<Unreadable, Tensor>>(fmt::format("the tensor '{}'", printable(tensor.name())),
                                                            [&] { return tensors.read(tensor); });
  }
  for (const proto::SparseTensorProto& tensor : stored.sparse_initializer()) {
    subgraph.initializers[tensor.values().name()] = Unreadable{"sparse tensors are not supported"};
  }
  for (const proto::ValueInfoProto& output : stored.output()) subgraph.outputs.push_back(output.name());
  std::vector<Node> nodes;
  for (proto::NodeProto& node : *stored.mutable_node()) nodes.push_back(read_node(node, tensors));
  subgraph.nodes = in_order(std::move(nodes), subgraph.outputs);
  return subgraph;
}

DataType port_type(const proto::TypeProto& type) {
  if (!type.has_tensor_type()) fail<UnsupportedError>("sequences, maps and optional values are not supported");
  const int32_t code = type.tensor_type().elem_type();
  if (code == proto::TensorProto::DOUBLE) fail<UnsupportedError>("the element type DOUBLE is not supported");
  return to_data_type(code);
}

void add_input(const proto::ValueInfoProto& stored, File& file) {
  Port& port = file.inputs.emplace_back(Port{stored.name(), {port_type(stored.type())}});
  if (!stored.type().tensor_type().has_shape()) fail<UnsupportedError>("the file does not give its rank");
  std::vector<std::string>& names = file.dimension_names.emplace_back();
  for (const proto::TensorShapeProto::Dimension& dimension : stored.type().tensor_type().shape().dim()) {
    const bool fixed = dimension.has_dim_value() && dimension.dim_value() >= 0;
    port.type.shape.push_back(fixed ? dimension.dim_value() : kOpenDimension);
    names.push_back(dimension.dim_param());
  }
}

}  // namespace

std::vector<std::string> Subgraph::own_names() const {
  std::vector<std::string> names;
  for (const auto& [name, initializer] : initializers) names.push_back(name);
  for (const Node& node : nodes) names.insert(names.end(), node.outputs.begin(), node.outputs.end());
  return names;
}

File read_file(const std::filesystem::path& path) {
  proto::ModelProto model;
  TensorReader tensors(path);
  tensors.parse(model);
  File file;
  for (const proto::OperatorSetIdProto& set : model.opset_import()) {
    if (is_standard(set.domain())) file.opset = set.version();
  }
  // The operator sets come after the graph, so this also finds a file that is cut off between two fields.
  if (!model.has_graph() || model.opset_import().empty()) fail("it is cut off: it has no graph or no operator set");
  if (file.opset > kNewestOpset)
    fail<UnsupportedError>("opset {} is past the limit of {}: export the model with an older one", file.opset,
                           kNewestOpset);
  file.graph = read_subgraph(*model.mutable_graph(), tensors);
  for (const proto::ValueInfoProto& input : model.graph().input()) {
    if (file.graph.initializers.contains(input.name())) continue;
    with_context(fmt::format("the input '{}'", printable(input.name())), [&] { add_input(input, file); });
  }
  for (const proto::ValueInfoProto& output : model.graph().output()) {
    // An output's type may be left for the runtime to infer.
    if (output.type().value_case() != proto::TypeProto::VALUE_NOT_SET)
      with_context(fmt::format("the output '{}'", printable(output.name())), [&] { port_type(output.type()); });
  }
  return file;
}

}  // namespace fusecl::onnx
