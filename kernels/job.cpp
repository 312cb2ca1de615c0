#include "kernels/job.h"

namespace fusecl::kernels {

std::vector<Read> Job::reads() const {
  if (task.group.members.empty()) return {{.access = task.reads.at(task.result)}};
  std::vector<Read> all;
  for (const ir::NodeId member : task.group.members) {
    const ir::Node& node = graph[member];
    for (size_t index = 0; index < node.operands.size(); ++index) {
      const auto outside = task.reads.find(node.operands[index]);
      if (outside == task.reads.end()) continue;
      Read& read = all.emplace_back(Read{member, index, outside->second, node.is<ir::Gather>() && index == 0});
      if (node.is<ir::Elementwise>()) read.access.view = read.access.view.broadcast(node.type.shape);
    }
  }
  return all;
}

}  // namespace fusecl::kernels
