#include <fusecl/validate.h>

#include <cmath>

#include "utils/fail.h"

namespace fusecl {
namespace {

/// One wrong element among millions hardly moves the norm. So each element must also be within this many tolerances
/// of its own size plus the typical size, which rounding errors stay far inside.
constexpr double kElementAllowance = 32;

/// Infinite where NaN or infinity stands against anything but itself.
double distance(double got, double want) {
  if (got == want || (std::isnan(got) && std::isnan(want))) return 0;
  return std::isfinite(got) && std::isfinite(want) ? std::abs(got - want) : HUGE_VAL;
}

}  // namespace

Comparison compare(const Tensor& got, const Tensor& want, double tolerance) {
  if (got.shape() != want.shape()) fail("cannot compare {} with {}", to_string(got.type()), to_string(want.type()));
  const bool counts_steps = !is_float(got.data_type()) && !is_float(want.data_type());
  double squared_norm = 0;
  for (int64_t index = 0; index < want.size(); ++index) {
    const double value = want.at(index);
    if (std::isfinite(value)) squared_norm += value * value;
  }
  const double typical = std::sqrt(squared_norm / static_cast<double>(want.size()));

  Comparison result{.tolerance = tolerance};
  double squared_error = 0;
  double worst = -1;
  for (int64_t index = 0; index < want.size(); ++index) {
    const double wanted = want.at(index);
    const double difference = distance(got.at(index), wanted);
    squared_error += difference * difference;
    const bool is_plain = counts_steps || difference == 0 || std::isinf(difference);
    const double badness = is_plain ? difference : difference / (std::abs(wanted) + typical);
    if (badness <= worst) continue;
    worst = badness;
    result.worst_index = index;
    result.worst_got = got.at(index);
    result.worst_want = wanted;
  }
  if (squared_error > 0) result.error = counts_steps ? worst : std::sqrt(squared_error / squared_norm);
  result.passed = std::isfinite(squared_error) && result.error <= tolerance && worst <= kElementAllowance * tolerance;
  return result;
}

}  // namespace fusecl
