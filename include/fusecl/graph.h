// A network under construction, and handles to its values. The operators are in ops.h.
#pragma once

#include <fusecl/tensor.h>

#include <memory>
#include <string>
#include <vector>

namespace fusecl {

namespace ir {
class Graph;
}

class Graph;

/// A tensor that a graph computes. Cheap to copy; it keeps its graph alive.
class Value {
 public:
  /// No value: an absent optional operand, such as a bias.
  Value() = default;
  Value(std::shared_ptr<ir::Graph> graph, int id) : graph_(std::move(graph)), id_(id) {}

  explicit operator bool() const { return graph_ != nullptr; }  ///< False for an absent value.
  /// Valid for as long as the graph lives. Throws for an absent value.
  const TensorType& type() const;
  const Shape& shape() const { return type().shape; }
  DataType data_type() const { return type().data_type; }
  int rank() const { return type().rank(); }
  /// The size of dimension `axis`; a negative one counts from the back.
  int64_t dim(int axis) const;

  Graph graph() const;            ///< The graph that computes it. Throws for an absent value.
  int id() const { return id_; }  ///< Its node in that graph.

 private:
  std::shared_ptr<ir::Graph> graph_;
  int id_ = -1;
};

/// An input or an output of a graph.
struct Port {
  std::string name;
  TensorType type;
};

/// A network with fixed shapes. This is a handle: copies refer to the same graph.
class Graph {
 public:
  Graph();  ///< A graph without nodes.
  explicit Graph(std::shared_ptr<ir::Graph> graph) : graph_(std::move(graph)) {}

  /// Declares the next input. Names must differ.
  Value input(std::string name, Shape shape, DataType data_type = DataType::f32, Quantization quantization = {});
  /// Shares the elements of `tensor`, which must not change until the graph has been compiled.
  Value constant(Tensor tensor);
  /// A constant of shape [].
  Value scalar(double value, DataType data_type = DataType::f32);
  /// Declares the next output.
  void output(std::string name, const Value& value);

  /// Names the nodes that are added from now on, for reports and profiles. With "", they take their operator's name.
  void set_layer_name(std::string name);

  std::vector<Port> inputs() const;   ///< In the order they were declared, which is that of `Session::run`.
  std::vector<Port> outputs() const;  ///< Likewise.

  /// The representation behind the handle, for fusecl's own use.
  const std::shared_ptr<ir::Graph>& ir() const { return graph_; }

 private:
  std::shared_ptr<ir::Graph> graph_;
};

}  // namespace fusecl
