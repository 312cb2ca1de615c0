// A .npy file is a magic string, a version, the header's length, a header and the elements. The header is a Python
// literal: {'descr': '<f4', 'fortran_order': False, 'shape': (1, 3), }
#include "utils/npy.h"

#include <fmt/format.h>
#include <fusecl/npy.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "utils/data_type.h"
#include "utils/fail.h"
#include "utils/file.h"
#include "utils/memory.h"
#include "utils/text.h"

namespace fusecl {
namespace {

static_assert(std::endian::native == std::endian::little);

/// One of NumPy's element types.
struct ElementType {
  std::string_view code;
  std::string_view name;
  size_t size;
  /// Where this is not `data_type` itself, it is the nearest.
  DataType data_type;
  bool is_native;
  double (*read)(const std::byte*);
};

template <class T, class Nearest = T>
constexpr ElementType element_type(std::string_view code, std::string_view name) {
  const auto read = [](const std::byte* bytes) {
    T value;
    std::memcpy(static_cast<void*>(&value), bytes, sizeof(T));
    return to_double(value);
  };
  return {code, name, sizeof(T), data_type_of<Nearest>(), std::is_same_v<T, Nearest>, read};
}

constexpr std::array kElementTypes{
    element_type<float>("f4", "float32"),
    element_type<Half>("f2", "float16"),
    element_type<int8_t>("i1", "int8"),
    element_type<uint8_t>("u1", "uint8"),
    element_type<int32_t>("i4", "int32"),
    element_type<int64_t>("i8", "int64"),
    element_type<bool>("b1", "bool"),
    element_type<double, float>("f8", "float64"),
    element_type<int16_t, int32_t>("i2", "int16"),
    element_type<uint16_t, int32_t>("u2", "uint16"),
    element_type<uint32_t, int64_t>("u4", "uint32"),
    element_type<uint64_t, int64_t>("u8", "uint64"),
};

/// A file's array, made little-endian and row-major.
struct Array {
  const ElementType* type = nullptr;
  Shape shape{};
  std::shared_ptr<std::byte> bytes{};
  size_t byte_size = 0;

