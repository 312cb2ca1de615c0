#include "frontends/python/compilations.h"

#include <algorithm>

#include "frontends/ports.h"
#include "utils/fail.h"

namespace fusecl::python {

ModelSession::ModelSession(Model model, Device device, CompileOptions options, int64_t capacity)
    : model_(std::move(model)),
      ports_(model_.inputs()),
      device_(std::move(device)),
      options_(std::move(options)),
      capacity_(capacity) {
  if (capacity < 1) fail("max_compilations must be at least 1, not {}", capacity);
}

Graph ModelSession::graph_for(const std::vector<Tensor>& inputs) const {
  GraphOptions options;
  for (size_t index = 0; index < inputs.size(); ++index) {
    options.shapes[ports_[index].name] = inputs[index].shape();
    options.values[ports_[index].name] = inputs[index];
  }
  return model_.graph(options);
}

std::vector<Tensor> ModelSession::taken_by(const std::vector<Port>& taken, const std::vector<Tensor>& inputs) const {
  if (taken.size() == inputs.size()) return inputs;
  std::vector<Tensor> selected;
  for (size_t index = 0; index < inputs.size(); ++index) {
    if (has_port(taken, ports_[index].name)) selected.push_back(inputs[index]);
  }
  return selected;
}

bool ModelSession::Compilation::serves(const std::vector<Tensor>& inputs) const {
  return std::ranges::equal(shapes, inputs, {}, {}, &Tensor::shape) &&
         std::ranges::all_of(values, [&](const auto& value) {
           return std::ranges::equal(value.second.bytes(), inputs[value.first].bytes());
         });
}

std::shared_ptr<SharedSession> ModelSession::find(const std::vector<Tensor>& inputs) {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find_if(compilations_, [&](const Compilation& kept) { return kept.serves(inputs); });
  if (found == compilations_.end()) return nullptr;
  compilations_.splice(compilations_.begin(), compilations_, found);
  return found->session;
}

std::shared_ptr<SharedSession> ModelSession::session_for(const std::vector<Tensor>& inputs) {
  if (auto session = find(inputs)) return session;
  const std::scoped_lock compiling(compiling_);
  // Another thread may have compiled for these very shapes while this one waited.
  if (auto session = find(inputs)) return session;

  const Graph graph = graph_for(inputs);
  Compilation compilation{{}, {}, std::make_shared<SharedSession>(compile(graph, device_, options_))};
  for (size_t index = 0; index < inputs.size(); ++index) {
    compilation.shapes.push_back(inputs[index].shape());
    if (!has_port(graph.inputs(), ports_[index].name)) compilation.values[index] = inputs[index].clone();
  }
  const std::scoped_lock lock(mutex_);
  if (std::ssize(compilations_) == capacity_) compilations_.pop_back();
  return compilations_.emplace_front(std::move(compilation)).session;
}

std::vector<std::shared_ptr<SharedSession>> ModelSession::kept() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::shared_ptr<SharedSession>> sessions(compilations_.size());
  std::ranges::transform(compilations_, sessions.begin(), &Compilation::session);
  return sessions;
}

}  // namespace fusecl::python
