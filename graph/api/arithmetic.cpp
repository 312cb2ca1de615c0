#include "graph/api/arithmetic.h"

#include "graph/api/append.h"

namespace fusecl {

Value signum(const Value& x) {
  // As a plain number, -1 would be refused beside an unsigned type.
  return select(greater(x, 0), 1, select(less(x, 0), x.graph().scalar(-1, x.data_type()), x));
}

Value truncated_remainder(const Value& a, const Value& b) {
  return is_float(a.data_type()) ? append(ir::ScalarOp::fmod, {a, b}) : a - a / b * b;
}

Value floored_remainder(const Value& a, const Value& b) {
  if (!is_float(a.data_type())) return a - floor_divide(a, b) * b;
  const Value rest = truncated_remainder(a, b);
  return select(select(less(b, 0), greater(rest, 0), less(rest, 0)), rest + b, rest);
}

}  // namespace fusecl
