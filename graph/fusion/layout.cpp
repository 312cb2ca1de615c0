#include "graph/fusion/layout.h"

#include <algorithm>
#include <set>

#include "graph/fusion/wide_values.h"
#include "utils/fail.h"
#include "utils/shape.h"

namespace fusecl::ir {
namespace {

/// A value as a view of a root: a value that lies in memory.
struct Alias {
  NodeId root = kNoNode;
  View view;
};

/// Whether the neighbours along a long last axis lie apart, as a transposed picture's channels do.
bool runs_across_memory(const View& view) {
  constexpr int64_t kLong = 8;
  if (view.axes.empty() || view.axes.back().modes.empty()) return false;
  const Mode& innermost = view.axes.back().modes.back();
  return innermost.size >= kLong && innermost.stride >= kLong;
}

/// Whether the kernel of `node` can read its operand number `index` through `view`.
bool accepts(const Node& node, size_t index, const View& view) {
  if (node.is<Conv>() && index == 0) return view.is_dense();
  if (node.is<Gather>() && index == 0) return view.is_dense();
  // Packing flattens the window, and pads with a value of its own.
  if (const auto* conv = node.as<Conv>()) {
    const Shape shape = view.shape();
    const Shape by_group{conv->groups, shape[0] / conv->groups, element_count(shape) / shape[0]};
    return std::ranges::all_of(view.axes, &Axis::regular) && view.reshaped(by_group);
  }
  if (node.is<MatMul>()) return !view.padded();
  return true;
}

/// Where the operand of the reshape or transpose `node` must go so that `node` lands at `target`.
std::optional<View> view_before(const Graph& graph, const Node& node, const View& target) {
  const auto* transpose = node.as<Transpose>();
  if (transpose == nullptr) return target.reshaped(graph[node.operands[0]].type.shape);
  return target.transposed(inverse_order(transpose->order));
}

class LayoutPass {
 public:
  LayoutPass(const Graph& graph, const std::vector<Group>& groups, const LayoutOptions& options)
      : graph_(graph),
        options_(options),
        readers_(graph.readers()),
        is_output_(graph.output_mask()),
        stays_wide_(options.half_temporaries ? find_wide_values(graph, options.keep_f32)
                                             : std::vector(graph.size(), true)),
        group_of_(graph.size()),
        is_root_(graph.size()),
        aliases_(graph.size()),
        homes_(graph.size()),
        is_filled_by_producer_(graph.size()) {
    for (const Group& group : groups) {
      for (const NodeId member : group.members) group_of_[member] = &group;
    }
  }

  Layout run() {
    for (NodeId id = 0; id < graph_.size(); ++id) {
      const Node& node = graph_[id];
      const bool folds = node.is<Reshape>() || (is_view(node) && options_.fold_movement);
      is_root_[id] = group_of_[id] != nullptr ? group_of_[id]->result() == id : !folds;
    }
    while (!resolve_aliases()) {
    }
    place_ports();
    for (NodeId id = graph_.size() - 1; id >= 0; --id) {
      if (is_root_[id]) place(id);
    }
    for (NodeId id = 0; id < graph_.size(); ++id) {
      if (is_root_[id]) add_tasks(id);
    }
    for (const auto& [source, target] : output_copies_) add_copy(source, access(source), target);
    return std::move(layout_);
  }

 private:
  struct Copy {
    NodeId source;
    Access target;
  };

