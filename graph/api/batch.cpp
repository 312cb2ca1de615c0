// Each value that depends on an input is *joined*: the items' tensors one behind the other, along the first axis.
// Most nodes leave that axis alone, and take joined operands as they are. The others take them *apart*, reshaped so
// that the items have an axis of their own in front, which the node then leaves alone. So no node can mix items.
#include "graph/api/batch.h"

#include <algorithm>

#include "graph/api/append.h"
#include "graph/api/axes.h"
#include "graph/api/gathers.h"
#include "utils/shape.h"

namespace fusecl {
namespace {

Shape joined_shape(Shape shape, int64_t items) {
  shape = with_rank(std::move(shape), 1);
  shape[0] *= items;
  return shape;
}

/// Scales along the first axis would not fit the joined one. Nodes work on stored values, so they need none.
Quantization joined_quantization(const Quantization& quantization) {
  return quantization.per_axis() && quantization.axis == 0 ? Quantization{} : quantization;
}

class Batcher {
 public:
  Batcher(const ir::Graph& single, int64_t items) : single_(single), items_(items) {}

  Graph run() {
    for (ir::NodeId id = 0; id < single_.size(); ++id) {
      const ir::Node& node = single_[id];
      batch_.set_layer_name(node.name);
      values_.push_back(single_.is_static(id) ? copy(node)
                                              : reshape(batch(node), joined_shape(node.type.shape, items_)));
    }
    for (const ir::Output& output : single_.outputs()) batch_.output(output.name, joined(output.node));
    batch_.set_layer_name("");
    return batch_;
  }

 private:
  const Shape& shape_of(ir::NodeId id) const { return single_[id].type.shape; }

  // These two repeat a constant for each item.
  Value apart(ir::NodeId id) const {
    return (single_.is_static(id) ? broadcast_to : reshape)(values_[id], prepended(items_, shape_of(id)));
  }
  Value joined(ir::NodeId id) const {
    return single_.is_static(id) ? reshape(apart(id), joined_shape(shape_of(id), items_)) : values_[id];
  }

  /// `op` on the operands of `node`, each as `form` gives it.
  template <class Form>
  static Value on_operands(ir::Op op, const ir::Node& node, const Form& form) {
    std::vector<Value> operands(node.operands.size());
    std::ranges::transform(node.operands, operands.begin(), form);
    return append(std::move(op), operands);
  }
  Value on_joined(ir::Op op, const ir::Node& node) const {
    return on_operands(std::move(op), node, [&](ir::NodeId id) { return joined(id); });
  }
  Value on_apart(ir::Op op, const ir::Node& node) const {
    return on_operands(std::move(op), node, [&](ir::NodeId id) { return apart(id); });
  }

  /// Constants stay as they are.
  Value on_values(ir::Op op, const ir::Node& node) const {
    return on_operands(std::move(op), node, [&](ir::NodeId id) { return values_[id]; });
  }

  Value copy(const ir::Node& node) {
    const auto* constant = node.as<ir::Constant>();
    if (constant == nullptr) return on_values(node.op, node);
    return constant->is_table ? table_constant(batch_, constant->tensor) : batch_.constant(constant->tensor);
  }

  /// One copy of `node` for each item, which works for any node.
  Value item_by_item(const ir::Node& node) const {
    std::vector<Value> results;
    for (int64_t item = 0; item < items_; ++item) {
      const Value result = on_operands(node.op, node, [&](ir::NodeId id) {
        if (single_.is_static(id)) return values_[id];
        const int64_t rows = values_[id].dim(0) / items_;
        return reshape(slice(values_[id], 0, item * rows, (item + 1) * rows), shape_of(id));
      });
      results.push_back(reshape(result, with_rank(result.shape(), 1)));
    }
    return concatenate(results, 0);
  }

  /// The items' results one behind the other, in any shape.
  Value batch(const ir::Node& node) {
    if (const auto* input = node.as<ir::Input>()) {
      const auto& [data_type, shape, quantization] = input->type;
      return batch_.input(node.name, joined_shape(shape, items_), data_type, joined_quantization(quantization));
    }
    if (node.type.rank() == kMaxRank) return item_by_item(node);  // There is no room for the items' axis.
    // A picture's first axis counts items already, but they all meet the same weights.
    const auto is_shared = [&](ir::NodeId id) { return single_.is_static(id); };
    if (node.is<ir::Conv, ir::Pool, ir::Resample>() &&
        std::all_of(node.operands.begin() + 1, node.operands.end(), is_shared))
      return on_values(node.op, node);
    return std::visit([&](const auto& op) { return batch(op, node); }, node.op);
  }

  template <class Op>
  Value batch(const Op& /*op*/, const ir::Node& node) const {
    return item_by_item(node);
  }

  template <class Op>
  Value along_axis(Op op, const ir::Node& node) const {
    if (op.axis > 0) return on_joined(op, node);
    ++op.axis;
    return on_apart(op, node);
  }

