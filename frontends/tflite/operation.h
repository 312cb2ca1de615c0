// One operator of a file, as its translator sees it.
#pragma once

#include <fusecl/ops.h>
#include <fusecl/quantized.h>

#include "frontends/operator_results.h"
#include "frontends/tflite/file.h"

namespace fusecl::tflite {

class Translation;

/// A tensor of the file that has been translated.
struct Bound {
  Value value{};
  /// The 8-bit constant that `value` is the DEQUANTIZE of, if it is one.
  Value stored_weights{};
};

/// The accessors throw `InvalidError` for whatever the file lacks.
class Operation {
 public:
  Operation(Translation& translation, const schema::Operator& stored, std::vector<Bound> inputs,
            std::vector<TensorType> outputs)
      : translation_(translation), stored_(stored), inputs_(std::move(inputs)), outputs_(std::move(outputs)) {}

  Graph graph() const;
  /// Translates another subgraph on this operator's inputs.
  Results call(int64_t subgraph) const;

  size_t input_count() const { return inputs_.size(); }
  Value input(size_t index) const;
  std::vector<Value> inputs() const;
  /// An absent value where the file leaves the input out.
  Value optional_input(size_t index) const;
  /// The real numbers that an input stands for. A float result is quantized again where the file says so, so an
  /// operator that reads its inputs this way takes 8-bit tensors too.
  Value real(size_t index) const;
  /// An input that a product or a look-up reads, still in 8 bits where the file stores it so.
  Value weights(size_t index) const;
  /// The elements of an input. Throws `UnsupportedError` if they depend on the model's inputs.
  Tensor constant(size_t index) const;
  Shape integers(size_t index) const;
  int64_t integer(size_t index) const;
  /// The axes of `x` that an input lists, counted from the front, once each.
  std::vector<int> axes(size_t index, const Value& x) const;

  /// An input with the quantization of the first output, for operators that only move elements.
  Value input_like_output(size_t index) const;

  size_t output_count() const { return outputs_.size(); }
  /// The type that the file declares. Its shape holds only for the file's own input shapes.
  const TensorType& output_type() const { return outputs_.front(); }
  bool is_quantized() const { return !output_type().quantization.empty(); }
  /// How the first output is stored, clamped as `activation` says.
  quantized::Output quantized_output(schema::Activation activation = schema::Activation::NONE) const;

  /// The operator's options, or their defaults where it has none.
  template <class Options>
  const Options& options() const {
    const Options* options = stored_.options_as<Options>();
    return options != nullptr ? *options : *static_cast<const Options*>(empty_table());
  }
  const schema::Operator& stored() const { return stored_; }
  std::span<const uint8_t> custom_options() const;

 private:
  static const void* empty_table();

  Translation& translation_;
  const schema::Operator& stored_;
  std::vector<Bound> inputs_;
  std::vector<TensorType> outputs_;
};

/// `x` dequantized, if it is quantized.
Value as_real(const Value& x);

/// `x` after an operator's fused activation.
Value activate(const Value& x, schema::Activation activation);

Padding padding_of(schema::Padding padding);

}  // namespace fusecl::tflite
