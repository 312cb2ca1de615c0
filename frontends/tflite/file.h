// A verified TFLite file, and its tensors in fusecl's terms.
#pragma once

#include <fusecl/tensor.h>

#include <optional>
#include <string>

#include "frontends/tflite/lists.h"
#include "frontends/tflite/schema_generated.h"
#include "utils/file.h"

namespace fusecl::tflite {

/// The verifier proves that every table lies inside the file. Indices and sizes are checked where they are used.
class File {
 public:
  /// Throws `InvalidError` if the file is cut off or damaged.
  explicit File(MappedFile mapped);

  const schema::Model& model() const { return *model_; }
  const schema::SubGraph& subgraph(int64_t index) const { return entry(model_->subgraphs(), index, "subgraph"); }
  std::span<const uint8_t> bytes() const;
  std::span<const uint8_t> buffer(int64_t index) const;
  std::span<const uint8_t> custom_options(const schema::Operator& op) const;

  /// As in "CONV_2D", or "custom TFLite_Detection_PostProcess".
  std::string operator_name(const schema::Operator& op) const;
  /// The elements that the file holds for `tensor`, if any: dense, and in place where they are aligned.
  std::optional<Tensor> constant(const schema::Tensor& tensor) const;

 private:
  /// The bytes that `offset` and `size` point to where they apply, else `inside`.
  std::span<const uint8_t> locate(const flatbuffers::Vector<uint8_t>* inside, uint64_t offset, uint64_t size) const;

  MappedFile mapped_;
  const schema::Model* model_;
};

/// The type that the file declares. Only 8-bit tensors keep their quantization: that of an i32 bias follows from
/// the other operands, and some files get it wrong. Throws `UnsupportedError` for a type that fusecl lacks.
TensorType type_of(const schema::Tensor& tensor);

/// The enumerator's name, or its number in a file that is newer than the schema.
template <class Enum>
std::string name_or_number(std::string_view name, Enum value) {
  return name.empty() ? fmt::format("number {}", static_cast<int>(value)) : std::string(name);
}

}  // namespace fusecl::tflite