  Value batch(const ir::Concat& op, const ir::Node& node) const { return along_axis(op, node); }
  Value batch(const ir::Reduce& op, const ir::Node& node) const { return along_axis(op, node); }
  Value batch(const ir::RunningSum& op, const ir::Node& node) const { return along_axis(op, node); }
  Value batch(const ir::Softmax& op, const ir::Node& node) const { return along_axis(op, node); }

  Value batch(const ir::Cast& op, const ir::Node& node) const {
    return on_joined(ir::Cast{op.data_type, joined_quantization(op.quantization)}, node);
  }

  Value batch(const ir::Reshape& /*op*/, const ir::Node& node) const { return values_[node.operands[0]]; }

  Value batch(const ir::TopK& op, const ir::Node& node) const {
    return node.type.rank() > 1 ? on_joined(op, node) : on_apart(op, node);
  }

  Value batch(const ir::Transpose& op, const ir::Node& node) const {
    if (!op.order.empty() && op.order[0] == 0) return on_joined(op, node);
    ir::Transpose behind_items{{0}};
    for (const int axis : op.order) behind_items.order.push_back(axis + 1);
    return on_apart(behind_items, node);
  }

  Value batch(const ir::Slice& op, const ir::Node& node) const {
    if (!op.shape.empty() && op.shape[0] == shape_of(node.operands[0])[0] && op.step[0] == 1)
      return on_joined(ir::Slice{op.begin, op.step, joined_shape(op.shape, items_)}, node);
    return on_apart(ir::Slice{prepended(0, op.begin), prepended(1, op.step), prepended(items_, op.shape)}, node);
  }

  Value batch(const ir::Pad& op, const ir::Node& node) const {
    if (!op.before.empty() && op.before[0] + op.after[0] == 0) return on_joined(op, node);
    return on_apart(ir::Pad{prepended(0, op.before), prepended(0, op.after), op.fill}, node);
  }

  /// Whether broadcasting lines joined operands up: constants spread along the first axis, and nothing else does.
  bool broadcasts_joined(const ir::Node& node) const {
    const int rank = node.type.rank();
    return rank == 0 || std::ranges::all_of(node.operands, [&](ir::NodeId id) {
             return with_rank(shape_of(id), rank)[0] == (single_.is_static(id) ? 1 : node.type.shape[0]);
           });
  }

  Shape shape_for_broadcasting(const Shape& shape, const ir::Node& node, bool joins) const {
    const Shape full = with_rank(shape, node.type.rank());
    return joins ? joined_shape(full, items_) : prepended(items_, full);
  }

  Value broadcasting(ir::Op op, const ir::Node& node, bool joins) const {
    return on_operands(std::move(op), node, [&](ir::NodeId id) {
      return single_.is_static(id) ? values_[id]
                                   : reshape(values_[id], shape_for_broadcasting(shape_of(id), node, joins));
    });
  }

  Value batch(const ir::Elementwise& op, const ir::Node& node) const {
    return broadcasting(op, node, broadcasts_joined(node));
  }

  Value batch(const ir::Broadcast& op, const ir::Node& node) const {
    const bool joins = broadcasts_joined(node);
    return broadcasting(ir::Broadcast{shape_for_broadcasting(op.shape, node, joins)}, node, joins);
  }

  Value batch(const ir::MatMul& op, const ir::Node& node) const {
    // The first axis of a plain matrix is its rows, which can join only if they share the right side.
    return broadcasting(op, node,
                        node.type.rank() == 2 ? single_.is_static(node.operands[1]) : broadcasts_joined(node));
  }

  Value batch(const ir::Gather& op, const ir::Node& node) const {
    const ir::NodeId data = node.operands[0];
    const ir::NodeId indices = node.operands[1];
    if (single_.is_static(indices) && op.axis > 0) return on_values(op, node);
    if (single_.is_static(data) && op.axis == 0) return on_values(op, node);

    const Shape& shape = shape_of(data);
    const int64_t outer = element_count(shape, 0, op.axis);
    const int64_t inner = element_count(shape, op.axis + 1, static_cast<int>(shape.size()));
    const int64_t count = element_count(shape_of(indices));
    if (single_.is_static(data)) return swap_axes(reshape(on_values(op, node), {outer, items_, count * inner}), 0, 1);
    const Value lines = reshape(values_[data], {items_, outer, shape[op.axis], inner});
    if (single_.is_static(indices)) return gather(lines, reshape(values_[indices], {count}), 2);
    // Each item's indices are clamped to its own data.
    const Value coordinates = reshape(values_[indices], {items_, count, 1});
    return swap_axes(gather_by_coordinates(swap_axes(lines, 1, 2), coordinates, 1), 1, 2);
  }

  const ir::Graph& single_;
  int64_t items_;
  Graph batch_;
  /// For each node of `single_`: joined, or as it is if it depends on constants alone.
  std::vector<Value> values_;
};

}  // namespace

Graph with_batch(const Graph& single, int64_t items) {
  return items == 1 ? single : Batcher(*single.ir(), items).run();
}

}  // namespace fusecl
