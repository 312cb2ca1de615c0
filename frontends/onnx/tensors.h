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

  /// Takes the elements out of `stored`.
  Tensor read(proto::TensorProto& stored);

 private:
  MappedFile external_bytes(const proto::TensorProto& stored);
  std::filesystem::path weight_file(const std::string& location) const;

  std::filesystem::path model_path_;
  std::map<std::string, MappedFile> weight_files_;
};

/// Fills `message` from a file, in pieces, so that the file and the message are never both in memory.
void parse_file(const std::filesystem::path& path, google::protobuf::MessageLite& message);

}  // namespace fusecl::onnx
