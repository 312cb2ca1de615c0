#include "frontends/cli/picture_batches.h"

#include <algorithm>
#include <bit>

#include "frontends/pictures.h"
#include "graph/ir.h"
#include "utils/memory.h"
#include "utils/picture.h"

namespace fusecl::cli {
namespace {

constexpr size_t kSessionsKept = 4;

/// Enough pixels to fill the device. It is a power of two, so that folders of other sizes share the driver's cache.
size_t default_batch(const DeviceInfo& device, int64_t pixels, size_t count) {
  constexpr int64_t kMost = 64;
  const int64_t filling = (int64_t{1} << (device.is_gpu ? 21 : 17)) / std::max<int64_t>(pixels, 1);
  return std::min(std::bit_floor(static_cast<size_t>(std::clamp<int64_t>(filling, 1, kMost))), std::bit_ceil(count));
}

/// Among how many elements `node` mixes or reorders, where its result may be as large as its operand all the same.
int64_t reach_of(const ir::Graph& graph, const ir::Node& node) {
  if (node.operands.empty()) return 1;
  const Shape& shape = graph[node.operands[0]].type.shape;
  if (const auto* softmax = node.as<ir::Softmax>()) return shape[softmax->axis];
  if (const auto* sum = node.as<ir::RunningSum>()) return shape[sum->axis];
  if (const auto* gather = node.as<ir::Gather>()) return shape[gather->axis];
  if (node.is<ir::TopK, ir::MatMul>()) return shape.back();
  const auto* slice = node.as<ir::Slice>();
  const bool slides = node.is<ir::Conv, ir::Pool, ir::Resample>();
  int64_t reach = 1;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (slice != nullptr ? slice->step[axis] < 0 : slides && axis > 0) reach *= shape[axis];
  }
  return reach;
}

struct Extent {
  int64_t size = 0;
  int64_t reach = 0;
};

/// Those of the nodes that depend on the input.
std::vector<Extent> computed_extents(const Graph& graph) {
  const ir::Graph& nodes = *graph.ir();
  std::vector<Extent> extents;
  for (ir::NodeId id = 0; id < nodes.size(); ++id) {
    if (!nodes.is_static(id)) extents.push_back({nodes[id].type.size(), reach_of(nodes, nodes[id])});
  }
  return extents;
}

/// Whether every tensor grows with the batch, and no node's reach does. Anything else joins the items, as a dynamic
/// quantization's range or a softmax along the batch does, or belongs to a copy of the model for one item, which gains
/// nothing.
bool is_batched_throughout(const Graph& graph, const Graph& with_twice_the_items) {
  return std::ranges::equal(computed_extents(graph), computed_extents(with_twice_the_items),
                            [](Extent a, Extent b) { return b.size == 2 * a.size && b.reach == a.reach; });
}

/// One of the `items` equal parts of `tensor`, along its first axis.
Tensor part_of(const Tensor& tensor, size_t item, size_t items) {
  if (items == 1) return tensor.clone();
  TensorType type = tensor.type();
  type.shape.front() /= static_cast<int64_t>(items);
  Tensor part(type);
  copy_bytes(tensor.bytes().subspan(item * type.byte_size(), type.byte_size()), part.bytes().data());
  return part;
}

}  // namespace

PictureBatches::PictureBatches(FolderWorkload workload, Device device, CompileOptions options, size_t count)
    : workload_(std::move(workload)),
      device_(std::move(device)),
      options_(std::move(options)),
      item_(workload_.port.type) {
  const GraphOptions& given = workload_.options;
  const bool has_shape = given.shapes.contains(workload_.port.name);
  if (has_shape) item_.shape = given.shapes.at(workload_.port.name);
  axes_ = picture_axes(item_.shape);
  std::optional<int64_t> batch = given.batch;
  if (item_.rank() == 3) {
    if (batch > 1) fail("--batch would change the rows or the channels of the model's input");
    batch = 1;
  } else {
    if (item_.shape.front() > 1 || (has_shape && !batch)) batch = std::max<int64_t>(item_.shape.front(), 1);
    item_.shape.front() = 1;
  }
  prepare(black_picture({4, 4}));  // Bad options get one message, not one for each file.

  size_ = batch.value_or(1);
  if (batch || takes_any_size()) return;
  const size_t wanted = default_batch(device_.info(), item_.shape[axes_.height] * item_.shape[axes_.width], count);
  try {
    if (wanted > 1 && is_batched_throughout(batched_graph(item_.shape, wanted), graph_for(item_.shape, 2 * wanted)))
      size_ = wanted;
  } catch (const Error&) {
    // The model takes one picture at a time. Whatever else is wrong with it shows when it is compiled.
  }
}

bool PictureBatches::takes_any_size() const {
  return std::ranges::count(item_.shape, kOpenDimension) > 0;
}

Tensor PictureBatches::prepare(const Tensor& picture) const {
  TensorType type = item_;
  type.shape = shape_for_picture(item_.shape, picture);
  return picture_to_input(picture, type, workload_.picture_options);
}

Graph PictureBatches::graph_for(Shape shape, size_t items) const {
  if (items > 1) shape.front() = static_cast<int64_t>(items);
  return workload_.model.graph({.shapes = {{workload_.port.name, shape}}});
}

Graph PictureBatches::batched_graph(const Shape& shape, size_t items) const {
  Graph graph = graph_for(shape, items);
  if (items == 1) return graph;
  const bool has_fixed_batch = workload_.port.type.shape.front() > 1;
  const std::vector<Port> outputs = graph.outputs();
  const std::vector<Port> alone = has_fixed_batch ? outputs : graph_for(shape, 1).outputs();
  for (size_t index = 0; index < outputs.size(); ++index) {
    const Shape& together = outputs[index].type.shape;
    const Shape& single = alone.at(index).type.shape;
    const int64_t rows = single.empty() ? 1 : single.front();
    if (together.empty() ||
        (has_fixed_batch ? rows % items != 0 : std::cmp_not_equal(together.front(), rows * items))) {
      fail("the output '{}' {} does not start with the batch, so it cannot be shared out among {} pictures",
           outputs[index].name, to_string(together), items);
    }
  }
  return graph;
}

Session& PictureBatches::session_for(const Shape& shape) {
  const auto known = std::ranges::find(sessions_, shape, &decltype(sessions_)::value_type::first);
  if (known != sessions_.end()) {
    sessions_.splice(sessions_.begin(), sessions_, known);
  } else {
    if (sessions_.size() == kSessionsKept) sessions_.pop_back();
    sessions_.emplace_front(shape, compile(batched_graph(shape, size_), device_, options_));
  }
  return sessions_.front().second;
}

std::vector<std::vector<Tensor>> PictureBatches::run(const std::vector<Tensor>& inputs) {
  Session& session = session_for(inputs.front().shape());
  // The places behind the last picture keep what they held, and their results are dropped.
  Tensor view = session.input(0);
  std::byte* next = view.bytes().data();
  for (const Tensor& input : inputs) next = copy_bytes(input.bytes(), next);
  session.run_in_place();

  std::vector<std::vector<Tensor>> outputs(inputs.size());
  for (size_t item = 0; item < inputs.size(); ++item) {
    for (size_t index = 0; index < session.outputs().size(); ++index)
      outputs[item].push_back(part_of(session.output(index), item, size_));
  }
  return outputs;
}

}  // namespace fusecl::cli
