#include "graph/fusion/fuse.h"

#include <algorithm>
#include <map>
#include <set>

#include "graph/fusion/view.h"
#include "utils/fail.h"
#include "utils/shape.h"

namespace fusecl::ir {
namespace {

/// Each reduction is a pass that keeps a row in private memory, or else computes all the passes before it again.
constexpr int kMaxReductions = 8;
/// How far growth looks for two paths to meet again. The bound keeps fusion linear in the size of the graph.
constexpr size_t kMaxLookahead = 256;

/// Whether `node` is a gather from a table of one dimension, which is element-wise in its indices.
bool is_lookup(const Graph& graph, const Node& node) {
  return node.is<Gather>() && graph[node.operands[0]].type.rank() == 1;
}

bool is_elementwise(const Graph& graph, const Node& node) {
  return node.is<Elementwise, Cast>() || is_lookup(graph, node);
}

/// A group under construction.
struct Region {
  NodeId anchor = kNoNode;
  std::set<NodeId> members;
  /// The elements that the kernel's loop visits.
  int64_t size = 0;
  /// Set if the loop runs along rows. Its members then have `size` elements, or one for each row.
  std::optional<RowShape> rows;
  /// An upper bound on the tensors that it reads.
  size_t side_inputs = 0;
  std::string stop_reason;
  std::optional<Attention> attention;
};

class Fuser {
 public:
  Fuser(const Graph& graph, bool enabled)
      : graph_(graph),
        readers_(graph.readers()),
        is_output_(graph.output_mask()),
        taken_(graph.size()),
        enabled_(enabled) {}

  // Epilogues are free, so producers choose first. They take the nodes in front of their side inputs only after the
  // rows have chosen, or a residual add would tear a layer norm apart.
  std::vector<Group> run() {
    std::vector<Region> regions;
    // Any softmax that is left belongs to an attention.
    for (const Attention& attention : find_attentions(graph_)) {
      Region& region = regions.emplace_back(seed(attention.product));
      for (const NodeId member : attention.members) add(region, member);
      region.attention = attention;
    }
    for (Region& region : regions) grow_forward(region);
    // The last goes first, so that in a running sum each adds its own term. The first would take all, and keep them
    // all alive.
    for (NodeId id = graph_.size() - 1; id >= 0; --id) {
      const Node& node = graph_[id];
      if (taken_[id] || node.is<Input, Constant, Concat, Reduce>() || is_view(node) || is_elementwise(graph_, node))
        continue;
      grow_forward(regions.emplace_back(seed(id)));
    }
    const size_t producer_count = regions.size();
    for (NodeId id = 0; id < graph_.size(); ++id) {
      if (taken_[id] || !graph_[id].is<Reduce>()) continue;
      grow_forward(regions.emplace_back(seed(id)));
      grow_backward(regions.back());
    }
    for (size_t index = 0; index < producer_count; ++index) grow_backward(regions[index]);
    for (NodeId id = graph_.size() - 1; id >= 0; --id) {
      if (taken_[id] || !is_elementwise(graph_, graph_[id])) continue;
      Region& region = regions.emplace_back(seed(id));
      grow_forward(region);
      grow_backward(region);
    }

    std::vector<Group> groups;
    groups.reserve(regions.size());
    for (Region& region : regions) {
      groups.push_back({region.anchor,
                        {region.members.begin(), region.members.end()},
                        std::move(region.stop_reason),
                        std::move(region.attention)});
    }
    std::ranges::sort(groups, {}, &Group::result);
    return groups;
  }

 private:
  Region seed(NodeId id) {
    const Node& node = graph_[id];
    Region region;
    region.anchor = is_elementwise(graph_, node) ? kNoNode : id;
    region.size = node.type.size();
    if (node.is<Reduce>()) {
      region.rows = row_shape(graph_, id);
      region.size = graph_[node.operands[0]].type.size();
    }
    add(region, id);
    return region;
  }

  void add(Region& region, NodeId id) {
    region.members.insert(id);
    region.side_inputs += new_side_inputs(region, id);
    taken_[id] = true;
  }

  size_t new_side_inputs(const Region& region, NodeId id) const {
    return std::ranges::count_if(graph_[id].operands, [&](NodeId operand) {
      const Node& node = graph_[operand];
      return !region.members.contains(operand) && !is_literal(node);
    });
  }

  /// Whether `reader` may take `operand` from a register.
  bool reads_in_step(const Region& region, NodeId reader, NodeId operand) const {
    const Node& node = graph_[reader];
    if (node.is<Reduce>()) return true;
    if (reader == region.anchor || node.is<MatMul>() || (node.is<Gather>() && node.operands[0] == operand))
      return false;
    const TensorType& type = graph_[operand].type;
    if (type.size() == node.type.size()) return true;
    if (!region.rows || node.type.size() != region.size) return false;
    // One value for each row: it must be broadcast along the very axis that was reduced.
    const auto [outer, length, inner] = *region.rows;
    const View along_rows = View::dense({outer, 1, inner}).broadcast({outer, length, inner});
    return View::dense(type.shape).broadcast(node.type.shape).partition({region.size}) ==
           along_rows.partition({region.size});
  }

