#include "frontends/onnx/tensors.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include <algorithm>
#include <climits>
#include <cstring>
#include <functional>

#include "utils/data_type.h"
#include "utils/fail.h"
#include "utils/text.h"
#include "utils/weights.h"

namespace fusecl::onnx {
namespace {

namespace fs = std::filesystem;

bool lies_in(const fs::path& file, const fs::path& folder) {
  return !folder.empty() && std::ranges::mismatch(folder, file).in1 == folder.end();
}

size_t to_size(const std::string& text) {
  const int64_t number = parse_integer(text).value_or(-1);
  if (number < 0) fail("'{}' is no offset or length", printable(text));
  return number;
}

/// A tensor of the `count` numbers that `number(index)` gives.
template <class Number>
Tensor from_numbers(const TensorType& type, int64_t count, const Number& number) {
  if (count != type.size()) fail("{} values cannot fill {}", count, to_string(type));
  Tensor tensor(type);
  with_element_type(type.data_type, [&]<class T>(T) {
    int index = 0;
    for (T& element : tensor.data<T>()) {
      if constexpr (std::is_same_v<T, Half>) {
        element.bits = static_cast<uint16_t>(number(index++));
      } else {
        element = static_cast<T>(number(index++));
      }
    }
  });
  return tensor;
}

Tensor from_fields(const TensorType& type, const proto::TensorProto& stored) {
  const auto from = [&](const auto& field) {
    return from_numbers(type, field.size(), [&](int index) { return field[index]; });
  };
  switch (stored.data_type()) {
    case proto::TensorProto::FLOAT:
      return from(stored.float_data());
    case proto::TensorProto::DOUBLE:
      return from(stored.double_data());
    case proto::TensorProto::INT64:
      return from(stored.int64_data());
    default:
      return from(stored.int32_data());
  }
}

Tensor from_bytes(const TensorType& type, bool holds_doubles, const MappedFile& memory) {
  const std::span<const std::byte> bytes = memory.bytes;
  if (bytes.size() != type.byte_size() * (holds_doubles ? 2 : 1))
    fail("{} bytes cannot fill {}", bytes.size(), to_string(type));
  if (holds_doubles) {
    return from_numbers(type, type.size(), [&](int index) {
      double value = 0;
      std::memcpy(&value, &bytes[index * sizeof(value)], sizeof(value));
      return value;
    });
  }
  if (type.data_type == DataType::boolean) {
    return from_numbers(type, type.size(), [&](int index) { return bytes[index] != std::byte{0}; });
  }
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): constants are never written.
  return Tensor::wrap(type, const_cast<std::byte*>(bytes.data()), memory.owner);
}

using Bytes = std::span<const std::byte>;

[[noreturn]] void fail_to_parse() {
  fail("it is cut off or damaged, or nests graphs past the limit of about 30 levels");
}

/// Merges the encoded `bytes` into `message`, except that the contents of each field `number`, which is a message or
/// a string, go to `take`. Protobuf would copy them.
void merge_except(Bytes bytes, google::protobuf::MessageLite& message, int number,
                  const std::function<void(Bytes)>& take) {
  using Wire = google::protobuf::internal::WireFormatLite;
  if (bytes.size() > INT_MAX) fail_to_parse();
  google::protobuf::io::CodedInputStream stream(reinterpret_cast<const uint8_t*>(bytes.data()),
                                                static_cast<int>(bytes.size()));
  std::string others;
  for (int start = 0; start < std::ssize(bytes); start = stream.CurrentPosition()) {
    const uint32_t tag = stream.ReadTag();
    if (tag != Wire::MakeTag(number, Wire::WIRETYPE_LENGTH_DELIMITED)) {
      if (!Wire::SkipField(&stream, tag)) fail_to_parse();
      others.append(reinterpret_cast<const char*>(&bytes[start]), stream.CurrentPosition() - start);
      continue;
    }
    int length = 0;
    if (!stream.ReadVarintSizeAsInt(&length) || !stream.Skip(length)) fail_to_parse();
    take(bytes.subspan(stream.CurrentPosition() - length, length));
  }
  if (!message.MergeFromString(others)) fail_to_parse();
}

}  // namespace

