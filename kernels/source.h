// Instantiating the files of kernels/cl/, which stand in for templates (see prelude.cl).
#pragma once

#include <fusecl/device.h>
#include <fusecl/tensor.h>

#include <set>
#include <string>
#include <string_view>
#include <tuple>

namespace fusecl::kernels {

/// A file of kernels/cl/, without the lines that are only comments.
std::string_view cl_file(std::string_view name);

/// A `#define` line.
std::string macro(std::string_view name, std::string_view value);
std::string macro(std::string_view name, int64_t value);

/// `text` with `suffix` on each function and type that it declares, followed by an `#undef` for each of its macros.
std::string instantiate(std::string_view text, std::string_view suffix);

/// The type in which kernels hold `type`: f32, i32 or i64.
DataType register_type(DataType type);
/// The OpenCL name of `width` elements of `type` as they lie in memory, such as "uchar4".
std::string stored_name(DataType type, int width = 1);
/// The OpenCL name of `width` elements of `type` in registers, such as "int4".
std::string vector_name(DataType type, int width = 1);
/// The expression `value`, of `width` lanes, converted to `type`'s register type.
std::string converted(std::string_view value, DataType type, int width);
/// `value` as an OpenCL constant of `type`'s register type.
std::string literal(double value, DataType type);

/// The vector functions that kernels call. A program holds each instance once.
class Library {
 public:
  /// The instance of `function` from memory.cl for `width` elements of `type`.
  std::string memory(std::string_view function, DataType type, int width);
  /// The instance of `function` from scalar_ops.cl and the files that follow it, for `type`'s register type.
  std::string arithmetic(std::string_view function, DataType type, int width);

  void merge(const Library& other);
  /// The source of every instance that was asked for. `for_nvidia` takes nvidia_pairs.cl and nvidia_scalar.cl in.
  std::string source(IntegerDot integer_dot, bool for_nvidia) const;

 private:
  struct Instance {
    int width;  // First, since an instance calls the narrower ones.
    bool is_memory;
    DataType type;

    bool operator<(const Instance& other) const {
      return std::tie(width, is_memory, type) < std::tie(other.width, other.is_memory, other.type);
    }
  };

  std::string use(std::string_view function, Instance instance, bool calls_narrower);

  std::set<Instance> instances_;
};

}  // namespace fusecl::kernels