  /// Why `id` cannot be computed inside `region`'s loop, or nothing if it can.
  std::optional<std::string> obstacle(const Region& region, NodeId id) const {
    const Node& node = graph_[id];
    const auto because = [&](std::string_view reason) {
      return fmt::format("{} '{}' {}", name_of(node.op), node.name, reason);
    };
    if (node.is<Concat>() || (is_view(node) && !node.is<Reshape>())) return because("only moves data");
    if (node.is<Reduce>() && region.rows) {
      if (row_shape(graph_, id) != *region.rows) return because("reduces other rows");
      const auto reduces = [&](NodeId member) { return graph_[member].is<Reduce>(); };
      if (std::ranges::count_if(region.members, reduces) == kMaxReductions) return because("is one pass too many");
    } else if (!node.is<Reshape>() && !is_elementwise(graph_, node)) {
      return because("is not element-wise");
    }
    const int64_t size = node.type.size();
    if (size != region.size && !(region.rows && size * region.rows->length == region.size))
      return because("widens the shape");
    for (const NodeId operand : node.operands) {
      if (region.members.contains(operand) && !reads_in_step(region, id, operand))
        return because("reads other elements");
    }
    if (taken_[id]) return because("is fused into another kernel");
    if (region.side_inputs + new_side_inputs(region, id) > kMaxSideInputs)
      return because("would read too many tensors");
    return std::nullopt;
  }

  /// Adds readers in graph order until one cannot join, then goes back to the last point where one value escaped.
  void grow_forward(Region& region) {
    const NodeId first = *region.members.rbegin();
    if (!enabled_) {
      if (!readers_[first].empty()) region.stop_reason = "fusion is off";
      return;
    }
    std::set<NodeId> frontier;
    std::map<NodeId, size_t> readers_outside;
    NodeId result = first;
    size_t result_side_inputs = 0;
    size_t lookahead = 0;
    bool is_quantized = false;
    for (NodeId id = first;; add(region, id)) {
      const Node& node = graph_[id];
      for (const NodeId operand : std::set(node.operands.begin(), node.operands.end())) {
        const auto open = readers_outside.find(operand);
        if (open != readers_outside.end() && --open->second == 0) readers_outside.erase(open);
      }
      // A trailing reshape is an alias, and is better left to the readers. So is the way back from 8 bits to floats:
      // those take four times the memory, and `validate` could not count their error in steps.
      is_quantized |= quantizes(graph_, node);
      if (readers_outside.empty() && !node.is<Reshape>() && !(is_quantized && is_float(node.type.data_type))) {
        result = id;
        result_side_inputs = region.side_inputs;
        lookahead = 0;
      }
      readers_outside[id] = readers_[id].size();
      frontier.insert(readers_[id].begin(), readers_[id].end());

      std::optional<std::string> reason;
      if (is_output_[id]) {
        reason = frontier.empty() ? "" : fmt::format("'{}' is an output of the graph", node.name);
      } else if (++lookahead > kMaxLookahead) {
        reason = "their paths do not meet again soon enough";
      } else {
        id = frontier.extract(frontier.begin()).value();
        reason = obstacle(region, id);
      }
      if (!reason) continue;
      if (is_quantized && is_float(node.type.data_type)) reason = "the nodes behind it go back from 8 bits to floats";
      const size_t reader_count = readers_[result].size();
      region.stop_reason =
          reader_count > 1 ? fmt::format("its result has {} readers, and {}", reader_count, *reason) : *reason;
      break;
    }
    while (*region.members.rbegin() != result) taken_[region.members.extract(*region.members.rbegin()).value()] = false;
    region.side_inputs = result_side_inputs;
  }

  /// Adds the producers of side inputs that nothing else reads.
  void grow_backward(Region& region) {
    if (!enabled_) return;
    std::set<NodeId> candidates;
    const auto consider_operands = [&](NodeId id) {
      candidates.insert(graph_[id].operands.begin(), graph_[id].operands.end());
    };
    for (const NodeId member : region.members) consider_operands(member);
    while (!candidates.empty()) {
      const NodeId id = candidates.extract(*candidates.rbegin()).value();
      const bool private_to_region = !is_output_[id] && std::ranges::all_of(readers_[id], [&](NodeId reader) {
        return region.members.contains(reader) && reads_in_step(region, reader, id);
      });
      if (taken_[id] || !private_to_region || obstacle(region, id)) continue;
      add(region, id);
      --region.side_inputs;  // It was one itself.
      consider_operands(id);
    }
  }

  const Graph& graph_;
  std::vector<std::vector<NodeId>> readers_;
  std::vector<bool> is_output_;
  std::vector<bool> taken_;
  bool enabled_;
};

/// Throws for a value past `kMaxElements`, unless it lies within an attention, whose loop never counts that far.
void check_stored_sizes(const Graph& graph, const std::vector<Group>& groups) {
  std::vector<bool> is_scores(graph.size());
  for (const Group& group : groups) {
    if (!group.attention) continue;
    for (const NodeId member : group.attention->members) is_scores[member] = member != group.attention->product;
  }
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (is_scores[id] || graph[id].type.size() <= kMaxElements) continue;
    with_context(fmt::format("'{}'", graph[id].name), [&] { return element_count(graph[id].type.shape); });
  }
}

}  // namespace

RowShape row_shape(const Graph& graph, NodeId reduction) {
  const Node& node = graph[reduction];
  return node.as<Reduce>()->rows_of(graph[node.operands[0]].type.shape);
}

bool quantizes(const Graph& graph, const Node& node) {
  return node.is<Cast>() && is_8_bit_integer(node.type.data_type) && is_float(graph[node.operands[0]].type.data_type);
}

bool is_literal(const Node& node) {
  return node.is<Constant>() && node.type.size() == 1;
}

std::vector<Group> fuse(const Graph& graph, bool enabled) {
  std::vector<Group> groups = Fuser(graph, enabled).run();
  check_stored_sizes(graph, groups);
  return groups;
}

}  // namespace fusecl::ir
