// 8-bit depthwise convolutions by dot products of four lines: see window_words.cl.
#pragma once

#include "kernels/lowering.h"

namespace fusecl::kernels {

/// Whether the anchor of `job`, which is channelwise, can stack its lines into words.
bool stacks_lines(const Target& target, const Job& job);

/// Adds a step that packs its weights, and returns them as words [stacks, taps in a line, channels].
ir::Access stacked_weights(Lowering& lowering, const Job& job);

/// Defines what window_words.cl lists.
void define_stacks(KernelBuilder& builder, const Job& job, const ir::Access& weights);

}  // namespace fusecl::kernels
