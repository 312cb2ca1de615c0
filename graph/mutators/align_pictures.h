// Pictures of few channels, laid out for copies of 16 bytes.
#pragma once

#include "graph/ir.h"

namespace fusecl::ir {

/// Pads the picture of each convolution whose pixels are narrower than 16 bytes, as a photograph's are, so that
/// every line of a window starts at a multiple of 16 bytes and needs no padding of its own. `half_temporaries` is that
/// of the layout pass.
Graph align_pictures(const Graph& source, bool half_temporaries);

}  // namespace fusecl::ir
