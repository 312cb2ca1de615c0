#include <fusecl/softmax.h>

#include <cmath>

#include "framework/operators/operator_state.h"
#include "graph/mutators/expand_softmax.h"
#include "utils/fail.h"
#include "utils/shape.h"

namespace fusecl::operators {
namespace {

enum class Stage : uint8_t { all, maximum, exponentials, normalization };

ir::PortLayout dense(DataType type, const Shape& shape) {
  return {{.data_type = type, .size = element_count(shape)}, ir::View::dense(shape)};
}

Plan plan_softmax(const Device& device, const SoftmaxDescription& description, Stage stage) {
  if (!is_float(description.data_type)) fail("softmax takes f32 or f16, not {}", to_string(description.data_type));
  if (element_count(description.shape) == 0) fail("the shape {} has no elements", fusecl::to_string(description.shape));
  if (!std::isfinite(description.beta)) fail("beta must be finite");
  const int axis = resolve_axis(description.axis, description.shape);
  Shape reduced = description.shape;
  reduced[axis] = 1;
  const ir::PortLayout whole = dense(description.data_type, description.shape);
  const ir::PortLayout for_each_row = dense(DataType::f32, reduced);

  OperatorGraph graph;
  const Value first = graph.input(stage == Stage::normalization ? "terms" : "logits", whole);
  const std::shared_ptr<ir::Graph> nodes = first.graph().ir();
  const ir::SoftmaxStages stages{
      {axis, description.beta, description.log},
      [&](ir::Op op, std::vector<ir::NodeId> operands) { return nodes->add(std::move(op), std::move(operands)); }};
  const auto output = [&](const char* name, ir::NodeId id, const ir::PortLayout& layout) {
    graph.output(name, {nodes, id}, layout);
  };
  switch (stage) {
    case Stage::all:
      output("dst", nodes->add(stages.softmax, {first.id()}), whole);
      break;
    case Stage::maximum:
      output("maxima", stages.peak(first.id()), for_each_row);
      break;
    case Stage::exponentials: {
      const auto [terms, sums] = stages.exponentiate(first.id(), graph.input("maxima", for_each_row).id());
      output("terms", terms, whole);
      output("sums", sums, for_each_row);
      break;
    }
    case Stage::normalization:
      output("dst", stages.normalize({first.id(), graph.input("sums", for_each_row).id()}), whole);
      break;
  }
  return graph.plan(make_target(device, {.kernels = description.kernels}));
}

}  // namespace

Status Softmax::validate(const Device& device, const SoftmaxDescription& description) {
  return status_of([&] { plan_softmax(device, description, Stage::all); });
}

Softmax Softmax::configure(const Device& device, const SoftmaxDescription& description) {
  return Softmax(std::make_unique<State>(plan_softmax(device, description, Stage::all), device));
}

Event Softmax::run(const Queue& queue, const Buffer& logits, const Buffer& dst, const std::vector<Event>& after) {
  return state().run(queue, {logits, dst}, after);
}

Status SoftmaxMaximum::validate(const Device& device, const SoftmaxDescription& description) {
  return status_of([&] { plan_softmax(device, description, Stage::maximum); });
}

SoftmaxMaximum SoftmaxMaximum::configure(const Device& device, const SoftmaxDescription& description) {
  return SoftmaxMaximum(std::make_unique<State>(plan_softmax(device, description, Stage::maximum), device));
}

Event SoftmaxMaximum::run(const Queue& queue, const Buffer& logits, const Buffer& maxima,
                          const std::vector<Event>& after) {
  return state().run(queue, {logits, maxima}, after);
}

Status SoftmaxExponentials::validate(const Device& device, const SoftmaxDescription& description) {
  return status_of([&] { plan_softmax(device, description, Stage::exponentials); });
}

SoftmaxExponentials SoftmaxExponentials::configure(const Device& device, const SoftmaxDescription& description) {
  return SoftmaxExponentials(std::make_unique<State>(plan_softmax(device, description, Stage::exponentials), device));
}

Event SoftmaxExponentials::run(const Queue& queue, const Buffer& logits, const Buffer& maxima, const Buffer& terms,
                               const Buffer& sums, const std::vector<Event>& after) {
  return state().run(queue, {logits, maxima, terms, sums}, after);
}

Status SoftmaxNormalization::validate(const Device& device, const SoftmaxDescription& description) {
  return status_of([&] { plan_softmax(device, description, Stage::normalization); });
}

SoftmaxNormalization SoftmaxNormalization::configure(const Device& device, const SoftmaxDescription& description) {
  return SoftmaxNormalization(std::make_unique<State>(plan_softmax(device, description, Stage::normalization), device));
}

Event SoftmaxNormalization::run(const Queue& queue, const Buffer& terms, const Buffer& sums, const Buffer& dst,
                                const std::vector<Event>& after) {
  return state().run(queue, {terms, sums, dst}, after);
}

}  // namespace fusecl::operators
