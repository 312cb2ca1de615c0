#include <fmt/format.h>

#include <algorithm>
#include <concepts>
#include <unordered_map>

#include "graph/mutators/mutators.h"
#include "graph/mutators/rewrite.h"

namespace fusecl::ir {
namespace {

/// Larger constants are equal only if they share their memory.
constexpr size_t kMostBytesCompared = 1024;

/// Equal nodes have equal keys, and few others share one. For a constant it settles the elements.
std::string key_of(const Node& node) {
  std::string key = fmt::format("{} {} {}", name_of(node.op), to_string(node.type), fmt::join(node.operands, " "));
  if (const auto* slice = node.as<Slice>()) return key + to_string(slice->begin);
  if (const auto* constant = node.as<Constant>()) {
    const std::span<const std::byte> bytes = constant->tensor.bytes();
    if (bytes.size() > kMostBytesCompared) return key + fmt::format("{}", fmt::ptr(bytes.data()));
    key.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  }
  return key;
}

bool same_attributes(const Node& a, const Node& b) {
  const auto equals_b = [&]<class T>(const T& op) {
    if constexpr (std::equality_comparable<T>) {
      return b.is<T>() && op == *b.as<T>();
    } else {
      return std::is_same_v<T, Constant>;
    }
  };
  return a.type == b.type && std::visit(equals_b, a.op);
}

}  // namespace

Graph merge_common_subexpressions(const Graph& graph) {
  std::unordered_map<std::string, std::vector<NodeId>> seen;
  return rewrite(graph, [&](Rewriter& result, const Node& node) -> Replacement {
    std::vector<NodeId>& alike = seen[key_of(node)];
    const auto equal = std::ranges::find_if(alike, [&](NodeId id) { return same_attributes(result[id], node); });
    return equal != alike.end() ? *equal : alike.emplace_back(result.keep());
  });
}

}  // namespace fusecl::ir
