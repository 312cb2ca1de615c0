#include "frontends/tflite/translation.h"

#include <algorithm>
#include <array>
#include <map>

#include "frontends/refusals.h"
#include "frontends/tflite/format.h"
#include "graph/api/append.h"
#include "graph/limits.h"
#include "utils/text.h"

namespace fusecl::tflite {
namespace {

constexpr size_t kMaxNesting = 16;

Results composite(const Operation& op) {
  const schema::CompositeOptions* options = op.stored().more_options_as_CompositeOptions();
  if (options == nullptr) fail("it names no decomposition");
  return op.call(options->decomposition_subgraph());
}

const std::map<std::string_view, Translator>& operator_table() {
  static const auto table = [] {
    std::map<std::string_view, Translator> rows;
    for (const OperatorRows& topic : {detection_operators(),
                                      elementwise_operators(),
                                      indexing_operators(),
                                      picture_operators(),
                                      product_operators(),
                                      recurrent_operators(),
                                      reduction_operators(),
                                      shape_operators(),
                                      {{"STABLEHLO_COMPOSITE", composite}}}) {
      rows.insert(topic.begin(), topic.end());
    }
    return rows;
  }();
  return table;
}

Translator find_operator(std::string_view name) {
  const auto row = operator_table().find(name);
  if (row != operator_table().end()) return row->second;
  constexpr std::array<std::string_view, 3> kVariables{"VAR_HANDLE", "READ_VARIABLE", "ASSIGN_VARIABLE"};
  constexpr std::array<std::string_view, 5> kControlFlow{"CALL_ONCE", "IF", "WHILE", "STABLEHLO_CASE",
                                                         "STABLEHLO_WHILE"};
  if (std::ranges::count(kVariables, name) > 0) fail<UnsupportedError>("variables are not supported");
  if (std::ranges::count(kControlFlow, name) > 0) fail<UnsupportedError>("control flow is not supported");
  fail<UnsupportedError>("the operator is not supported");
}

/// `value` with the element type and the quantization that the file declares for it.
Value conform(const Value& value, const TensorType& declared, const Operation& op) {
  if (is_float(value.data_type()) && !declared.quantization.empty()) {
    return quantized::quantize(value, op.quantized_output());
  }
  if (value.data_type() != declared.data_type) {
    fail("it gives {}, but the file declares {}", to_string(value.data_type()), to_string(declared.data_type));
  }
  // LiteRT's operators that move elements keep the stored values, whatever the output's scale.
  return cast_like(value, declared);
}

/// The converter names a tensor after every layer that it folded into it, with semicolons between.
std::string layer_name(const schema::SubGraph& subgraph, const schema::Operator& op) {
  if (length(op.outputs()) == 0) return {};
  const std::string_view names = text(entry(subgraph.tensors(), op.outputs()->Get(0), "tensor").name());
  return std::string(names.substr(0, names.find(';')));
}

}  // namespace

std::vector<Value> Translation::run(const std::vector<Value>& inputs) {
  std::vector<Value> outputs = subgraph(0, inputs);
  graph_.set_layer_name("");
  report_refusals(refusals_);
  return outputs;
}

std::vector<Value> Translation::subgraph(int64_t index, const std::vector<Value>& inputs) {
  Scope scope{file_.subgraph(index)};
  const Shape input_tensors = numbers(scope.subgraph.inputs());
  if (input_tensors.size() != inputs.size()) fail("subgraph {} takes {} inputs", index, input_tensors.size());
  for (size_t at = 0; at < inputs.size(); ++at) scope.bound[input_tensors[at]] = {inputs[at]};
  if (std::ranges::count(callers_, index) > 0) fail("subgraph {} calls itself", index);
  const size_t depth = callers_.size();
  if (depth == kMaxNesting) fail<UnsupportedError>("subgraphs nest past the limit of {} levels", kMaxNesting);

  callers_.push_back(index);
  int position = 0;
  for (const schema::Operator* op : entries(scope.subgraph.operators())) {
    if (std::max<int64_t>(++operator_count_, graph_.ir()->size()) > kMaxNodes) {
      fail<UnsupportedError>("the model is past the limit of {} nodes", kMaxNodes);
    }
    const std::string name = file_.operator_name(*op);
    const std::string layer = layer_name(scope.subgraph, *op);
    const auto describe = [&](const Error& error) {
      return fmt::format("node {}{} ({}{}): {}", position, index == 0 ? "" : fmt::format(" of subgraph {}", index),
                         name, layer.empty() ? "" : fmt::format(" '{}'", printable(layer)), error.what());
    };
    graph_.set_layer_name(layer.empty() ? fmt::format("{}_{}", name, position) : layer);
    try {
      translate(scope, *op, name);
    } catch (const UnsupportedError& error) {
      refusals_.push_back(describe(error));
    } catch (const InvalidError& error) {
      // After a refusal, the stand-ins may be what does not fit.
      if (refusals_.empty()) throw InvalidError(describe(error));
    }
    callers_.resize(depth + 1);  // A subgraph that threw is still listed.
    ++position;
  }
  callers_.pop_back();

  std::vector<Value> outputs;
  if (depth == 0 && !refusals_.empty()) return outputs;
  for (const int64_t tensor : numbers(scope.subgraph.outputs())) outputs.push_back(look_up(scope, tensor).value);
  return outputs;
}

Bound Translation::look_up(const Scope& scope, int64_t index) {
  const schema::Tensor& tensor = scope.tensor(index);
  if (const auto bound = scope.bound.find(index); bound != scope.bound.end() && bound->second.value)
    return bound->second;
  Value& value = constants_[&tensor];
  if (value) return {value};

  const TensorType type = type_of(tensor);
  if (std::optional<Tensor> elements = file_.constant(tensor)) {
    value = graph_.constant(std::move(*elements));
  } else if (tensor.is_variable()) {
    value = broadcast_to(graph_.scalar(0, type.data_type), type.shape);
  } else if (!refusals_.empty() || scope.bound.contains(index)) {
    // A stand-in for an absent input or for what a refused operator gives, so that its readers are judged too.
    value = graph_.input("", type.shape, type.data_type, type.quantization);
  } else {
    fail("tensor {} is read before anything writes it", index);
  }
  return {value};
}

void Translation::translate(Scope& scope, const schema::Operator& op, const std::string& name) {
  const Translator translator = find_operator(name);
  std::vector<Bound> inputs;
  for (const int64_t tensor : numbers(op.inputs())) inputs.push_back(tensor == -1 ? Bound{} : look_up(scope, tensor));
  const Shape outputs = numbers(op.outputs());
  std::vector<TensorType> declared;
  for (const int64_t tensor : outputs) {
    const TensorType& type = declared.emplace_back(type_of(scope.tensor(tensor)));
    if (type.quantization.zero_points.size() != type.quantization.scales.size())
      fail("each scale needs one zero point");
  }
  if (outputs.empty()) fail("it has no output");

  const Operation operation(*this, op, std::move(inputs), declared);
  const Results results = translator(operation);
  if (results.size() != outputs.size()) fail("it has {} outputs, not {}", outputs.size(), results.size());
  for (size_t at = 0; at < outputs.size(); ++at)
    scope.bound[outputs[at]] = {conform(results[at], declared[at], operation)};

  if (name == "DEQUANTIZE") {
    const Value source = operation.input(0);
    if (is_8_bit_integer(source.data_type()) && (*graph_.ir())[source.id()].is<ir::Constant>()) {
      scope.bound[outputs[0]].stored_weights = source;
    }
  }
}

std::vector<std::string_view> operator_names() {
  std::vector<std::string_view> names;
  for (const auto& [name, translator] : operator_table()) names.push_back(name);
  return names;
}

}  // namespace fusecl::tflite
