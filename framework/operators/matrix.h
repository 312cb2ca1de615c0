// The public description of matrices in a buffer, as a view.
#pragma once

#include <fusecl/gemm.h>

#include "graph/fusion/layout.h"

namespace fusecl::operators {

/// [batch, rows, columns]
Shape shape_of(const Matrix& matrix);
/// As in "f32[2, 17, 13]".
std::string to_string(const Matrix& matrix);

/// Throws, with `name` in front, if the members of `matrix` do not fit together.
ir::PortLayout layout_of(const Matrix& matrix, std::string_view name);
/// The same for a matrix that must not be reshaped, broadcast to `shape`.
ir::PortLayout plain_layout_of(const Matrix& matrix, std::string_view name, const Shape& shape);

}  // namespace fusecl::operators
