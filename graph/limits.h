// What a small file can make fusecl spend before the device has had its say. docs/limits.md lists these.
#pragma once

#include <cstdint>
#include <string_view>

#include "utils/fail.h"

namespace fusecl {

inline constexpr int64_t kMaxNodes = 2'000'000;
/// The elements of constants that are worked out on the host instead of read: a range, a mask, a sparse tensor.
inline constexpr int64_t kMaxComputedElements = int64_t{1} << 28;
/// The cells along one axis of a resize, and the places of an average pool. Each takes dozens of bytes of tables.
inline constexpr int64_t kMaxTableCells = int64_t{1} << 26;

/// Returns `count`, unless `what` would have more than `limit` elements.
inline int64_t computed_count(std::string_view what, int64_t count, int64_t limit = kMaxComputedElements) {
  if (count > limit) fail<UnsupportedError>("{} of {} elements is past the limit of {}", what, count, limit);
  return count;
}

}  // namespace fusecl
