#include <fusecl/embed.h>

#include "graph/ir.h"
#include "utils/fail.h"

namespace fusecl {

std::vector<Value> embed(const Graph& graph, const Graph& part, const std::vector<Value>& inputs) {
  const ir::Graph& source = *part.ir();
  if (graph.ir() == part.ir()) fail("embed: a graph cannot be a part of itself");
  if (inputs.size() != source.inputs().size())
    fail("embed: the part takes {} inputs, but got {}", source.inputs().size(), inputs.size());

  std::vector<ir::NodeId> copies(source.size());
  for (size_t index = 0; index < inputs.size(); ++index) {
    const ir::Node& port = source[source.inputs()[index]];
    const Value& value = inputs[index];
    if (value.graph().ir() != graph.ir()) fail("embed: the value for '{}' belongs to another graph", port.name);
    if (value.data_type() != port.type.data_type || value.shape() != port.type.shape)
      fail("embed: the input '{}' must be {}, but is {}", port.name, to_string(port.type), to_string(value.type()));
    if (value.type() != port.type) fail("embed: the input '{}' has another quantization than its value", port.name);
    copies[source.inputs()[index]] = value.id();
  }
  for (ir::NodeId id = 0; id < source.size(); ++id) {
    ir::Node node = source[id];
    if (node.is<ir::Input>()) continue;
    for (ir::NodeId& operand : node.operands) operand = copies[operand];
    copies[id] = graph.ir()->add(std::move(node.op), std::move(node.operands), std::move(node.name));
  }

  std::vector<Value> outputs;
  for (const ir::Output& output : source.outputs()) outputs.emplace_back(graph.ir(), copies[output.node]);
  return outputs;
}

}  // namespace fusecl
