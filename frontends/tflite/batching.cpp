// A model for one item has that 1 in its constants: in a RESHAPE's target, a slice's end or a gather's indices. The
// same operators are therefore tried on the whole batch, while each tensor is checked against its shape for one
// item. Where that does not prove that the items stay apart, the graph gets a copy of the model for each.
#include "frontends/tflite/batching.h"

#include <algorithm>
#include <set>

namespace fusecl::tflite {
namespace {

/// The shapes of one operator's inputs, then of its results.
using Shapes = std::vector<Shape>;

Shapes shapes_of(const Operation& op, const Results& results) {
  Shapes shapes;
  for (size_t index = 0; index < op.input_count(); ++index) {
    const Value input = op.optional_input(index);
    shapes.push_back(input ? input.shape() : Shape{});
  }
  for (const Value& result : results) shapes.push_back(result.shape());
  return shapes;
}

Shape for_items(Shape shape, int64_t items) {
  if (!shape.empty()) shape[0] *= items;
  return shape;
}

std::vector<Port> for_items(std::vector<Port> ports, int64_t items) {
  for (Port& port : ports) port.type.shape = for_items(port.type.shape, items);
  return ports;
}

Body declare(const std::vector<Port>& inputs) {
  Body body;
  for (const auto& [name, type] : inputs) {
    body.inputs.push_back(body.graph.input(name, type.shape, type.data_type, type.quantization));
  }
  return body;
}

/// Whether an operator may move or combine elements along the first axis, and leave no trace of it in the shapes.
bool hides_work_on_first_axis(std::string_view name, const Operation& op, const Shapes& single, const Shapes& batched) {
  const auto holds_items = [&](size_t input) { return batched[input] != single[input]; };
  if (name == "GATHER_ND" || op.options<schema::SequenceLstmOptions>().time_major()) return true;
  if (name == "CUMSUM" || name == "REVERSE_V2") return std::ranges::count(op.axes(1, op.input(0)), 0) > 0;
  if (name == "STRIDED_SLICE") {
    const Shape steps = op.integers(3);
    // With more terms than axes, an ellipsis in front may stand for none.
    const bool first_is_unsure = steps.size() > single[0].size();
    return !steps.empty() && (first_is_unsure ? std::ranges::min(steps) : steps[0]) < 0;
  }
  if (name == "EMBEDDING_LOOKUP") return holds_items(1);
  if (name == "GATHER") return holds_items(0) && op.options<schema::GatherOptions>().axis() % op.input(0).rank() == 0;
  if (name.ends_with("SOFTMAX") || name.ends_with("NORMALIZATION")) return single[0].size() == 1;
  // Broadcasting lines up the last axes, so operands of different ranks have their items along different axes.
  std::set<size_t> ranks;
  for (size_t input = 0; input < op.input_count(); ++input) {
    if (holds_items(input)) ranks.insert(single[input].size());
  }
  return ranks.size() > 1;
}

/// Whether an operator that had the shapes `single` for one item treats each item on its own with `batched`.
bool keeps_items_apart(std::string_view name, const Operation& op, const Shapes& single, const Shapes& batched,
                       int64_t items) {
  if (batched == single) return true;
  if (batched.size() != single.size() || hides_work_on_first_axis(name, op, single, batched)) return false;
  // Other operators may work along the first axis, which is sure to show only where an item has one entry on it.
  const bool works_on_rows = name == "RESHAPE" || name == "FULLY_CONNECTED";
  for (size_t index = 0; index < single.size(); ++index) {
    if (index < op.input_count() && batched[index] == single[index]) continue;
    if (single[index].empty() || batched[index] != for_items(single[index], items)) return false;
    if (single[index][0] != 1 && !works_on_rows) return false;
  }
  return true;
}

/// Throws if the items do not provably stay apart. `log` holds every operator's shapes for one item, in order.
Body translate_together(const File& file, const std::vector<Port>& inputs, const std::vector<Shapes>& log,
                        int64_t items) {
  size_t position = 0;
  return translate(file, for_items(inputs, items), [&](const OperatorRow& row, const Operation& op) {
    const Shapes& single = log.at(position++);
    const bool stretches = row.name == "RESHAPE" && op.input(0).shape() != single.front();
    Results results = stretches ? reshape(op.input(0), for_items(single.back(), items)) : row.translate(op);
    if (!keeps_items_apart(row.name, op, single, shapes_of(op, results), items)) fail("it mixes the items");
    return results;
  });
}

Body translate_one_by_one(const File& file, const std::vector<Port>& inputs, int64_t items) {
  Body body = declare(for_items(inputs, items));
  Translation translation(file, body.graph);
  std::vector<std::vector<Value>> parts(length(file.subgraph(0).outputs()));
  for (int64_t item = 0; item < items; ++item) {
    std::vector<Value> slices;
    for (const Value& input : body.inputs) slices.push_back(slice(input, 0, item, item + 1));
    auto part = parts.begin();
    for (const Value& output : translation.run(slices))
      (part++)->push_back(output.rank() > 0 ? output : reshape(output, {1}));
  }
  for (const std::vector<Value>& part : parts) body.outputs.push_back(concatenate(part, 0));
  return body;
}

}  // namespace

Body translate(const File& file, const std::vector<Port>& inputs, Translation::Step step) {
  Body body = declare(inputs);
  body.outputs = Translation(file, body.graph, std::move(step)).run(body.inputs);
  return body;
}

Body translate_batch(const File& file, const std::vector<Port>& inputs, int64_t items) {
  std::vector<Shapes> log;
  translate(file, inputs, [&](const OperatorRow& row, const Operation& op) {
    const size_t position = log.size();
    log.emplace_back();  // A composite comes before the operators inside it.
    Results results = row.translate(op);
    log[position] = shapes_of(op, results);
    return results;
  });
  try {
    return translate_together(file, inputs, log, items);
  } catch (const Error&) {
    return translate_one_by_one(file, inputs, items);
  }
}

}  // namespace fusecl::tflite
