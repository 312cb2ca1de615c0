#include "graph/mutators/simplify.h"

#include "graph/mutators/mutators.h"
#include "graph/mutators/rewrite.h"

namespace fusecl::ir {

Graph canonicalize(const Graph& graph) {
  return rewrite(fold_constants(keep_constants_narrow(keep_operands_8_bit(remove_empty_tensors(graph)))));
}

Graph simplify(const Graph& graph) {
  Graph result = canonicalize(graph);
  // A mutator may leave new constant sub-expressions, and the later ones look for plain constants.
  for (const auto mutator :
       {remove_identities, merge_common_subexpressions, sink_transposes, reduce_strength, remove_identities,
        fold_constants, merge_common_subexpressions, fold_padding, move_scales_behind_products, fold_channel_scales,
        hoist_uniform_channels, merge_sibling_products, fold_constants, remove_identities}) {
    result = mutator(result);
  }
  return rewrite(result);
}

}  // namespace fusecl::ir