DataType to_data_type(int64_t code) {
  switch (code) {
    case proto::TensorProto::FLOAT:
    case proto::TensorProto::DOUBLE:
      return DataType::f32;
    case proto::TensorProto::FLOAT16:
      return DataType::f16;
    case proto::TensorProto::INT8:
      return DataType::i8;
    case proto::TensorProto::UINT8:
      return DataType::u8;
    case proto::TensorProto::INT32:
      return DataType::i32;
    case proto::TensorProto::INT64:
      return DataType::i64;
    case proto::TensorProto::BOOL:
      return DataType::boolean;
    default:
      break;
  }
  if (code <= 0) fail("{} is no element type", code);
  if (code < proto::TensorProto::DataType_ARRAYSIZE) {
    fail<UnsupportedError>("the element type {} is not supported",
                           proto::TensorProto::DataType_Name(static_cast<int>(code)));
  }
  fail<UnsupportedError>("element type {}, a type of 8 bits or fewer, is not supported", code);
}

void TensorReader::parse(proto::ModelProto& model) {
  file_ = map_file(model_path_);
  merge_except(file_.bytes, model, proto::ModelProto::kGraphFieldNumber, [&](Bytes graph) {
    merge_except(graph, *model.mutable_graph(), proto::GraphProto::kInitializerFieldNumber, [&](Bytes initializer) {
      proto::TensorProto& tensor = *model.mutable_graph()->add_initializer();
      merge_except(initializer, tensor, proto::TensorProto::kRawDataFieldNumber,
                   [&](Bytes raw) { raw_data_[&tensor] = raw; });
      release_pages(file_.owner);  // The system maps megabytes around each byte that is read.
    });
  });
}

Tensor TensorReader::read(proto::TensorProto& stored) {
  const TensorType type{to_data_type(stored.data_type()), {stored.dims().begin(), stored.dims().end()}};
  const bool holds_doubles = stored.data_type() == proto::TensorProto::DOUBLE;
  if (stored.has_segment()) fail<UnsupportedError>("tensors in segments are not supported");
  if (type.size() == 0) return Tensor(type);
  if (stored.data_location() == proto::TensorProto::EXTERNAL)
    return from_bytes(type, holds_doubles, external_bytes(stored));
  if (const auto raw = raw_data_.find(&stored); raw != raw_data_.end())
    return from_bytes(type, holds_doubles, {raw->second, file_.owner});
  if (!stored.has_raw_data()) {
    proto::TensorProto taken = std::move(stored);
    return from_fields(type, taken);
  }
  const auto bytes = std::make_shared<const std::string>(std::move(*stored.mutable_raw_data()));
  return from_bytes(type, holds_doubles, {std::as_bytes(std::span(*bytes)), bytes});
}

fs::path TensorReader::weight_file(const std::string& location) const {
  // A download cache links the model and its weights into one other folder, so the model's real folder counts too.
  std::error_code missing;
  const fs::path folder = fs::canonical(fs::absolute(model_path_).parent_path(), missing);
  const fs::path real_folder = fs::canonical(model_path_, missing).parent_path();
  const fs::path written = (folder / location).lexically_normal();
  if (location.find('\0') == std::string::npos && fs::path(location).is_relative() && lies_in(written, folder)) {
    fs::path real = fs::canonical(written, missing);
    if (missing) fail("cannot open the weight file '{}': {}", printable(location), missing.message());
    if (lies_in(real, folder) || lies_in(real, real_folder)) return real;
  }
  fail("the weight file '{}' lies outside the model's folder", printable(location));
}

MappedFile TensorReader::external_bytes(const proto::TensorProto& stored) {
  std::map<std::string, std::string> entries;
  for (const proto::StringStringEntryProto& entry : stored.external_data()) entries[entry.key()] = entry.value();
  const std::string& location = entries["location"];
  if (location.empty()) fail("it names no weight file");
  MappedFile& file = weight_files_[location];
  if (!file.owner) file = map_file(weight_file(location));
  const size_t size = file.bytes.size();
  const size_t offset = entries.contains("offset") ? to_size(entries["offset"]) : 0;
  const size_t length = entries.contains("length") ? to_size(entries["length"]) : size - offset;
  if (offset > size || length > size - offset)
    fail("the weight file '{}' is cut off at {} bytes", printable(location), size);
  return {file.bytes.subspan(offset, length), file.owner};
}

Tensor read_tensor_file(const fs::path& path) {
  const MappedFile file = map_file(path);
  proto::TensorProto stored;
  if (!stored.ParseFromString(std::string(file.text()))) fail_to_parse();
  return aligned(TensorReader(path).read(stored));
}

}  // namespace fusecl::onnx
