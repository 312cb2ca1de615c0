#include "frontends/onnx/translation.h"

#include <algorithm>

#include "frontends/onnx/format.h"
#include "frontends/onnx/operators.h"
#include "frontends/refusals.h"
#include "utils/text.h"

namespace fusecl::onnx {
namespace {

const std::map<std::string_view, Translator>& operator_table() {
  static const auto table = [] {
    std::map<std::string_view, Translator> rows;
    for (const OperatorRows& topic :
         {elementwise_operators(), indexing_operators(), normalization_operators(), product_operators(),
          quantization_operators(), reduction_operators(), resize_operators(), shape_operators(), window_operators()}) {
      rows.insert(topic.begin(), topic.end());
    }
    return rows;
  }();
  return table;
}

}  // namespace

std::vector<Value> Translation::run(const Subgraph& graph) {
  std::vector<Value> outputs = translate(graph);
  graph_.set_layer_name("");
  report_refusals(refusals_);
  return outputs;
}

std::vector<Value> Translation::call(const Subgraph& subgraph) {
  decltype(values_) hidden;
  for (const std::string& name : subgraph.own_names()) hidden.insert(values_.extract(name));
  std::vector<Value> outputs = translate(subgraph);
  for (const std::string& name : subgraph.own_names()) values_.erase(name);
  values_.merge(hidden);
  return outputs;
}

std::vector<Value> Translation::translate(const Subgraph& subgraph) {
  for (const auto& [name, initializer] : subgraph.initializers) {
    graph_.set_layer_name(name);
    if (const auto* tensor = std::get_if<Tensor>(&initializer)) {
      define(name, graph_.constant(*tensor));
    } else {
      values_[name] = std::get<Unreadable>(initializer);
    }
  }
  for (const Node& node : subgraph.nodes) {
    graph_.set_layer_name(node.name);
    for (const std::string& name : node.outputs) define(name, {});
    try {
      with_context(fmt::format("{} '{}'", printable(node.operator_name), printable(node.name)),
                   [&] { translate(node); });
    } catch (const UnsupportedError& error) {
      refusals_.emplace_back(error.what());
    }
  }
  std::vector<Value> outputs;
  for (const std::string& name : subgraph.outputs) outputs.push_back(look_up(name));
  return outputs;
}

Value Translation::look_up(const std::string& name) const {
  const auto found = values_.find(name);
  if (found == values_.end()) fail("nothing writes '{}'", printable(name));
  if (const auto* unreadable = std::get_if<Unreadable>(&found->second)) throw UnsupportedError(unreadable->reason);
  return std::get<Value>(found->second);
}

void Translation::translate(const Node& node) {
  const auto row = operator_table().find(node.operator_name);
  if (row == operator_table().end()) fail<UnsupportedError>("the operator is not supported");
  const auto is_behind_refusal = [&](const std::string& name) {
    const auto found = values_.find(name);
    return !name.empty() && found != values_.end() && std::holds_alternative<Value>(found->second) &&
           !std::get<Value>(found->second);
  };
  if (!refusals_.empty() && std::ranges::any_of(node.reads, is_behind_refusal)) return;

  std::vector<Value> inputs;
  for (const std::string& name : node.inputs) inputs.push_back(name.empty() ? Value{} : look_up(name));
  const Operation operation(*this, node, std::move(inputs));
  const Results results = row->second(operation);
  operation.check_all_read();
  for (size_t index = 0; index < node.outputs.size(); ++index) {
    if (index < results.size()) {
      define(node.outputs[index], results[index]);
    } else {
      values_[node.outputs[index]] = Unreadable{
          fmt::format("output {} of {} '{}' is not supported", index, node.operator_name, printable(node.name))};
    }
  }
}

std::vector<std::string_view> operator_names() {
  std::vector<std::string_view> names;
  for (const auto& [name, translator] : operator_table()) names.push_back(name);
  return names;
}

}  // namespace fusecl::onnx
