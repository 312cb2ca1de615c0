// The LSTM, unrolled over time. Every run starts from a state of zeros.
#include <algorithm>

#include "frontends/tflite/operators.h"
#include "graph/api/append.h"
#include "graph/api/reductions.h"

namespace fusecl::tflite {
namespace {

constexpr int64_t kMaxSteps = 10'000;
constexpr float kLayerNormEpsilon = 1e-8F;

enum Gate : uint8_t { kInputGate, kForgetGate, kCellGate, kOutputGate };

/// Where the operands are among the operator's inputs. Most stand for several, one for each gate.
enum Slot : uint8_t {
  kInputWeights = 1,
  kRecurrentWeights = 5,
  kPeepholeWeights = 9,  ///< the cell gate has none
  kBiases = 12,
  kProjectionWeights = 16,
  kProjectionBias = 17,
  kLayerNormWeights = 20,
};

Value clipped(const Value& x, float limit) {
  return limit > 0 ? clamp(x, -limit, limit) : x;
}

class Lstm {
 public:
  explicit Lstm(const Operation& op)
      : op_(op),
        options_(op.options<schema::SequenceLstmOptions>()),
        first_gate_(op.optional_input(kInputWeights) ? kInputGate : kForgetGate),
        cells_(op.input(size_t{kInputWeights} + kOutputGate).dim(0)),
        normalizes_(op.optional_input(size_t{kLayerNormWeights} + kForgetGate)) {}

  Value run() const {
    const Value x = op_.input(0);
    if (!is_float(x.data_type())) fail<UnsupportedError>("the quantized LSTM is not supported");
    if (options_.diagonal_recurrent_tensors()) fail<UnsupportedError>("diagonal_recurrent_tensors is not supported");
    const int time_axis = options_.time_major() ? 0 : 1;
    if (x.rank() != 3 || x.dim(time_axis) == 0) fail("{} is no batch of sequences", to_string(x.shape()));
    if (x.dim(time_axis) > kMaxSteps) fail<UnsupportedError>("the sequence is past the limit of {} steps", kMaxSteps);

    // What the input adds to the gates does not depend on the state, so one product covers every step.
    const Value from_input = fully_connected(x, stacked(kInputWeights), normalizes_ ? Value() : stacked(kBiases));
    const Value recurrent_weights = stacked(kRecurrentWeights);
    Value cell = x.graph().scalar(0, x.data_type());
    std::vector<Value> outputs;
    for (int64_t time = 0; time < x.dim(time_axis); ++time) {
      Value sums = slice(from_input, time_axis, time, time + 1);
      if (time > 0) sums = sums + fully_connected(outputs.back(), recurrent_weights);
      outputs.push_back(step(sums, cell));
    }
    return concatenate(outputs, time_axis);
  }

 private:
  /// The gates' tensors one above the other. 8-bit weights get a scale for each row, and so stay 8-bit.
  Value stacked(size_t first) const {
    std::vector<Value> parts;
    Quantization by_row;
    for (size_t gate = first_gate_; gate <= kOutputGate; ++gate) {
      const Value part = op_.weights(first + gate);
      if (part.dim(0) != cells_) fail("the gates differ in size");
      parts.push_back(cast(part, part.data_type()));
      const Quantization& quantization = part.type().quantization;
      if (quantization.empty()) continue;
      if (part.data_type() != DataType::i8 || quantization.axis != 0)
        fail<UnsupportedError>("quantized weights must be INT8, with scales for rows");
      for (int64_t row = 0; row < cells_; ++row) {
        by_row.scales.push_back(quantization.scales[quantization.per_axis() ? row : 0]);
        by_row.zero_points.push_back(quantization.zero_points[quantization.per_axis() ? row : 0]);
      }
    }
    return cast_like(concatenate(parts, 0), {parts[0].data_type(), {}, by_row});
  }

  /// What enters a gate's activation. `cell` is the state that its peephole sees.
  Value gate_input(const Value& sums, size_t gate, const Value& cell) const {
    const int64_t begin = static_cast<int64_t>(gate - first_gate_) * cells_;
    Value sum = slice(sums, -1, begin, begin + cells_);
    const size_t peephole = kPeepholeWeights + std::min<size_t>(gate, kCellGate);
    if (gate != kCellGate && op_.optional_input(peephole)) sum = sum + cell * op_.real(peephole);
    if (!normalizes_) return sum;
    return standardize(sum, {-1}, kLayerNormEpsilon) * op_.input(kLayerNormWeights + gate) + op_.input(kBiases + gate);
  }

  Value squashed(const Value& x) const {
    return options_.activation() == schema::Activation::TANH ? tanh(x) : activate(x, options_.activation());
  }

  /// Updates `cell`, and gives the step's output.
  Value step(const Value& sums, Value& cell) const {
    const Value forget = sigmoid(gate_input(sums, kForgetGate, cell));
    const Value admit = first_gate_ == kInputGate ? sigmoid(gate_input(sums, kInputGate, cell)) : 1 - forget;
    cell = clipped(cell * forget + admit * squashed(gate_input(sums, kCellGate, cell)), options_.cell_clip());
    Value output = sigmoid(gate_input(sums, kOutputGate, cell)) * squashed(cell);
    if (!op_.optional_input(kProjectionWeights)) return output;
    return clipped(fully_connected(output, op_.weights(kProjectionWeights), op_.optional_input(kProjectionBias)),
                   options_.projection_clip());
  }

  const Operation& op_;
  const schema::SequenceLstmOptions& options_;
  /// Without an input gate, what is forgotten is what is admitted.
  size_t first_gate_;
  int64_t cells_;
  bool normalizes_;
};

}  // namespace

OperatorRows recurrent_operators() {
  return {{"UNIDIRECTIONAL_SEQUENCE_LSTM", [](const Operation& op) -> Results { return Lstm(op).run(); }}};
}

}  // namespace fusecl::tflite
