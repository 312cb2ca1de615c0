// The steps of `simplify`. Each gives a graph with the same inputs and outputs, in time linear in the graph's size.
#pragma once

#include "graph/ir.h"

namespace fusecl::ir {

/// Turns empty tensors, and what is computed from nothing but them, into constants, and drops them from `Concat`.
Graph remove_empty_tensors(const Graph& graph);

/// Where a product, a gather or a max pool reads a dequantized value, makes it read the 8-bit values, and scales its
/// result. A product of two such values is computed in integers.
Graph keep_operands_8_bit(const Graph& graph);

/// Has element-wise nodes read a constant from before its broadcast, which folding would store at its full size.
Graph keep_constants_narrow(const Graph& graph);

/// Evaluates what depends on constants alone. Views of large weights stay: packing reads through them for free.
Graph fold_constants(const Graph& graph);

/// Drops nodes that change nothing, and merges chains of reshapes, of transposes and of slices.
Graph remove_identities(const Graph& graph);

/// Turns nodes into cheaper kinds: a transpose that moves no element into a reshape, a pool over the whole picture
/// into a reduction, a gather of evenly spaced indices into a slice, and a small constant power into products.
Graph reduce_strength(const Graph& graph);

/// Merges equal constants, and nodes that do the same to the same operands.
Graph merge_common_subexpressions(const Graph& graph);

/// Folds a spatial `Pad` into the convolution or pool that reads it, where the window's own padding is equal.
Graph fold_padding(const Graph& graph);

/// Folds constant scales and shifts for each channel, such as batch norm, into a product's weights and one bias.
Graph fold_channel_scales(const Graph& graph);

/// Turns (a * s) x (b * t), with constant numbers s and t and a computed `b`, into (a x b) * (s * t).
Graph move_scales_behind_products(const Graph& graph);

/// Where a 1 x 1 convolution of f32 reads a concatenation in which some channels were spread from a single pixel, as
/// pooled context is, multiplies those once and adds the product to that of the others.
Graph hoist_uniform_channels(const Graph& graph);

/// Moves transposes towards the outputs, where they meet their inverses and cancel.
Graph sink_transposes(const Graph& graph);

/// Merges projections of one input, such as attention's Q, K and V, into one product with slices behind it.
Graph merge_sibling_products(const Graph& graph);

}  // namespace fusecl::ir
