// What the generators for attention share.
#pragma once

#include "kernels/expression.h"

namespace fusecl::kernels {

struct AttentionProblem {
  int64_t batches = 1;
  int64_t queries = 1;
  int64_t keys = 1;
  int64_t depth = 1;
  int64_t value_depth = 1;
  /// [batch..., queries, depth], [batch..., keys, depth] and [batch..., keys, value depth].
  ir::Access query_matrix{};
  ir::Access key_matrix{};
  ir::Access value_matrix{};

  double flops() const;
};

/// Adds `score`, on `width` neighbouring queries or keys.
void add_score(KernelBuilder& builder, const Job& job, const AttentionProblem& problem, int width, bool along_queries);

}  // namespace fusecl::kernels
