#include "framework/operators/matrix.h"

#include <algorithm>

#include "framework/operators/operator_state.h"
#include "utils/fail.h"
#include "utils/math.h"
#include "utils/shape.h"

namespace fusecl::operators {
namespace {

constexpr int64_t kMaxBlockSize = 1024;

/// An axis with the fewest modes that say what `modes` do.
ir::Axis axis_of(int64_t extent, std::initializer_list<ir::Mode> modes) {
  ir::Axis axis{extent};
  for (const ir::Mode& mode : modes) {
    if (mode.size == 1) continue;
    if (!axis.modes.empty() && axis.modes.back().stride == mode.size * mode.stride) {
      axis.modes.back() = {axis.modes.back().size * mode.size, mode.stride};
    } else {
      axis.modes.push_back(mode);
    }
  }
  if (axis.modes.empty()) axis.modes.push_back({1, 1});
  return axis;
}

void check_range(std::string_view name, int64_t value, int64_t lowest, int64_t highest) {
  if (value < lowest || value > highest) fail("{} must be from {} to {}, not {}", name, lowest, highest, value);
}

void check_members(const Matrix& matrix) {
  for (const auto& [name, value] :
       {std::pair{"batch", matrix.batch}, {"rows", matrix.rows}, {"columns", matrix.columns}}) {
    check_range(name, value, 1, kMaxElements);
  }
  for (const auto& [name, value] : {std::pair{"row_stride", matrix.row_stride},
                                    {"batch_stride", matrix.batch_stride},
                                    {"plane_rows", matrix.plane_rows},
                                    {"plane_stride", matrix.plane_stride}}) {
    check_range(name, value, 0, kMaxElements);
    if (matrix.blocks && value != 0) fail("a reshaped matrix has no {}", name);
  }
  check_range("offset", matrix.offset, 0, kMaxElements);
  element_count(shape_of(matrix));
  if (!matrix.blocks) return;
  const Blocks& blocks = *matrix.blocks;
  const bool is_lhs = blocks.side == Side::lhs;
  check_range(is_lhs ? "M0" : "K0", blocks.rows, 1, kMaxBlockSize);
  check_range(is_lhs ? "K0" : "N0", blocks.columns, 1, kMaxBlockSize);
  check_range(is_lhs ? "V0" : "H0", blocks.per_row, 1, kMaxBlockSize);
  check_range("row_alignment", blocks.row_alignment, 1, kMaxBlockSize * kMaxBlockSize);
}

/// `stride`, or `dense` for 0. Nothing may overlap what comes before it, which reaches `span` elements.
int64_t stride_of(std::string_view name, int64_t stride, int64_t dense, int64_t span) {
  if (stride != 0 && stride < span) fail("{} must be at least {}, not {}", name, span, stride);
  if (dense > kMaxElements) fail<UnsupportedError>("it spans more than {} elements", kMaxElements);
  return stride == 0 ? dense : stride;
}

ir::PortLayout strided_layout(const Matrix& matrix) {
  const int64_t plane_rows = matrix.plane_rows == 0 ? matrix.rows : matrix.plane_rows;
  if (matrix.rows % plane_rows != 0) fail("{} rows are no whole number of planes of {}", matrix.rows, plane_rows);
  const int64_t planes = matrix.rows / plane_rows;
  int64_t span = matrix.columns;
  const int64_t row = stride_of("row_stride", matrix.row_stride, span, span);
  span += (plane_rows - 1) * row;
  const int64_t plane = stride_of("plane_stride", matrix.plane_stride, plane_rows * row, span);
  span += (planes - 1) * plane;
  const int64_t item = stride_of("batch_stride", matrix.batch_stride, planes * plane, span);
  span += (matrix.batch - 1) * item;
  return {{.data_type = matrix.data_type, .size = span},
          {{axis_of(matrix.batch, {{matrix.batch, item}}), axis_of(matrix.rows, {{planes, plane}, {plane_rows, row}}),
            axis_of(matrix.columns, {{matrix.columns, 1}})}}};
}

ir::PortLayout blocked_layout(const Matrix& matrix, const Blocks& blocks) {
  const Shape stored = matrix.reshaped_shape();
  const int64_t size = element_count(stored);
  const int64_t block = blocks.rows * blocks.columns;
  const int64_t line = blocks.transpose ? blocks.rows : blocks.columns;
  const int64_t line_stride = blocks.interleave ? line * blocks.per_row : line;
  const ir::Mode down{blocks.rows, blocks.transpose ? 1 : line_stride};
  const ir::Mode across{blocks.columns, blocks.transpose ? line_stride : 1};

  const auto depth = [&](int64_t extent, ir::Mode in_block) {
    return axis_of(extent, {{ceil_div(extent, in_block.size), block * blocks.per_row}, in_block});
  };
  const auto breadth = [&](int64_t extent, ir::Mode in_block) {
    ir::Axis axis = axis_of(extent, {{blocks.per_row, blocks.interleave ? line : block}, in_block});
    // Never merged with the others, since it is the row of an image.
    if (stored[1] > 1) axis.modes.insert(axis.modes.begin(), {stored[1], stored[2]});
    return axis;
  };
  const bool is_lhs = blocks.side == Side::lhs;
  return {{.data_type = matrix.data_type, .size = size, .is_blocked = true},
          {{axis_of(matrix.batch, {{matrix.batch, stored[1] * stored[2]}}),
            is_lhs ? breadth(matrix.rows, down) : depth(matrix.rows, down),
            is_lhs ? depth(matrix.columns, across) : breadth(matrix.columns, across)}}};
}

Plan plan_reshape(const DeviceInfo& device, const Matrix& source, const Blocks& blocks) {
  if (size_of(source.data_type) > 4)
    fail<UnsupportedError>("source: {} has more than 4 bytes", fusecl::to_string(source.data_type));
  OperatorGraph graph;
  const Value plain = graph.input("source", plain_layout_of(source, "source", shape_of(source)));
  ir::PortLayout target = layout_of(source.reshaped(blocks), "target");
  target.view = target.view.with_whole_blocks();
  const Shape whole = target.view.shape();
  graph.output("target", pad(plain, {{0, 0, 0}, {0, whole[1] - source.rows, whole[2] - source.columns}}), target);
  return graph.plan({device, device.kernel_class});
}

}  // namespace

Blocks Blocks::interleave_4x4() {
  return {.side = Side::lhs, .rows = 4, .columns = 1};
}

Blocks Blocks::transpose_1xw(DataType data_type) {
  return {.side = Side::rhs, .rows = 1, .columns = 16 / static_cast<int64_t>(size_of(data_type))};
}

Matrix Matrix::reshaped(const Blocks& layout) const {
  return {.data_type = data_type, .batch = batch, .rows = rows, .columns = columns, .blocks = layout};
}

size_t Matrix::byte_size() const {
  return layout_of(*this, "the matrix").storage.byte_size();
}

Shape Matrix::reshaped_shape() const {
  if (!blocks) fail("the matrix is not reshaped");
  check_members(*this);
  const int64_t down = ceil_div(rows, blocks->rows);
  const int64_t across = ceil_div(columns, blocks->columns);
  const bool is_lhs = blocks->side == Side::lhs;
  const int64_t length = (is_lhs ? across : down) * blocks->per_row * blocks->rows * blocks->columns;
  return {batch, ceil_div(is_lhs ? down : across, blocks->per_row), round_up(length, blocks->row_alignment)};
}

Shape shape_of(const Matrix& matrix) {
  return {matrix.batch, matrix.rows, matrix.columns};
}

std::string to_string(const Matrix& matrix) {
  return fusecl::to_string(TensorType{matrix.data_type, shape_of(matrix)});
}

ir::PortLayout layout_of(const Matrix& matrix, std::string_view name) {
  return with_context(name, [&] {
    check_members(matrix);
    ir::PortLayout layout = matrix.blocks ? blocked_layout(matrix, *matrix.blocks) : strided_layout(matrix);
    layout.view.offset = matrix.offset;
    layout.storage.size += matrix.offset;
    if (layout.storage.size > kMaxElements) fail<UnsupportedError>("it spans more than {} elements", kMaxElements);
    return layout;
  });
}

ir::PortLayout plain_layout_of(const Matrix& matrix, std::string_view name, const Shape& shape) {
  if (matrix.blocks) fail("{}: it must not be reshaped", name);
  ir::PortLayout layout = layout_of(matrix, name);
  if (broadcast_shapes(shape_of(matrix), shape) != shape) {
    fail("{}: {} does not broadcast to the result {} without widening it", name, to_string(matrix),
         fusecl::to_string(shape));
  }
  layout.view = layout.view.broadcast(shape);
  return layout;
}

Status Reshape::validate(const Device& device, const Matrix& source, const Blocks& blocks) {
  return status_of([&] { plan_reshape(device.info(), source, blocks); });
}

Reshape Reshape::configure(const Device& device, const Matrix& source, const Blocks& blocks) {
  return Reshape(std::make_unique<State>(plan_reshape(device.info(), source, blocks), device));
}

Event Reshape::run(const Queue& queue, const Buffer& source, const Buffer& target, const std::vector<Event>& after) {
  return state().run(queue, {source, target}, after);
}

}  // namespace fusecl::operators
