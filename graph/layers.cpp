#include "graph/layers.h"

#include <algorithm>

#include "utils/fail.h"
#include "utils/text.h"

namespace fusecl::ir {
namespace {

constexpr std::string_view kJoint = " + ";

/// Undoes `join_names`.
std::set<std::string> parts_of(const std::string& joined) {
  const std::string name = printable(joined);
  std::set<std::string> parts;
  for (size_t start = 0; start <= name.size();) {
    const size_t end = std::min(name.find(kJoint, start), name.size());
    parts.insert(name.substr(start, end - start));
    start = end + kJoint.size();
  }
  return parts;
}

}  // namespace

std::string join_names(const std::string& host, const std::string& folded) {
  const std::string suffix = std::string(kJoint) + folded;
  return host == folded || host.ends_with(suffix) ? host : host + suffix;
}

std::set<NodeId> find_layers(const Graph& graph, const Graph& written, const std::vector<std::string>& names) {
  if (names.empty()) return {};
  std::set<std::string> known;
  for (NodeId id = 0; id < written.size(); ++id) known.merge(parts_of(written[id].name));
  std::set<std::string> wanted;
  for (const std::string& name : names) {
    std::set<std::string> parts = parts_of(name);
    if (!std::ranges::includes(known, parts)) fail("the graph has no layer named '{}'", printable(name));
    wanted.merge(parts);
  }
  std::set<NodeId> nodes;
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (std::ranges::any_of(parts_of(graph[id].name), [&](const std::string& part) { return wanted.contains(part); }))
      nodes.insert(id);
  }
  return nodes;
}

}  // namespace fusecl::ir
