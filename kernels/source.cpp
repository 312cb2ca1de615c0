#include "kernels/source.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <map>
#include <unordered_set>
#include <vector>

#include "utils/data_type.h"

namespace fusecl::kernels {
namespace {

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find('\n', start), text.size());
    lines.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return lines;
}

bool is_word_character(char character) {
  return std::isalnum(static_cast<unsigned char>(character)) != 0 || character == '_';
}

std::string_view word_from(std::string_view text, size_t start) {
  return {text.begin() + start, std::find_if_not(text.begin() + start, text.end(), is_word_character)};
}

std::string_view word_before(std::string_view text, size_t end) {
  size_t start = end;
  while (start > 0 && is_word_character(text[start - 1])) --start;
  return text.substr(start, end - start);
}

/// The function or type that `line` declares at file scope, if any.
std::string_view declared_name(std::string_view line) {
  if (line.starts_with("INLINE ") || line.starts_with("OUTLINE ") || line.starts_with("BODY "))
    return word_before(line, line.find('('));
  const bool ends_typedef = line.ends_with(';') && (line.starts_with("typedef ") || line.starts_with("} "));
  return ends_typedef ? word_before(line, line.size() - 1) : "";
}

std::string suffix_of(DataType type, int width) {
  return fmt::format("_{}x{}", to_string(type), width);
}

}  // namespace

std::string_view cl_file(std::string_view name) {
  // Drivers read the whole source at every start, if only to find it in their cache.
  static const std::map<std::string_view, std::string> kFiles = [] {
    std::map<std::string_view, std::string> files{
#include "cl_files.inc"
    };
    for (auto& [file_name, text] : files) {
      std::string code;
      for (const std::string_view line : lines_of(text)) {
        const size_t start = line.find_first_not_of(' ');
        if (start != std::string_view::npos && !line.substr(start).starts_with("//")) code.append(line).push_back('\n');
      }
      text = std::move(code);
    }
    return files;
  }();
  return kFiles.at(name);
}

std::string macro(std::string_view name, std::string_view value) {
  return fmt::format("#define {} {}\n", name, value);
}

std::string macro(std::string_view name, int64_t value) {
  return macro(name, value < 0 ? fmt::format("({})", value) : std::to_string(value));
}

std::string instantiate(std::string_view text, std::string_view suffix) {
  constexpr std::string_view kDefine = "#define ";
  std::unordered_set<std::string_view> names;
  std::string undefines;
  for (const std::string_view line : lines_of(text)) {
    if (line.starts_with(kDefine)) undefines += fmt::format("#undef {}\n", word_from(line, kDefine.size()));
    names.insert(declared_name(line));
  }
  std::string result;
  for (size_t position = 0; position < text.size();) {
    const std::string_view word = word_from(text, position);
    result += word.empty() ? text.substr(position, 1) : word;
    if (!word.empty() && names.contains(word)) result += suffix;
    position += std::max<size_t>(word.size(), 1);
  }
  return result + undefines;
}

DataType register_type(DataType type) {
  return accumulator_type(type);
}

std::string stored_name(DataType type, int width) {
  constexpr std::array kNames{"float", "half", "char", "uchar", "int", "long", "uchar"};
  return kNames.at(static_cast<size_t>(type)) + (width == 1 ? "" : std::to_string(width));
}

std::string vector_name(DataType type, int width) {
  return stored_name(register_type(type), width);
}

std::string converted(std::string_view value, DataType type, int width) {
  return fmt::format("CONVERT_{}({}, {})", width == 1 ? "SCALAR" : "VECTOR", vector_name(type, width), value);
}

std::string literal(double value, DataType type) {
  if (is_float(type)) {
    const auto single = static_cast<float>(value);
    if (std::isnan(single)) return "NAN";
    if (std::isinf(single)) return single > 0 ? "INFINITY" : "(-INFINITY)";
    return fmt::format("{:.8e}f", single);
  }
  // The lowest integer has no literal: its magnitude does not fit its type.
  if (type == DataType::i64) return value <= -0x1p63 ? "LONG_MIN" : fmt::format("{}L", from_double<int64_t>(value));
  return value <= -0x1p31 ? "INT_MIN" : std::to_string(from_double<int32_t>(value));
}

std::string Library::memory(std::string_view function, DataType type, int width) {
  return use(function, {width, true, type}, true);
}

std::string Library::arithmetic(std::string_view function, DataType type, int width) {
  return use(function, {width, false, register_type(type)}, register_type(type) == DataType::i32);
}

std::string Library::use(std::string_view function, Instance instance, bool calls_narrower) {
  std::string name = std::string(function) + suffix_of(instance.type, instance.width);
  for (; instance.width > 0; instance.width = calls_narrower ? instance.width / 2 : 0) instances_.insert(instance);
  return name;
}

void Library::merge(const Library& other) {
  instances_.insert(other.instances_.begin(), other.instances_.end());
}

std::string Library::source(IntegerDot integer_dot, bool for_nvidia) const {
  std::string source;
  for (const auto& [width, is_memory, type] : instances_) {
    std::string text = macro("WIDTH", width) + macro("Scalar", vector_name(type)) +
                       macro("Vector", vector_name(type, width)) + macro("Ints", stored_name(DataType::i32, width)) +
                       macro("NARROW(name)", "name##" + suffix_of(type, width / 2).substr(1));
    if (is_memory) {
      // Without half arithmetic there is no vector of halves.
      const std::string vector = type == DataType::f16 ? fmt::format("ushort{}", width) : stored_name(type, width);
      text += macro("Stored", stored_name(type)) + macro("StoredVector", vector) +
              macro("IS_HALF", static_cast<int>(type == DataType::f16)) +
              macro("STORED_BYTES", static_cast<int64_t>(size_of(type)));
      if (type == DataType::f16 && width > 1 && for_nvidia)
        text += macro("Pairs", stored_name(DataType::i32, width / 2)).append(cl_file("nvidia_pairs.cl"));
      text += cl_file("memory.cl");
    } else {
      const std::string mask = stored_name(type == DataType::i64 ? type : DataType::i32, width);
      text += macro("Mask", mask) + macro("Unsigned", "u" + mask) +
              macro("IS_FLOAT", static_cast<int>(is_float(type))) +
              macro("CONVERT", width == 1 ? "CONVERT_SCALAR" : "CONVERT_VECTOR");
      if (type == DataType::f32 && for_nvidia) text += cl_file("nvidia_scalar.cl");
      text += cl_file("scalar_ops.cl");
      if (type == DataType::f32) text += cl_file("transcendental.cl");
      if (type == DataType::i32) {
        text += macro("Longs", stored_name(DataType::i64, width)) +
                macro("LongPairs", stored_name(DataType::i64, width / 2)) + macro("DOT", static_cast<int>(integer_dot));
        text.append(cl_file("fixed_point.cl")).append(cl_file("dot.cl"));
      }
    }
    source += instantiate(text, suffix_of(type, width)) + "\n";
  }
  return source;
}

}  // namespace fusecl::kernels
