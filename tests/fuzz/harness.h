// What the fuzzers share. An input may end in a result or in an `Error`; anything else is a find.
#pragma once

#include <fusecl/fusecl.h>

#include <cstdint>
#include <functional>
#include <random>
#include <span>

/// libFuzzer's own mutations of plain bytes. Returns the new size.
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace fusecl::fuzz {

/// Seeded choices.
class Dice {
 public:
  explicit Dice(uint32_t seed) : engine_(seed) {}
  /// The same file always gets the same options, so a find needs nothing but its file.
  explicit Dice(std::span<const uint8_t> file);

  int below(size_t count) { return static_cast<int>(engine_() % count); }
  bool one_in(size_t count) { return below(count) == 0; }
  template <class List>
  decltype(auto) among(List& list) {
    return list[below(std::size(list))];
  }

  /// A number at the edge of a type or of a limit.
  int64_t large();
  /// Mostly a small number or a neighbour of `old`, and sometimes a large one.
  int64_t integer(int64_t old);
  double real(double old);
  /// Changes one element of an array whose elements have `element_size` bytes.
  void change_element(std::span<uint8_t> array, size_t element_size, bool is_float);

 private:
  std::mt19937 engine_;
};

/// Calls `read` with a path under which the library finds `file`, and swallows its refusals.
void read_file(std::span<const uint8_t> file, const std::function<void(const std::filesystem::path&)>& read);

/// Takes a model file through import, the mutators and planning, for one of several kinds of device.
void plan_model(std::span<const uint8_t> file);

}  // namespace fusecl::fuzz
