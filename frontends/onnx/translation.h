// The walk over a file's nodes that builds a graph.
#pragma once

#include <unordered_map>

#include "frontends/onnx/file.h"
#include "utils/fail.h"

namespace fusecl::onnx {

/// Thrown where a shape depends on the values of the graph's `inputs`.
struct DecidesShape : std::exception {
  DecidesShape(std::vector<std::string> input_names, std::string node_name)
      : inputs(std::move(input_names)), node(std::move(node_name)) {}

  std::vector<std::string> inputs;
  std::string node;
};

class Translation {
 public:
  explicit Translation(int64_t opset) : opset_(opset) {}

  int64_t opset() const { return opset_; }
  Graph graph() const { return graph_; }
  void define(const std::string& name, Value value) { values_[name] = std::move(value); }

  /// The outputs of the file's graph. Throws one `UnsupportedError` that lists every node it cannot translate.
  std::vector<Value> run(const Subgraph& graph);
  /// The outputs of a subgraph, which sees every value so far. Those behind a refused node are absent.
  std::vector<Value> call(const Subgraph& subgraph);

 private:
  std::vector<Value> translate(const Subgraph& subgraph);
  void translate(const Node& node);
  Value look_up(const std::string& name) const;

  int64_t opset_;
  Graph graph_;
  /// An absent value is the result of a node that was refused, or that comes behind one.
  std::unordered_map<std::string, std::variant<Value, Unreadable>> values_;
  std::vector<std::string> refusals_;
};

}  // namespace fusecl::onnx