  /// Expresses each value as a view of a root. Where that fails it makes new roots, and returns false.
  bool resolve_aliases() {
    bool settled = true;
    const auto make_root = [&](NodeId id) {
      if (options_.inputs.contains(id)) fail<UnsupportedError>("'{}' cannot be read in its layout", graph_[id].name);
      is_root_[id] = true;
      aliases_[id] = {id, View::dense(graph_[id].type.shape)};
      settled = false;
    };
    for (NodeId id = 0; id < graph_.size(); ++id) {
      const Node& node = graph_[id];
      const auto port = options_.inputs.find(id);
      aliases_[id] = {id, port == options_.inputs.end() ? View::dense(node.type.shape) : port->second.view};
      for (size_t index = 0; index < node.operands.size(); ++index) {
        const View& view = aliases_[node.operands[index]].view;
        const bool needs_view = is_view(node) && group_of_[id] == nullptr;
        // Windows read each element several times.
        const bool is_slow =
            options_.copies_transposes && node.is<Pool, Resample>() && index == 0 && runs_across_memory(view);
        if (needs_view ? !view_through(node, view) : is_slow || !accepts(node, index, view))
          make_root(node.operands[index]);
      }
      if (is_root_[id] || group_of_[id] != nullptr) continue;
      aliases_[id] = viewed_operand(node);
      if (is_output_[id] && !covers_root(aliases_[id])) make_root(id);
    }
    return settled;
  }

  Alias viewed_operand(const Node& node) const {
    const Alias& operand = aliases_[node.operands[0]];
    return {operand.root, view_through(node, operand.view).value()};
  }

  bool covers_root(const Alias& alias) const {
    return alias.view.is_dense() && element_count(alias.view.shape()) == graph_[alias.root].type.size();
  }

  Access dense_access(NodeId id, Storage storage) {
    return {layout_.add(std::move(storage)), View::dense(graph_[id].type.shape)};
  }

  /// `storage` is what the port `id` would have if it were dense.
  template <class Key>
  Access port_access(NodeId id, const Storage& storage, const std::map<Key, PortLayout>& layouts, Key key) {
    const auto given = layouts.find(key);
    if (given == layouts.end()) return dense_access(id, storage);
    Storage own = given->second.storage;
    own.kind = storage.kind;
    own.port = storage.port;
    return {layout_.add(std::move(own)), given->second.view};
  }

  /// Inputs and constants have their places, and each output's root goes straight into the output where it can.
  void place_ports() {
    size_t input_count = 0;
    for (NodeId id = 0; id < graph_.size(); ++id) {
      const Node& node = graph_[id];
      const TensorType& type = node.type;
      if (node.is<Input>()) {
        // Its view, with the offset, is its alias already.
        const Storage storage{Storage::Kind::input, type.data_type, type.size(), input_count++};
        homes_[id] = {port_access(id, storage, options_.inputs, id).storage};
      }
      if (const auto* constant = node.as<Constant>()) {
        homes_[id] = dense_access(id, {Storage::Kind::constant, type.data_type, type.size(), 0, constant->tensor});
      }
    }
    for (size_t port = 0; port < graph_.outputs().size(); ++port) {
      const NodeId id = graph_.outputs()[port].node;
      const TensorType& type = graph_[id].type;
      const Storage storage{Storage::Kind::output, type.data_type, type.size(), port};
      const NodeId root = aliases_[id].root;
      if (homes_[root].storage >= 0) {
        output_copies_.push_back({id, port_access(id, storage, options_.outputs, port)});
      } else {
        homes_[root] = port_access(root, storage, options_.outputs, port);
      }
    }
  }

  /// Gives a root its memory. A root that only gathers other values has their producers store into it.
  void place(NodeId id) {
    const Node& node = graph_[id];
    if (homes_[id].storage < 0)
      homes_[id] = dense_access(id, {Storage::Kind::temporary, storage_type(id), node.type.size()});
    const Access& home = homes_[id];
    if (group_of_[id] != nullptr) return;
    if (node.is<Reshape, Transpose>()) {
      const std::optional<View> before = view_before(graph_, node, home.view);
      is_filled_by_producer_[id] = before && redirect(node.operands[0], {home.storage, *before});
    }
    if (const auto* concat = node.as<Concat>()) {
      Slice part{Shape(node.type.rank(), 0), Shape(node.type.rank(), 1), {}};
      const std::multiset<NodeId> listed(node.operands.begin(), node.operands.end());
      for (const NodeId operand : node.operands) {
        part.shape = graph_[operand].type.shape;
        const Access target{home.storage, home.view.sliced(part).value()};
        const bool listed_once = std::next(listed.lower_bound(operand)) == listed.upper_bound(operand);
        if (!listed_once || !redirect(operand, target)) concat_copies_[id].push_back({operand, target});
        part.begin[concat->axis] += part.shape[concat->axis];
      }
    }
  }

