#include "utils/data_type.h"

#include "utils/fail.h"

namespace fusecl {

void check_zero_point(DataType type, double zero_point) {
  const int32_t lowest = lowest_stored(type);
  const int32_t highest = is_float(type) ? 0 : lowest + UINT8_MAX;
  if (zero_point != std::trunc(zero_point) || zero_point < lowest || zero_point > highest) {
    fail("{} is no zero point for {}, which takes a whole number from {} to {}", zero_point, to_string(type), lowest,
         highest);
  }
}

}  // namespace fusecl
