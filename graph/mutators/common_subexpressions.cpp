#include <algorithm>
#include <concepts>
#include <unordered_map>

#include "graph/mutators/mutators.h"
#include "graph/mutators/rewrite.h"

namespace fusecl::ir {
namespace {

/// Larger constants are equal only if they share their memory.
constexpr size_t kMostBytesCompared = 1024;

/// Equal nodes have equal hashes, and few others share one.
size_t hash_of(const Node& node) {
  size_t hash = std::hash<std::string_view>()(name_of(node.op));
  const auto mix = [&](const auto& numbers) {
    for (const auto number : numbers) hash = hash * 1'000'003 + static_cast<size_t>(number);
  };
  mix(node.operands);
  mix(node.type.shape);
  if (const auto* slice = node.as<Slice>()) mix(slice->begin);
  if (const auto* constant = node.as<Constant>()) {
    const std::span<const std::byte> bytes = constant->tensor.bytes();
    if (bytes.size() > kMostBytesCompared) return hash ^ std::hash<const void*>()(bytes.data());
    hash ^= std::hash<std::string_view>()({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  }
  return hash;
}

bool same_elements(const Constant& a, const Constant& b) {
  const std::span<const std::byte> bytes = a.tensor.bytes();
  return bytes.data() == b.tensor.bytes().data() ||
         (bytes.size() <= kMostBytesCompared && std::ranges::equal(bytes, b.tensor.bytes()));
}

bool are_equal(const Node& a, const Node& b) {
  const auto equals_b = [&]<class T>(const T& op) {
    if constexpr (std::is_same_v<T, Constant>) return b.is<T>() && same_elements(op, *b.as<T>());
    if constexpr (std::equality_comparable<T>) return b.is<T>() && op == *b.as<T>();
    return false;
  };
  return a.operands == b.operands && a.type == b.type && std::visit(equals_b, a.op);
}

}  // namespace

Graph merge_common_subexpressions(const Graph& graph) {
  std::unordered_multimap<size_t, NodeId> seen(graph.size());
  return rewrite(graph, [&](Rewriter& result, const Node& node) -> Replacement {
    const size_t hash = hash_of(node);
    const auto [first, end] = seen.equal_range(hash);
    const auto equal =
        std::find_if(first, end, [&](const auto& entry) { return are_equal(result[entry.second], node); });
    return (equal != end ? equal : seen.emplace(hash, result.keep()))->second;
  });
}

}  // namespace fusecl::ir
