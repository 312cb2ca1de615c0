// Matrix products and attention.
#include <cmath>

#include "frontends/onnx/operators.h"
#include "graph/api/axes.h"
#include "graph/api/gathers.h"

namespace fusecl::onnx {
namespace {

Results gemm(const Operation& op) {
  op.ignore({"broadcast"});
  const Value lhs = op.flag("transA") ? swap_axes(op.input(0), -2, -1) : op.input(0);
  const Value rhs = op.flag("transB") ? swap_axes(op.input(1), -2, -1) : op.input(1);
  const Value product = numpy_matmul(lhs, rhs) * op.real("alpha", 1);
  const Value bias = op.optional_input(2);
  const float beta = op.real("beta", 1);
  return bias && beta != 0 ? product + broadcast_to(bias, product.shape()) * beta : product;
}

/// [batch, tokens, heads * size] as [batch, heads, tokens, size], unless it has that form.
Value split_heads(const Value& x, int64_t heads) {
  return x.rank() == 4 ? x : transpose(reshape(x, {x.dim(0), x.dim(1), heads, -1}), {0, 2, 1, 3});
}

/// Repeats each head of `x` for the query heads that share it.
Value share_heads(const Value& x, int64_t heads) {
  if (x.dim(1) == 0 || heads % x.dim(1) != 0) fail("{} query heads cannot share {} key heads", heads, x.dim(1));
  const Value repeated = broadcast_to(with_new_axis(x, -3), {x.dim(0), x.dim(1), heads / x.dim(1), x.dim(2), x.dim(3)});
  return reshape(repeated, {x.dim(0), heads, x.dim(2), x.dim(3)});
}

/// What the mask and `is_causal` add to `scores`, or an absent value.
Value attention_bias(const Operation& op, const Value& scores, int64_t past_tokens) {
  const Value zero = op.graph().scalar(0, scores.data_type());
  Value bias = op.optional_input(3);
  if (bias && bias.dim(-1) != scores.dim(-1)) fail<UnsupportedError>("a mask shorter than the keys is not supported");
  if (bias && bias.data_type() == DataType::boolean) bias = select(bias, zero, -HUGE_VAL);
  if (!op.flag("is_causal")) return bias;
  const Value visible =
      less_equal(positions_along(scores, -1), positions_along(scores, -2) + static_cast<double>(past_tokens));
  return select(visible, bias ? bias : zero, -HUGE_VAL);
}

Results attention(const Operation& op) {
  op.ignore({"softmax_precision", "qk_matmul_output_mode"});
  op.expect_default("left_window_size", -1);
  op.expect_default("right_window_size", -1);
  const Value queries = split_heads(op.input(0), op.integer("q_num_heads", 0));
  Value keys = split_heads(op.input(1), op.integer("kv_num_heads", 0));
  Value values = split_heads(op.input(2), op.integer("kv_num_heads", 0));
  const int64_t new_tokens = keys.dim(2);
  if (op.optional_input(4)) {
    keys = concatenate({op.input(4), keys}, 2);
    values = concatenate({op.input(5), values}, 2);
  }
  const float scale = op.real("scale", 1 / std::sqrt(static_cast<float>(queries.dim(3))));
  Value scores = matmul(queries, swap_axes(share_heads(keys, queries.dim(1)), -2, -1)) * scale;
  if (const float cap = op.real("softcap", 0); cap > 0) scores = tanh(scores / cap) * cap;
  const Value bias = attention_bias(op, scores, keys.dim(2) - new_tokens);
  Value result = matmul(softmax(bias ? scores + bias : scores), share_heads(values, queries.dim(1)));
  // A query that may see no key gives zeros.
  if (op.optional_input(3)) result = select(equal(reduce_max(bias, {{-1}, true}), -HUGE_VAL), 0, result);
  if (op.input(0).rank() == 3) result = reshape(transpose(result, {0, 2, 1, 3}), {result.dim(0), result.dim(2), -1});
  return std::vector{result, keys, values};
}

}  // namespace

Value numpy_matmul(const Value& lhs, const Value& rhs) {
  const Value left = lhs.rank() == 1 ? with_new_axis(lhs, 0) : lhs;
  const Value right = rhs.rank() == 1 ? with_new_axis(rhs, 1) : rhs;
  if (left.dim(-1) != right.dim(-2)) fail("{} cannot multiply {}", to_string(lhs.shape()), to_string(rhs.shape()));
  const bool wide_integers = lhs.data_type() == DataType::i32 || lhs.data_type() == DataType::i64;
  const Value product =
      wide_integers ? reduce_sum(with_new_axis(left, -1) * with_new_axis(right, -3), {{-2}}) : matmul(left, right);
  Shape shape = product.shape();
  if (lhs.rank() == 1) shape.erase(shape.end() - 2);
  if (rhs.rank() == 1) shape.pop_back();
  return reshape(product, shape);
}

OperatorRows product_operators() {
  return {
      {"Attention", attention},
      {"Gemm", gemm},
      {"MatMul", [](const Operation& op) -> Results { return numpy_matmul(op.input(0), op.input(1)); }},
  };
}

}  // namespace fusecl::onnx
