// Fuzzes the .npy reader, and its conversions to each element type.
#include <array>

#include "tests/fuzz/harness.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace fusecl;
  using enum DataType;
  const std::span file(data, size);
  fuzz::Dice dice(file);
  fuzz::read_file(file, [&](const std::filesystem::path& path) {
    const Tensor tensor = load_npy(path);
    if (tensor.size() > 0) tensor.at(tensor.size() - 1);

    constexpr std::array kTypes{f32, f16, i8, u8, i32, i64, boolean};
    TensorType wanted{dice.among(kTypes)};
    if (wanted.data_type == i8 || wanted.data_type == u8) {
      const size_t channels = dice.below(3);
      wanted.quantization = {.scales = std::vector(channels, 0.1F), .zero_points = std::vector(channels, 3)};
    }
    load_npy(path, wanted);
  });
  return 0;
}