  /// Has the producer of `id` store at `target`, through any reshapes and transposes between them.
  bool redirect(NodeId id, Access target) {
    if (!options_.fold_movement) return false;
    while (readers_[id].size() == 1 && !is_output_[id] && homes_[id].storage < 0) {
      const Node& node = graph_[id];
      if (is_root_[id]) {
        // A concatenation slices its home, which needs one stride for each axis.
        const bool sliceable =
            std::ranges::all_of(target.view.axes, [](const Axis& axis) { return axis.modes.size() <= 1; });
        if (node.is<Concat>() && !sliceable) return false;
        const bool has_anchor = group_of_[id] != nullptr && group_of_[id]->anchor != kNoNode;
        if (options_.copies_transposes && has_anchor && runs_across_memory(target.view)) return false;
        homes_[id] = std::move(target);
        return true;
      }
      if (!node.is<Reshape, Transpose>()) return false;
      std::optional<View> before = view_before(graph_, node, target.view);
      if (!before) return false;
      target.view = std::move(*before);
      id = node.operands[0];
    }
    return false;
  }

  DataType storage_type(NodeId id) const {
    const Node& node = graph_[id];
    // A sum can leave half's range where the mean behind it does not.
    const bool is_sum = node.is<Reduce, RunningSum>() || (node.is<Pool>() && node.as<Pool>()->kind == Pool::Kind::sum);
    const auto is_kept = [&](NodeId member) { return options_.keep_f32.contains(member); };
    const bool has_kept_member = group_of_[id] != nullptr && std::ranges::any_of(group_of_[id]->members, is_kept);
    const bool halve = !stays_wide_[id] && !has_kept_member && node.type.data_type == DataType::f32 && !is_sum;
    return halve ? DataType::f16 : node.type.data_type;
  }

  /// A root that has readers is dense in its home.
  Access access(const Alias& alias) const {
    Access result{homes_[alias.root].storage, alias.view};
    result.view.offset += homes_[alias.root].view.offset;
    return result;
  }
  Access access(NodeId id) const { return access(aliases_[id]); }

  void add_copy(NodeId id, const Access& source, const Access& target) {
    if (graph_[id].type.size() > 0) layout_.tasks.push_back({{}, id, {{id, source}}, target});
  }

  void add_tasks(NodeId id) {
    const Node& node = graph_[id];
    if (const Group* group = group_of_[id]) {
      Task task{*group, id, {}, homes_[id]};
      for (const NodeId member : group->members) {
        task.keeps_f32 |= options_.keep_f32.contains(member);
        for (const NodeId operand : graph_[member].operands) {
          if (group_of_[operand] != group) task.reads[operand] = access(operand);
        }
      }
      layout_.tasks.push_back(std::move(task));
    } else if (node.is<Concat>()) {
      for (const auto& [source, target] : concat_copies_[id]) add_copy(source, access(source), target);
    } else if (is_view(node) && !is_filled_by_producer_[id]) {
      add_copy(id, access(viewed_operand(node)), homes_[id]);
    }
  }

  const Graph& graph_;
  LayoutOptions options_;
  std::vector<std::vector<NodeId>> readers_;
  std::vector<bool> is_output_;
  std::vector<bool> stays_wide_;
  std::vector<const Group*> group_of_;
  std::vector<bool> is_root_;
  std::vector<Alias> aliases_;
  /// Where each root is stored.
  std::vector<Access> homes_;
  std::vector<bool> is_filled_by_producer_;
  std::map<NodeId, std::vector<Copy>> concat_copies_;
  std::vector<Copy> output_copies_;
  Layout layout_;
};

}  // namespace

StorageId Layout::add(Storage storage) {
  storages.push_back(std::move(storage));
  return static_cast<StorageId>(storages.size() - 1);
}

Layout assign_layouts(const Graph& graph, const std::vector<Group>& groups, const LayoutOptions& options) {
  return LayoutPass(graph, groups, options).run();
}

}  // namespace fusecl::ir
