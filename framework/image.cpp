#include "framework/image.h"

namespace fusecl {
namespace {

/// Every device with images has these three.
cl::ImageFormat format_of(const ir::ImageShape& shape) {
  if (shape.data_type == DataType::i32) return {CL_RGBA, CL_SIGNED_INT32};
  return shape.data_type == DataType::f16 ? cl::ImageFormat(CL_RGBA, CL_HALF_FLOAT)
                                          : cl::ImageFormat(CL_RGBA, CL_FLOAT);
}

}  // namespace

cl::Image2D copy_to_image(const cl::CommandQueue& queue, const cl::Buffer& buffer, size_t offset,
                          const ir::ImageShape& shape) {
  const auto width = static_cast<size_t>(shape.width);
  const auto height = static_cast<size_t>(shape.height);
  cl::Image2D image(queue.getInfo<CL_QUEUE_CONTEXT>(), CL_MEM_READ_ONLY, format_of(shape), width, height);
  queue.enqueueCopyBufferToImage(buffer, image, offset, {0, 0, 0}, {width, height, 1});
  return image;
}

std::optional<ImageView> view_as_image(cl::Buffer buffer, size_t offset, const ir::ImageShape& shape) {
  cl_image_desc description{};
  description.image_type = CL_MEM_OBJECT_IMAGE2D;
  description.image_width = shape.width;
  description.image_height = shape.height;
  description.image_row_pitch = shape.row_elements() * size_of(shape.data_type);
  if (offset != 0) {
    const cl_buffer_region region{offset, description.image_row_pitch * description.image_height};
    buffer = cl::Buffer(clCreateSubBuffer(buffer(), 0, CL_BUFFER_CREATE_TYPE_REGION, &region, nullptr));
    if (buffer() == nullptr) return std::nullopt;
  }
  description.buffer = buffer();
  const cl::ImageFormat format = format_of(shape);
  cl_mem image =
      clCreateImage(buffer.getInfo<CL_MEM_CONTEXT>()(), CL_MEM_READ_ONLY, &format, &description, nullptr, nullptr);
  return image == nullptr ? std::nullopt : std::optional(ImageView{buffer, cl::Image2D(image)});
}

}  // namespace fusecl