  int64_t size() const { return static_cast<int64_t>(byte_size / type->size); }
  double at(int64_t index) const { return type->read(bytes.get() + index * type->size); }
};

/// Removes `count` bytes from the front of `rest`, and returns them.
std::string_view take(std::string_view& rest, size_t count) {
  if (rest.size() < count) fail("the file is cut off: {} bytes are missing", count - rest.size());
  const std::string_view front = rest.substr(0, count);
  rest.remove_prefix(count);
  return front;
}

/// Removes all up to the elements from `rest`. Returns the header without white space, and with one kind of quote.
std::string take_header(std::string_view& rest) {
  if (rest.starts_with("PK")) fail("it is an archive (.npz); save the one array with numpy.save");
  if (!rest.starts_with(kNpyMagic)) fail("it is not a .npy file");
  const int version = static_cast<uint8_t>(take(rest, kNpyMagic.size() + 2)[kNpyMagic.size()]);
  if (version < 1 || version > 3) fail<UnsupportedError>("its format version is {}; 1 to 3 are supported", version);
  const std::string_view length_bytes = take(rest, version == 1 ? 2 : 4);
  uint32_t length = 0;
  std::memcpy(&length, length_bytes.data(), length_bytes.size());
  std::string header(take(rest, length));
  std::erase_if(header, [](char letter) { return letter == ' ' || letter == '\n'; });
  std::ranges::replace(header, '"', '\'');
  return header;
}

/// The text between `opening` and the next of the letters `closing`.
std::string_view field(std::string_view header, std::string_view opening, std::string_view closing) {
  const size_t start = header.find(opening);
  const size_t end = start == std::string_view::npos ? start : header.find_first_of(closing, start + opening.size());
  if (end == std::string_view::npos) fail("its header is damaged");
  return header.substr(start + opening.size(), end - start - opening.size());
}

/// The native types come first in the table.
const ElementType& native_element_type(DataType data_type) {
  return *std::ranges::find(kElementTypes, data_type, &ElementType::data_type);
}

const ElementType& parse_element_type(std::string_view description) {
  const auto* type =
      std::ranges::find(kElementTypes, description.substr(description.empty() ? 0 : 1), &ElementType::code);
  if (type == kElementTypes.end()) {
    fail<UnsupportedError>("its elements are '{}', not floats, integers or booleans", printable(description));
  }
  return *type;
}

Shape parse_shape(std::string_view text) {
  Shape shape;
  for (std::string_view part : split(text, ',')) {
    if (part.ends_with('L')) part.remove_suffix(1);  // as Python 2 wrote it
    if (part.empty()) continue;
    const std::optional<int64_t> dimension = parse_integer(part);
    if (!dimension) fail("its header has a damaged shape");
    shape.push_back(*dimension);
  }
  return shape;
}

std::shared_ptr<std::byte> to_row_major(const Array& array) {
  std::shared_ptr<std::byte> result = allocate_bytes(array.byte_size);
  const size_t element_size = array.type->size;
  for (int64_t source = 0; source < array.size(); ++source) {
    // The source's first axis varies fastest, so its coordinates come off in the order that builds the target's index.
    int64_t target = 0;
    int64_t rest = source;
    for (const int64_t dimension : array.shape) {
      target = target * dimension + rest % dimension;
      rest /= dimension;
    }
    std::memcpy(result.get() + target * element_size, array.bytes.get() + source * element_size, element_size);
  }
  return result;
}

/// A little-endian copy of `elements`.
Array copy_array(std::string_view description, Shape shape, std::span<const std::byte> elements) {
  Array array{&parse_element_type(description), std::move(shape), allocate_bytes(elements.size()), elements.size()};
  const std::span bytes(array.bytes.get(), array.byte_size);
  copy_bytes(elements, bytes.data());
  if (description.front() == '>') {
    for (size_t start = 0; start < bytes.size(); start += array.type->size) {
      std::reverse(&bytes[start], &bytes[start] + array.type->size);
    }
  }
  if (array.type->data_type == DataType::boolean) {
    for (std::byte& element : bytes) element = std::min(element, std::byte{1});
  }
  return array;
}

Array parse_array(std::string_view rest) {
  const std::string header = take_header(rest);
  if (header.find("'descr':[") != std::string::npos) fail<UnsupportedError>("its elements are records, not numbers");
  const std::string_view description = field(header, "'descr':'", "'");
  const std::string_view fortran_order = field(header, "'fortran_order':", ",}");
  if (fortran_order != "True" && fortran_order != "False") fail("its header is damaged");

  const size_t element_size = parse_element_type(description).size;
  const Shape shape = parse_shape(field(header, "'shape':(", ")"));
  Array array =
      copy_array(description, shape, std::as_bytes(std::span(take(rest, element_count(shape) * element_size))));
  if (fortran_order == "True") array.bytes = to_row_major(array);
  return array;
}

/// The first element that `converted` does not hold exactly.
std::optional<double> first_lost_value(const Array& array, const Tensor& converted) {
  for (int64_t index = 0; index < array.size(); ++index) {
    if (converted.at(index) != array.at(index)) return array.at(index);
  }
  return std::nullopt;
}

Tensor convert(const Array& array, const TensorType& wanted) {
  const TensorType type{wanted.data_type, array.shape, wanted.quantization};
  const ElementType& source = *array.type;
  if (source.is_native && source.data_type == type.data_type) return Tensor::wrap(type, array.bytes.get(), array.bytes);

  const bool quantized = !type.quantization.empty();
  if (is_8_bit_integer(source.data_type) && (is_float(type.data_type) || quantized)) {
    fail("it holds {} where {} is needed, and the scale of its values is unknown; convert them first", source.name,
         to_string(type.data_type));
  }
  Tensor result(type);
  for (int64_t index = 0; index < array.size(); ++index) result.set(index, array.at(index));
  if (is_float(source.data_type) && is_float(type.data_type)) return result;

  const std::optional<double> lost = first_lost_value(array, result);
  if (is_float(source.data_type) && quantized && !type.quantization.per_axis()) {
    for (int64_t index = 0; index < array.size(); ++index)
      result.set(index, nearest_stored_value(array.at(index), type));
    if (!lost && first_lost_value(array, result)) {
      fail("its {0} values are all whole, so they may be real numbers or quantized steps; give the steps as {1}",
           source.name, to_string(type.data_type));
    }
  } else if (lost) {
    fail("it holds the {} value {}, which {} cannot hold", source.name, *lost, to_string(type.data_type));
  }
  return result;
}

Tensor load(const std::filesystem::path& path, const TensorType* wanted) {
  const MappedFile file = map_file(path);
  return with_context("cannot read " + path.string(), [&] {
    const Array array = parse_array(file.text());
    return convert(array, wanted != nullptr ? *wanted : TensorType{array.type->data_type});
  });
}

}  // namespace

DataType nearest_data_type(std::string_view description) {
  return parse_element_type(description).data_type;
}

std::string_view numpy_name(DataType data_type) {
  return native_element_type(data_type).name;
}

Tensor from_numpy(const NumpyArray& array, const TensorType& wanted) {
  const ElementType& type = parse_element_type(array.description);
  const bool is_aligned = reinterpret_cast<uintptr_t>(array.elements.data()) % type.size == 0;
  // NumPy takes any byte but 0 for true, so bools are never shared.
  if (type.is_native && type.data_type == wanted.data_type && type.data_type != DataType::boolean &&
      array.description.front() != '>' && is_aligned) {
    return Tensor::wrap({wanted.data_type, array.shape, wanted.quantization},
                        const_cast<std::byte*>(array.elements.data()), array.owner);
  }
  return convert(copy_array(array.description, array.shape, array.elements), wanted);
}

Tensor load_npy(const std::filesystem::path& path) {
  return load(path, nullptr);
}

Tensor load_npy(const std::filesystem::path& path, const TensorType& wanted) {
  return load(path, &wanted);
}

void save_npy(const std::filesystem::path& path, const Tensor& tensor) {
  const ElementType& type = native_element_type(tensor.data_type());
  const std::string header =
      fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}", type.size == 1 ? '|' : '<',
                  type.code, fmt::join(tensor.shape(), ", "), tensor.shape().size() == 1 ? "," : "");

  // The elements start at a multiple of 64 bytes, and the header is padded up to them.
  constexpr size_t kPrefixSize = kNpyMagic.size() + 4;
  const size_t length = (kPrefixSize + header.size()) / 64 * 64 + 64 - kPrefixSize;
  std::string start(kNpyMagic);
  start += {1, 0, static_cast<char>(length % 256), static_cast<char>(length / 256)};
  start += fmt::format("{:<{}}\n", header, length - 1);
  write_file(path, start, tensor.bytes());
}

}  // namespace fusecl
