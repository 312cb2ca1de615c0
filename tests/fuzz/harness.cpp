#include "tests/fuzz/harness.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <numeric>

#include "framework/plan.h"
#include "utils/fail.h"
#include "utils/file.h"
#include "utils/memory.h"

namespace fusecl {
namespace {

// Within its limits a file may ask for gigabytes and minutes, which would stall the search. So an input ends at its
// first large allocation. One that no limit can have allowed is a find.
constexpr size_t kLargestFollowed = size_t{1} << 20;
constexpr size_t kLargestAllowed = size_t{4} << 30;

constexpr std::string_view kPath = "/fuzzed";
std::span<const uint8_t> current_file;
bool is_reading = false;

void* allocate(size_t count) {
  if (count > kLargestAllowed) {
    fmt::print(stderr, "an allocation of {} bytes is past every limit\n", count);
    std::abort();
  }
  if (is_reading && count > kLargestFollowed) throw std::bad_alloc();
  return std::malloc(count);
}

DeviceInfo any_device(fuzz::Dice& dice) {
  DeviceInfo device{.kernel_class = static_cast<KernelClass>(dice.below(4)), .compute_units = 1 << dice.below(8)};
  device.is_gpu = device.kernel_class != KernelClass::cpu;
  device.has_half_arithmetic = dice.one_in(2);
  if (device.kernel_class == KernelClass::cpu) {
    device.vector_width = 4 << dice.below(3);
    device.vector_registers = device.vector_width == 8 ? 16 : 32;
    if (device.vector_width > 4) device.integer_dot = device.vector_width == 8 ? IntegerDot::x86 : IntegerDot::x86_vnni;
  } else if (device.kernel_class == KernelClass::matrix) {
    const bool is_hopper = dice.one_in(2);
    device.max_group_size = 1024;
    device.local_memory_bytes = 48 << 10;
    device.integer_dot = IntegerDot::nvidia;
    device.compute_capability = is_hopper ? 90 : 80;
    device.matrix_units = is_hopper ? MatrixUnits::wgmma : MatrixUnits::mma_sync;
    device.matrix_memory_bytes = is_hopper ? 227 << 10 : device.local_memory_bytes;
  } else if (dice.one_in(2)) {
    device.integer_dot = IntegerDot::khr;
    device.has_images = device.has_image_from_buffer = true;
    device.max_image_width = device.max_image_height = 8192;
  }
  return device;
}

}  // namespace

// These three replace the library's own. ASan sees a read past the end of a file only if that lies on the heap.
MappedFile map_file(const std::filesystem::path& path) {
  if (path != kPath || current_file.empty()) fail("cannot read {}", path.string());
  return {std::as_bytes(current_file), std::make_shared<int>()};
}

std::shared_ptr<std::byte> allocate_bytes(size_t count) {
  return {static_cast<std::byte*>(allocate(count)), [](std::byte* block) { std::free(block); }};
}

std::shared_ptr<std::byte> allocate_zeros(size_t count) {
  std::shared_ptr<std::byte> block = allocate_bytes(count);
  std::memset(block.get(), 0, count);
  return block;
}

namespace fuzz {

Dice::Dice(std::span<const uint8_t> file) : engine_(std::accumulate(file.begin(), file.end(), 0U)) {}

int64_t Dice::large() {
  constexpr std::array kBits{7, 8, 10, 12, 14, 15, 16, 20, 22, 24, 26, 28, 28, 29, 30, 30, 31, 31, 32, 62, 63, 63};
  const uint64_t edge = one_in(16) ? kMaxElements : (uint64_t{1} << among(kBits)) - below(2);
  return static_cast<int64_t>(one_in(6) ? -edge : edge);
}

int64_t Dice::integer(int64_t old) {
  const auto wrapped = [](uint64_t number) { return static_cast<int64_t>(number); };
  switch (below(7)) {
    case 0:
      return large();
    case 1:
      return below(300);
    case 2:
      return wrapped(static_cast<uint64_t>(old) << (1 + below(4)));
    case 3:
    case 4:
      return wrapped(static_cast<uint64_t>(old) + (one_in(2) ? 1 : -1));
    default:
      return below(10) - 3;
  }
}

double Dice::real(double old) {
  using Limits = std::numeric_limits<float>;
  constexpr std::array kEdges{0.0F,
                              1.0F,
                              1e-20F,
                              1e20F,
                              1e-9F,
                              Limits::min(),
                              Limits::max(),
                              Limits::denorm_min(),
                              1e9F,
                              0.5F,
                              Limits::infinity(),
                              Limits::quiet_NaN()};
  if (one_in(2)) return old * (1 + below(32)) / 8;
  return one_in(4) ? -among(kEdges) : among(kEdges);
}

void Dice::change_element(std::span<uint8_t> array, size_t element_size, bool is_float) {
  if (array.size() < element_size) return;
  uint8_t* element = &array[below(array.size() / element_size) * element_size];
  const auto change = [&](auto value, auto how) {
    std::memcpy(&value, element, element_size);
    value = static_cast<decltype(value)>((this->*how)(value));
    std::memcpy(element, &value, element_size);
  };
  if (is_float && element_size == sizeof(float)) {
    change(0.0F, &Dice::real);
  } else {
    change(int64_t{}, &Dice::integer);
  }
}

void read_file(std::span<const uint8_t> file, const std::function<void(const std::filesystem::path&)>& read) {
  current_file = file;
  is_reading = true;
  try {
    read(kPath);
  } catch (const Error&) {           // NOLINT(bugprone-empty-catch)
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch)
  }
  is_reading = false;
}

void plan_model(std::span<const uint8_t> file) {
  Dice dice(file);
  read_file(file, [&](const std::filesystem::path& path) {
    const Model model = load_model(path);
    GraphOptions options;
    if (dice.one_in(6)) options.batch = 3;
    const Graph graph = model.graph(options);
    const DeviceInfo device = any_device(dice);
    make_plan(*graph.ir(), {device, device.kernel_class, static_cast<Precision>(dice.below(3))}, !dice.one_in(6));
    model.labels();
    for (size_t input = 0; input < model.inputs().size(); ++input) model.normalization(input);
  });
}

}  // namespace fuzz
}  // namespace fusecl

void* operator new(size_t count) {
  return fusecl::allocate(count);
}

void* operator new(size_t count, const std::nothrow_t& /*unused*/) noexcept {
  return std::malloc(count);
}

void operator delete(void* block) noexcept {
  std::free(block);
}

void operator delete(void* block, size_t /*count*/) noexcept {
  std::free(block);
}
