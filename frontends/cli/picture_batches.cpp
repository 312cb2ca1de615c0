#include "frontends/cli/picture_batches.h"

#include <algorithm>
#include <bit>

#include "frontends/pictures.h"
#include "graph/api/batch.h"
#include "utils/memory.h"
#include "utils/picture.h"

namespace fusecl::cli {
namespace {

constexpr size_t kCompilationsKept = 4;

/// Enough pixels to fill the device. It is a power of two, so that folders of other sizes share the driver's cache.
size_t default_batch(const DeviceInfo& device, int64_t pixels, size_t count) {
  constexpr int64_t kMost = 64;
  const int64_t filling = (int64_t{1} << (device.is_gpu ? 21 : 17)) / std::max<int64_t>(pixels, 1);
  return std::min(std::bit_floor(static_cast<size_t>(std::clamp<int64_t>(filling, 1, kMost))), std::bit_ceil(count));
}

/// One item's share of the `outputs` of a model whose file fixes its batch at `items`.
std::vector<Port> shared_out(std::vector<Port> outputs, int64_t items) {
  for (auto& [name, type] : outputs) {
    if (type.rank() == 0 || type.shape.front() % items != 0) {
      fail("the output '{}' {} does not start with the batch, so it cannot be shared out among {} pictures", name,
           to_string(type.shape), items);
    }
    type.shape.front() /= items;
  }
  return outputs;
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
  const PictureAxes axes = picture_axes(item_.shape);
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
  size_ = default_batch(device_.info(), item_.shape[axes.height] * item_.shape[axes.width], count);
  try {
    if (size_ > 1) compilation_for(item_.shape);
  } catch (const UnsupportedError&) {
    size_ = 1;  // That many may be past a limit or the device's memory. Any other cause will show again.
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

PictureBatches::Compilation PictureBatches::compile_for(const Shape& shape) const {
  const auto items = static_cast<int64_t>(size_);
  const bool has_fixed_batch = items > 1 && workload_.port.type.shape.front() > 1;
  Shape asked = shape;
  if (has_fixed_batch) asked.front() = items;
  const Graph graph = workload_.model.graph({.shapes = {{workload_.port.name, asked}}});
  // Given the batch itself, a model with an open one might let each picture change the others' results.
  std::vector<Port> outputs = has_fixed_batch ? shared_out(graph.outputs(), items) : graph.outputs();
  return {shape, compile(has_fixed_batch ? graph : with_batch(graph, items), device_, options_), std::move(outputs)};
}

PictureBatches::Compilation& PictureBatches::compilation_for(const Shape& shape) {
  const auto known = std::ranges::find(compilations_, shape, &Compilation::shape);
  if (known != compilations_.end()) {
    compilations_.splice(compilations_.begin(), compilations_, known);
  } else {
    if (compilations_.size() == kCompilationsKept) compilations_.pop_back();
    compilations_.push_front(compile_for(shape));
  }
  return compilations_.front();
}

std::vector<std::vector<Tensor>> PictureBatches::run(const std::vector<Tensor>& inputs) {
  auto& [shape, session, ports] = compilation_for(inputs.front().shape());
  // The places behind the last picture keep what they held, and their results are dropped.
  Tensor view = session.input(0);
  std::byte* next = view.bytes().data();
  for (const Tensor& input : inputs) next = copy_bytes(input.bytes(), next);
  session.run_in_place();

  std::vector<std::vector<Tensor>> outputs(inputs.size());
  for (size_t item = 0; item < inputs.size(); ++item) {
    for (size_t index = 0; index < ports.size(); ++index) {
      const size_t bytes = ports[index].type.byte_size();
      Tensor& part = outputs[item].emplace_back(ports[index].type);
      copy_bytes(session.output(index).bytes().subspan(item * bytes, bytes), part.bytes().data());
    }
  }
  return outputs;
}

}  // namespace fusecl::cli
