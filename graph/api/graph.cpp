#include <fusecl/graph.h>
#include <fusecl/ops.h>

#include "graph/api/append.h"
#include "graph/reference/reference.h"
#include "utils/shape.h"
#include "utils/weights.h"

namespace fusecl {

const TensorType& Value::type() const {
  return (*graph().ir())[id_].type;
}

int64_t Value::dim(int axis) const {
  return shape()[resolve_axis(axis, shape())];
}

Graph Value::graph() const {
  if (!graph_) fail("an absent value was used as an operand");
  return Graph(graph_);
}

Graph::Graph() : graph_(std::make_shared<ir::Graph>()) {}

Value Graph::input(std::string name, Shape shape, DataType data_type, Quantization quantization) {
  return {graph_, graph_->add(ir::Input{{data_type, std::move(shape), std::move(quantization)}}, {}, std::move(name))};
}

Value Graph::constant(Tensor tensor) {
  return {graph_, graph_->add(ir::Constant{std::move(tensor)})};
}

Value Graph::scalar(double value, DataType data_type) {
  return constant(Tensor::filled({data_type}, value));
}

void Graph::output(std::string name, const Value& value) {
  if (value.graph().ir() != graph_) fail("the output '{}' belongs to another graph", name);
  graph_->add_output(std::move(name), value.id());
}

void Graph::set_layer_name(std::string name) {
  graph_->layer_name = std::move(name);
}

std::vector<Port> Graph::inputs() const {
  std::vector<Port> ports;
  for (const ir::NodeId id : graph_->inputs()) ports.push_back({(*graph_)[id].name, (*graph_)[id].type});
  return ports;
}

std::vector<Port> Graph::outputs() const {
  std::vector<Port> ports;
  for (const ir::Output& output : graph_->outputs()) ports.push_back({output.name, (*graph_)[output.node].type});
  return ports;
}

Value append(ir::Op op, const std::vector<Value>& operands) {
  if (operands.empty()) fail("{}: it needs an operand", ir::name_of(op));
  const std::shared_ptr<ir::Graph> graph = operands[0].graph().ir();
  std::vector<ir::NodeId> ids;
  for (const Value& operand : operands) {
    if (operand.graph().ir() != graph) fail("{}: its operands belong to different graphs", ir::name_of(op));
    ids.push_back(operand.id());
  }
  return {graph, graph->add(std::move(op), std::move(ids))};
}

Value table_constant(const Graph& graph, Tensor tensor) {
  return {graph.ir(), graph.ir()->add(ir::Constant{.tensor = std::move(tensor), .is_table = true})};
}

std::string describe_call(std::string_view name, const std::vector<Value>& operands) {
  std::vector<TensorType> types;
  for (const Value& operand : operands) {
    if (operand) types.push_back(operand.type());
  }
  return ir::describe_call(name, types);
}

void expect_float(const Value& x) {
  if (!is_float(x.data_type())) fail("it takes floats");
}

Value cast_like(const Value& x, const TensorType& type) {
  if (x.data_type() == type.data_type && x.type().quantization == type.quantization) return x;
  return append(ir::Cast{type.data_type, type.quantization}, {x});
}

std::optional<Tensor> constant_value(const Value& x) {
  ir::Graph& graph = *x.graph().ir();
  if (!graph.is_static(x.id())) return std::nullopt;
  return graph.evaluated[x.id()] = aligned(reference::fold(graph, {x.id()}, graph.evaluated)[0]);
}

}  // namespace fusecl
