#include "frontends/tflite/file.h"

#include <algorithm>

#include "frontends/tflite/sparse.h"
#include "utils/text.h"
#include "utils/weights.h"

namespace fusecl::tflite {
namespace {

constexpr uint32_t kSchemaVersion = 3;

DataType data_type_of(schema::TensorType type) {
  switch (type) {
    case schema::TensorType::FLOAT32:
      return DataType::f32;
    case schema::TensorType::FLOAT16:
      return DataType::f16;
    case schema::TensorType::INT8:
      return DataType::i8;
    case schema::TensorType::UINT8:
      return DataType::u8;
    case schema::TensorType::INT32:
      return DataType::i32;
    case schema::TensorType::INT64:
      return DataType::i64;
    case schema::TensorType::BOOL:
      return DataType::boolean;
    default:
      fail<UnsupportedError>("tensors of type {} are not supported", name_or_number(EnumNameTensorType(type), type));
  }
}

Quantization quantization_of(const schema::QuantizationParameters& stored) {
  if (stored.details_type() != 0) fail<UnsupportedError>("blockwise and custom quantization are not supported");
  Quantization quantization{.scales = numbers(stored.scale())};
  // Plain bytes, such as a picture that is only cast to float, may carry a scale of 0.
  if (quantization.empty() || quantization.scales == std::vector{0.0F}) return {};
  if (quantization.per_axis()) quantization.axis = stored.quantized_dimension();
  for (const int64_t zero_point : numbers(stored.zero_point())) {
    if (zero_point < INT8_MIN || zero_point > UINT8_MAX) fail("{} is no zero point for 8 bits", zero_point);
    quantization.zero_points.push_back(static_cast<int32_t>(zero_point));
  }
  // One zero point may stand for every channel's.
  std::vector<int32_t>& zero_points = quantization.zero_points;
  if (zero_points.size() <= 1) zero_points.resize(quantization.scales.size(), zero_points.empty() ? 0 : zero_points[0]);
  return quantization;
}

}  // namespace

File::File(MappedFile mapped)
    : mapped_(std::move(mapped)), model_(verified_root<schema::Model>(bytes(), schema::ModelIdentifier())) {
  if (model_ == nullptr) fail("the TFLite file is cut off or damaged");
  if (model_->version() != kSchemaVersion) {
    fail<UnsupportedError>("the file has TFLite schema version {}, not {}", model_->version(), kSchemaVersion);
  }
}

std::span<const uint8_t> File::bytes() const {
  return {reinterpret_cast<const uint8_t*>(mapped_.bytes.data()), mapped_.bytes.size()};
}

std::span<const uint8_t> File::buffer(int64_t index) const {
  const schema::Buffer& buffer = entry(model_->buffers(), index, "buffer");
  return locate(buffer.data(), buffer.offset(), buffer.size());
}

std::span<const uint8_t> File::custom_options(const schema::Operator& op) const {
  return locate(op.custom_options(), op.custom_options_offset(), op.custom_options_size());
}

std::span<const uint8_t> File::locate(const flatbuffers::Vector<uint8_t>* inside, uint64_t offset,
                                      uint64_t size) const {
  if (offset <= 1) return {inside != nullptr ? inside->data() : nullptr, length(inside)};
  if (offset > bytes().size() || size > bytes().size() - offset) {
    fail("the file is cut off: it has {} bytes, and needs {} from byte {} on", bytes().size(), size, offset);
  }
  return bytes().subspan(offset, size);
}

std::string File::operator_name(const schema::Operator& op) const {
  const schema::OperatorCode& stored = entry(model_->operator_codes(), op.code_index(), "operator code");
  const auto code = std::max(stored.code(), static_cast<schema::BuiltinOperator>(stored.short_code()));
  if (code == schema::BuiltinOperator::CUSTOM) return "custom " + printable(text(stored.custom_code()));
  return name_or_number(EnumNameBuiltinOperator(code), code);
}

std::optional<Tensor> File::constant(const schema::Tensor& tensor) const {
  if (tensor.external_buffer() != 0) fail<UnsupportedError>("weights in other files are not supported");
  TensorType type = type_of(tensor);
  const std::span<const uint8_t> stored = tensor.buffer() == 0 ? std::span<const uint8_t>() : buffer(tensor.buffer());
  if (tensor.sparsity() != nullptr) return densify(std::move(type), *tensor.sparsity(), stored);
  if (stored.empty()) return type.size() == 0 ? std::optional(Tensor(type)) : std::nullopt;
  if (stored.size() < type.byte_size()) fail("{} bytes cannot fill a constant {}", stored.size(), to_string(type));

  // Nothing writes to a graph's constants.
  auto* elements = const_cast<uint8_t*>(stored.data());
  // A C++ bool must be 0 or 1, which the file does not promise.
  if (type.data_type == DataType::boolean)
    return Tensor::wrap({DataType::u8, type.shape}, elements).converted(DataType::boolean);
  return aligned(Tensor::wrap(std::move(type), elements, mapped_.owner));
}

TensorType type_of(const schema::Tensor& tensor) {
  TensorType type{data_type_of(tensor.type()), numbers(tensor.shape())};
  if (is_8_bit_integer(type.data_type) && tensor.quantization() != nullptr) {
    type.quantization = quantization_of(*tensor.quantization());
  }
  return type;
}

}  // namespace fusecl::tflite
