// The generator for a product and the window behind it in one kernel.
#pragma once

#include "kernels/patches/choice.h"

namespace fusecl::kernels {

/// `weights` are those of `add_window_loop`.
Kernel generate_patches(Lowering& lowering, const Job& product, const Job& window, const ir::Access& weights,
                        const Patches& patches);

}  // namespace fusecl::kernels
