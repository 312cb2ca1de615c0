#include <fusecl/ops.h>

#include "graph/api/append.h"

namespace fusecl {

Value top_k(const Value& x, int64_t count) {
  return append(ir::TopK{count}, {x});
}

Value non_max_suppression(const Value& scores, const Value& boxes, const SuppressionOptions& options) {
  return compose("non_max_suppression", {scores, boxes}, [&] {
    return append(ir::TopK{options.count, options.lowest_score, options.max_overlap}, {scores, boxes});
  });
}

}  // namespace fusecl
