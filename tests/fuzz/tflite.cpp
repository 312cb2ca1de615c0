// Fuzzes the TFLite reader. Most mutations edit the unpacked model, since few changed bytes pass the verifier.
#include <schema_generated.h>

#include <algorithm>
#include <array>

#include "tests/fuzz/harness.h"

namespace fusecl::fuzz {
namespace {

namespace schema = tflite::schema;

template <class T>
void change_list(std::vector<T>& list, Dice& dice) {
  if (list.empty() || dice.one_in(10)) {
    list.insert(list.begin() + dice.below(list.size() + 1), static_cast<T>(1 + dice.below(2)));
  } else if (dice.one_in(10)) {
    list.erase(list.begin() + dice.below(list.size()));
  } else {
    dice.change_element({reinterpret_cast<uint8_t*>(list.data()), list.size() * sizeof(T)}, sizeof(T),
                        std::is_floating_point_v<T>);
  }
}

size_t element_size(schema::TensorType type) {
  using enum schema::TensorType;
  return type == INT64 ? 8 : type == FLOAT32 || type == INT32 ? 4 : type == FLOAT16 ? 2 : 1;
}

void change_quantization(schema::TensorT& tensor, Dice& dice) {
  if (!tensor.quantization) tensor.quantization = std::make_unique<schema::QuantizationParametersT>();
  if (dice.one_in(2)) return change_list(tensor.quantization->scale, dice);
  if (dice.one_in(2)) return change_list(tensor.quantization->zero_point, dice);
  tensor.quantization->quantized_dimension = static_cast<int32_t>(dice.integer(0));
}

void change_tensor(schema::ModelT& model, schema::TensorT& tensor, Dice& dice) {
  using enum schema::TensorType;
  constexpr std::array kTypes{FLOAT32, FLOAT16, INT32, UINT8, INT64, BOOL, INT8};
  std::vector<uint8_t> none;
  std::vector<uint8_t>& elements = tensor.buffer < model.buffers.size() ? model.buffers[tensor.buffer]->data : none;
  if (!elements.empty() && !dice.one_in(tensor.type == INT32 ? 4 : 1))
    return dice.change_element(elements, element_size(tensor.type), false);
  switch (dice.below(8)) {
    case 0:
      tensor.type = dice.among(kTypes);
      break;
    case 1:
    case 2:
      return change_quantization(tensor, dice);
    case 3:
      return dice.change_element(elements, element_size(tensor.type), tensor.type == FLOAT32);
    default:
      change_list(tensor.shape, dice);
  }
  auto bytes = static_cast<double>(element_size(tensor.type));
  for (const int32_t size : tensor.shape) bytes *= size;
  if (!elements.empty() && bytes > 0 && bytes < 8192) elements.resize(static_cast<size_t>(bytes), 1);
}

/// Changes one size wherever it occurs, so that operands still fit each other.
void change_size(schema::SubGraphT& graph, Dice& dice) {
  const std::vector<int32_t>& shape = dice.among(graph.tensors)->shape;
  if (shape.empty()) return;
  const int32_t old = dice.among(shape);
  const auto size = static_cast<int32_t>(dice.one_in(2) ? dice.large() : dice.integer(old));
  for (const auto& tensor : graph.tensors) std::ranges::replace(tensor->shape, old, size);
}

void mutate(schema::ModelT& model, Dice& dice) {
  if (model.subgraphs.empty() || model.operator_codes.empty()) return;
  schema::SubGraphT& graph = *dice.among(model.subgraphs);
  if (graph.tensors.empty() || graph.operators.empty()) return;
  schema::OperatorT& op = *dice.among(graph.operators);
  const int tensor = dice.below(graph.tensors.size());
  switch (dice.below(16)) {
    case 0: {
      schema::OperatorCodeT& code = *dice.among(model.operator_codes);
      code.short_code = 0;
      code.code = static_cast<schema::BuiltinOperator>(dice.below(160));
      return;
    }
    case 1:
      return change_list(dice.one_in(2) ? op.inputs : op.outputs, dice);
    case 2:
      if (!op.inputs.empty()) dice.among(op.inputs) = tensor;
      return;
    case 3:
      // A constant becomes an input or the reverse, or a result gains a reader.
      if (dice.one_in(3)) return graph.outputs.push_back(tensor);
      if (std::erase(graph.inputs, tensor) == 0) return graph.inputs.push_back(tensor);
      graph.tensors[tensor]->buffer = model.buffers.size();
      model.buffers.push_back(std::make_unique<schema::BufferT>());
      return model.buffers.back()->data.resize(2048, 1);
    case 4:
      return change_list(op.custom_options, dice);
    case 5:
    case 6:
      return change_size(graph, dice);
    default:
      return change_tensor(model, *graph.tensors[tensor], dice);
  }
}

/// Changes one field of an operator's options, whatever their type, in a file that holds all their fields.
void change_option(const schema::Model& model, Dice& dice) {
  if (model.subgraphs() == nullptr || model.subgraphs()->size() == 0) return;
  const auto* operators = model.subgraphs()->Get(0)->operators();
  if (operators == nullptr || operators->size() == 0) return;
  const auto* options = static_cast<const flatbuffers::Table*>(dice.among(*operators)->options());
  if (options == nullptr) return;
  const int index = dice.below(7);
  const uint8_t* field = options->GetAddressOf(flatbuffers::FieldIndexToOffset(index));
  if (field == nullptr) return;
  const size_t size = reinterpret_cast<uintptr_t>(field) % 4 == 0 ? 4 : 1;
  dice.change_element({const_cast<uint8_t*>(field), size}, size, dice.one_in(8));
  // Strides, windows and dilations come in pairs.
  const uint8_t* next = options->GetAddressOf(flatbuffers::FieldIndexToOffset(index + 1));
  if ((next == field - size || next == field + size) && dice.one_in(2))
    std::copy_n(field, size, const_cast<uint8_t*>(next));
}

/// A file may name a type of options and leave them out, which FlatBuffers cannot pack again.
void drop_absent_options(schema::ModelT& model) {
  for (const auto& graph : model.subgraphs) {
    for (const auto& op : graph->operators) {
      if (op->options.value == nullptr) op->options.Reset();
      if (op->more_options.value == nullptr) op->more_options.Reset();
    }
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  plan_model({data, size});
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  Dice dice(seed);
  flatbuffers::Verifier verifier(data, size);
  if (dice.one_in(5) || !schema::VerifyModelBuffer(verifier)) return LLVMFuzzerMutate(data, size, max_size);

  const std::unique_ptr<schema::ModelT> model = schema::UnPackModel(data);
  drop_absent_options(*model);
  const bool changes_option = dice.one_in(3);
  if (!changes_option) mutate(*model, dice);
  flatbuffers::FlatBufferBuilder builder;
  builder.ForceDefaults(true);
  schema::FinishModelBuffer(builder, schema::Model::Pack(builder, model.get()));
  if (changes_option) change_option(*schema::GetModel(builder.GetBufferPointer()), dice);
  if (builder.GetSize() > max_size) return 0;
  std::copy_n(builder.GetBufferPointer(), builder.GetSize(), data);
  return builder.GetSize();
}

}  // namespace fusecl::fuzz
