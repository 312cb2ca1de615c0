// An ONNX file as plain data. Only the files that read it see protobuf.
#pragma once

#include <fusecl/graph.h>

#include <filesystem>
#include <map>
#include <variant>

namespace fusecl::onnx {

struct Subgraph;

/// Legal content that fusecl cannot hold. It is an error only where something reads it.
struct Unreadable {
  std::string reason;
};

using Attribute = std::variant<Unreadable, int64_t, float, std::string, Shape, std::vector<float>, Tensor,
                               std::shared_ptr<const Subgraph>>;

struct Node {
  std::string name;
  /// With its domain in front, unless that is the standard one.
  std::string operator_name;
  /// An empty name stands for an absent operand or an unwanted result.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::map<std::string, Attribute, std::less<>> attributes;
  /// Its inputs, and whatever its subgraphs read from outside.
  std::vector<std::string> reads;
};

struct Subgraph {
  std::map<std::string, std::variant<Unreadable, Tensor>> initializers;
  /// Those that the outputs need, each after the nodes that it reads.
  std::vector<Node> nodes;
  std::vector<std::string> outputs;

  /// The names that it defines. They hide those of the graphs around it, and end with it.
  std::vector<std::string> own_names() const;
};

struct File {
  int64_t opset = 0;
  Subgraph graph;
  /// Without those that have an initializer. Shapes may hold `kOpenDimension`.
  std::vector<Port> inputs;
  /// For each input, the name of each dimension, or "".
  std::vector<std::vector<std::string>> dimension_names;
};

/// Throws `InvalidError` if the file or one of its weight files is damaged, or if its nodes form a cycle.
File read_file(const std::filesystem::path& path);

/// Reads a file that holds one `TensorProto`, as ONNX's test data does.
Tensor read_tensor_file(const std::filesystem::path& path);

/// The type that holds ONNX's element type `code` inside a graph: double is computed in f32. Throws
/// `UnsupportedError`, naming the type, if there is none.
DataType to_data_type(int64_t code);

}  // namespace fusecl::onnx
