#include "kernels/weights.h"

#include <fmt/core.h>

namespace fusecl::kernels {

std::string read_weights(KernelBuilder& builder, const ir::Access& weights, const Coordinates& at, int width,
                         DataType sum_type, int32_t zero_point) {
  std::string value = builder.read(weights, at, width);
  if (zero_point != 0) value = fmt::format("{} - {}", value, literal(zero_point, DataType::i32));
  if (is_float(builder.stored_type(weights)) || !is_float(sum_type)) return value;
  return converted(value, sum_type, width);
}

}  // namespace fusecl::kernels
