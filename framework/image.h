// Images with the contents of a buffer.
#pragma once

#include "framework/opencl.h"
#include "graph/fusion/layout.h"

namespace fusecl {

/// A new image, with a queued copy of what `buffer` holds from `offset` on.
cl::Image2D copy_to_image(const cl::CommandQueue& queue, const cl::Buffer& buffer, size_t offset,
                          const ir::ImageShape& shape);

/// OpenCL does not promise that an image keeps its buffer alive.
struct ImageView {  // NOLINT(bugprone-exception-escape): the bindings throw only on releasing an invalid handle
  cl::Buffer buffer;
  cl::Image2D image;
};

/// An image that shares that memory, for a device with `cl_khr_image2d_from_buffer`. Nothing if the driver refuses the
/// alignment of the offset or of the rows.
std::optional<ImageView> view_as_image(cl::Buffer buffer, size_t offset, const ir::ImageShape& shape);

}  // namespace fusecl
