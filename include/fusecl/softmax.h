// Softmax on device buffers, whole or stage by stage. See operator.h for the three steps.
#pragma once

#include <fusecl/operator.h>

namespace fusecl::operators {

/// softmax(beta * x) along `axis` of a dense tensor, or its logarithm. It computes in f32. Logits may be of any size or
/// -infinity; a row of nothing but -infinity gives NaN.
struct SoftmaxDescription {
  /// f32 or f16.
  DataType data_type = DataType::f32;
  Shape shape{};
  int axis = -1;
  float beta = 1;
  bool log = false;
  /// As in `CompileOptions`.
  std::optional<KernelClass> kernels{};
};

/// All three stages in one kernel. Very long rows take several.
class Softmax : public Operator {
 public:
  static Status validate(const Device& device, const SoftmaxDescription& description);
  static Softmax configure(const Device& device, const SoftmaxDescription& description);
  Event run(const Queue& queue, const Buffer& logits, const Buffer& dst, const std::vector<Event>& after = {});

 private:
  using Operator::Operator;
};

// The stages on their own. `maxima` and `sums` are f32, with one element for each row: the description's shape with 1
// along its axis. The other buffers have the description's type and shape.

/// The largest logit of each row, or the smallest where beta is negative.
class SoftmaxMaximum : public Operator {
 public:
  static Status validate(const Device& device, const SoftmaxDescription& description);
  static SoftmaxMaximum configure(const Device& device, const SoftmaxDescription& description);
  Event run(const Queue& queue, const Buffer& logits, const Buffer& maxima, const std::vector<Event>& after = {});

 private:
  using Operator::Operator;
};

/// terms = exp(beta * (logits - maxima)), and their sum along each row. With `log`, `terms` are the exponents instead.
class SoftmaxExponentials : public Operator {
 public:
  static Status validate(const Device& device, const SoftmaxDescription& description);
  static SoftmaxExponentials configure(const Device& device, const SoftmaxDescription& description);
  Event run(const Queue& queue, const Buffer& logits, const Buffer& maxima, const Buffer& terms, const Buffer& sums,
            const std::vector<Event>& after = {});

 private:
  using Operator::Operator;
};

/// dst = terms / sums, or with `log`, terms - log(sums).
class SoftmaxNormalization : public Operator {
 public:
  static Status validate(const Device& device, const SoftmaxDescription& description);
  static SoftmaxNormalization configure(const Device& device, const SoftmaxDescription& description);
  Event run(const Queue& queue, const Buffer& terms, const Buffer& sums, const Buffer& dst,
            const std::vector<Event>& after = {});

 private:
  using Operator::Operator;
};

}  // namespace fusecl::operators
