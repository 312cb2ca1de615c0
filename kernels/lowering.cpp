#include "kernels/lowering.h"

#include <algorithm>
#include <cmath>

#include "kernels/gemm/gemm.h"
#include "kernels/generators.h"
#include "kernels/patches/generator.h"
#include "kernels/window.h"
#include "kernels/window_words.h"
#include "utils/data_type.h"
#include "utils/fail.h"
#include "utils/weights.h"

namespace fusecl::kernels {
namespace {

/// Whether rounding to half keeps `weights` to about half's precision, relative to the largest.
bool fits_half(const Tensor& weights) {
  constexpr float kSmallestNormalHalf = 0x1p-14F;
  float largest = 0;
  for (const float weight : weights.data<float>()) largest = std::max(largest, std::abs(weight));
  return largest <= kLargestHalf && largest >= 16 * kSmallestNormalHalf;
}

/// Depthwise weights [outputs, window..., 1] as [taps, outputs], with the outputs side by side. A pool has none.
ir::Access window_weights(Lowering& lowering, const Job& job) {
  if (job.anchor().is<ir::Pool>()) return {};
  if (stacks_lines(lowering.target(), job)) return stacked_weights(lowering, job);
  const TensorType& type = job.operand_type(1);
  ir::Access weights = job.operand(1);
  weights.view = weights.view.reshaped({type.shape[0], type.size() / type.shape[0]}).value().transposed({1, 0});
  if (weights.view.is_dense() || !lowering.storage(weights).is_constant()) return weights;
  return lowering.add_packing(weights, ir::View::dense(weights.view.shape()), type.size(),
                              lowering.storage(weights).data_type);
}

}  // namespace

ir::Access Lowering::add_packing(const ir::Access& source, const ir::View& target, int64_t size, DataType type,
                                 int shift) {
  ir::Graph graph;
  const ir::NodeId input = graph.add(ir::Input{{register_type(storage(source).data_type), source.view.shape()}});
  if (shift != 0) {
    graph.add(ir::Elementwise{ir::ScalarOp::add},
              {input, graph.add(ir::Constant{Tensor::filled({DataType::i32}, shift)})});
  }
  return add_auxiliary(graph, source, target, size, type);
}

ir::Access Lowering::add_sums(const ir::Access& source) {
  ir::Graph graph;
  const ir::NodeId input = graph.add(ir::Input{{DataType::i32, source.view.shape()}});
  const TensorType& type =
      graph[graph.add(ir::Reduce{ir::Reduce::Kind::sum, graph[input].type.rank() - 2, 2}, {input})].type;
  return add_auxiliary(graph, source, ir::View::dense(type.shape), type.size(), type.data_type);
}

ir::Access Lowering::add_storage(DataType type, const Shape& shape, bool is_constant) {
  using enum ir::Storage::Kind;
  return {layout_.add({is_constant ? packed : temporary, type, element_count(shape)}), ir::View::dense(shape)};
}

DataType Lowering::weight_type(const ir::Access& weights) const {
  const ir::Storage& source = storage(weights);
  const bool halves = target_.precision == Precision::f16 && !layout_.tasks[current_task_].keeps_f32 &&
                      source.kind == ir::Storage::Kind::constant && source.data_type == DataType::f32 &&
                      fits_half(aligned(source.tensor));
  return halves ? DataType::f16 : source.data_type;
}

/// `graph` is an input, which stands for `source`, and at most one group behind it.
ir::Access Lowering::add_auxiliary(const ir::Graph& graph, const ir::Access& source, const ir::View& target,
                                   int64_t size, DataType type) {
  const bool is_constant = storage(source).is_constant();
  ir::Task task;
  task.result = graph.size() - 1;
  task.reads[0] = source;
  task.write = {add_storage(type, {size}, is_constant).storage, target};
  for (ir::NodeId id = 1; id < graph.size(); ++id) {
    if (const auto* constant = graph[id].as<ir::Constant>()) {
      task.reads[id] = {
          layout_.add({ir::Storage::Kind::constant, constant->tensor.data_type(), 1, 0, constant->tensor})};
    } else {
      task.group = {graph[id].is<ir::Reduce>() ? id : ir::kNoNode, {id}};
    }
  }
  Kernel kernel = generate({graph, task});
  kernel.kind = "pack";
  add_step(std::move(kernel), is_constant);
  return task.write;
}

Kernel Lowering::generate(const Job& job) {
  if (job.task.group.anchor == ir::kNoNode) return generate_elementwise(builder(), job);
  if (job.task.group.attention) return generate_attention(builder(), job);
  const ir::Node& node = job.anchor();
  if (node.is<ir::Reduce>()) return generate_rows(builder(), job);
  if (node.is<ir::Gather>()) return generate_gather(builder(), job);
  if (node.is<ir::Resample>()) return generate_resample(builder(), job);
  if (node.is<ir::RunningSum>()) return generate_running_sum(builder(), job);
  if (node.is<ir::TopK>()) return generate_top_k(builder(), job);
  if (is_channelwise(job)) return generate_window(builder(), job, window_weights(*this, job));
  if (node.is<ir::Conv, ir::MatMul>()) return generate_gemm(*this, job);
  fail<UnsupportedError>("'{}': there is no kernel for {}", node.name, ir::name_of(node.op));
}

std::vector<Step> Lowering::run(const ir::Graph& graph, bool fusion) && {
  const auto patched = fusion ? choose_patches(graph, layout_, *this) : std::map<size_t, Patches>{};
  std::vector<bool> is_inner(layout_.tasks.size());
  for (const auto& [task, patches] : patched) {
    is_inner[patches.product_task] = true;
    layout_.tasks[task].keeps_f32 |= layout_.tasks[patches.product_task].keeps_f32;  // It packs the product's weights.
  }

  for (current_task_ = 0; current_task_ < layout_.tasks.size(); ++current_task_) {
    const Job job{graph, layout_.tasks[current_task_]};
    if (const auto found = patched.find(current_task_); found != patched.end()) {
      const Patches& patches = found->second;
      const Job product{graph, layout_.tasks[patches.product_task]};
      Kernel kernel = generate_patches(*this, product, job, window_weights(*this, job), patches);
      steps_.push_back({.kernel = std::move(kernel), .task = current_task_, .inner_task = patches.product_task});
    } else if (!is_inner[current_task_]) {
      Kernel kernel = generate(job);
      steps_.push_back({std::move(kernel), current_task_});
    }
  }
  return std::move(steps_);
}

}  // namespace fusecl::kernels
