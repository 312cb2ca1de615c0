// Integer helpers for sizes and tiles.
#pragma once

#include <algorithm>
#include <cstdint>

namespace fusecl {

constexpr int64_t ceil_div(int64_t value, int64_t divisor) {
  return (value + divisor - 1) / divisor;
}

constexpr int64_t round_up(int64_t value, int64_t multiple) {
  return ceil_div(value, multiple) * multiple;
}

/// `total` in equal parts of at most about `limit`, each a multiple of `unit`.
constexpr int64_t even_part(int64_t total, int64_t limit, int64_t unit = 1) {
  const int64_t units = ceil_div(total, unit);
  return ceil_div(units, ceil_div(units, std::max<int64_t>(limit / unit, 1))) * unit;
}

}  // namespace fusecl
