// From a file's subgraphs to nodes of one graph.
#pragma once

#include <unordered_map>

#include "frontends/tflite/operators.h"

namespace fusecl::tflite {

class Translation {
 public:
  Translation(const File& file, Graph graph) : file_(file), graph_(std::move(graph)) {}

  /// The outputs of the model's main subgraph on `inputs`. Throws one `UnsupportedError` for all refused operators.
  std::vector<Value> run(const std::vector<Value>& inputs);
  /// Refused operators are only noted, and stand-ins take the place of their results.
  std::vector<Value> subgraph(int64_t index, const std::vector<Value>& inputs);

  const File& file() const { return file_; }
  Graph graph() const { return graph_; }

 private:
  /// The tensors of one subgraph that have a value so far, by their index.
  struct Scope {
    const schema::SubGraph& subgraph;
    std::unordered_map<int64_t, Bound> bound{};

    const schema::Tensor& tensor(int64_t index) const { return entry(subgraph.tensors(), index, "tensor"); }
  };

  Bound look_up(const Scope& scope, int64_t index);
  void translate(Scope& scope, const schema::Operator& op, const std::string& name);

  const File& file_;
  Graph graph_;
  std::unordered_map<const schema::Tensor*, Value> constants_;
  std::vector<std::string> refusals_;
  std::vector<int64_t> callers_;  ///< the subgraphs that are being translated, outermost first
  int64_t operator_count_ = 0;
};

}  // namespace fusecl::tflite
