// From ONNX's tensors to fusecl's, without copying their elements where that is possible.
#pragma once

#include <onnx/onnx_pb.h>

#include "frontends/onnx/file.h"
#include "utils/file.h"

namespace fusecl::onnx {

namespace proto = ::onnx;

class TensorReader {
 public:
  /// Weight files are looked for beside the model at `path`.
  explicit TensorReader(std::filesystem::path path) : model_path_(std::move(path)) {}

  /// Fills `model` from the file, but leaves its initializers' elements there for `read`.
  void parse(proto::ModelProto& model);
  /// Takes the elements out of `stored`.
  Tensor read(proto::TensorProto& stored);

 private:
  MappedFile external_bytes(const proto::TensorProto& stored);
  std::filesystem::path weight_file(const std::string& location) const;

  std::filesystem::path model_path_;
  MappedFile file_;
  std::map<const proto::TensorProto*, std::span<const std::byte>> raw_data_;
  std::map<std::string, MappedFile> weight_files_;
};

}  // namespace fusecl::onnx
