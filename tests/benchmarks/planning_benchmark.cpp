// How the time for the mutators and for planning grows with the size of a graph. Prints Markdown.
#include <fmt/core.h>
#include <fusecl/fusecl.h>

#include "frontends/timing.h"

namespace {

using namespace fusecl;  // NOLINT(google-build-using-namespace)

constexpr int64_t kWidth = 16;

/// Adds about `nodes` nodes behind `x`, which is [kWidth, kWidth].
using Grow = Value (*)(Value x, int nodes);

Value weights_for(const Value& x, int seed) {
  return x.graph().constant(random_tensor({DataType::f32, {kWidth, kWidth}}, seed));
}

/// `count` different values, each one element-wise node and one product behind `x`.
std::vector<Value> branches(const Value& x, int count) {
  std::vector<Value> values(count);
  for (int index = 0; index < count; ++index) values[index] = tanh(matmul(x, weights_for(x, index)));
  return values;
}

Value elementwise_chain(Value x, int nodes) {
  for (int index = 0; index < nodes / 2; ++index) x = tanh(x + index);
  return x;
}

Value layer_chain(Value x, int nodes) {
  for (int index = 0; index < nodes / 2; ++index) x = relu(matmul(x, weights_for(x, index)));
  return x;
}

Value view_chain(Value x, int nodes) {
  for (int index = 0; index < nodes / 4; ++index)
    x = tanh(pad(slice(transpose(x, {1, 0}), 0, 1, kWidth), {{0, 0}, {1, 0}}));
  return x;
}

Value residual_ladder(Value x, int nodes) {
  for (int index = 0; index < nodes / 4; ++index) x = x + softmax(relu(matmul(x, weights_for(x, index))));
  return x;
}

Value attention_ladder(Value x, int nodes) {
  for (int index = 0; index < nodes / 8; ++index) {
    const auto project = [&](int which) { return matmul(x, weights_for(x, 3 * index + which)); };
    x = x + matmul(softmax(matmul(project(0), transpose(project(1), {1, 0}))), project(2));
  }
  return x;
}

Value concatenated_fan(Value x, int nodes) {  // NOLINT(performance-unnecessary-value-param): it is a `Grow`
  return concatenate(branches(x, nodes / 2), 0);
}

Value summed_fan(Value x, int nodes) {
  for (const Value& branch : branches(x, nodes / 3)) x = x + branch;
  return x;
}

Value nested_skips(Value x, int nodes) {
  std::vector<Value> skips(nodes / 3);
  for (int index = 0; index < nodes / 3; ++index) x = skips[index] = matmul(x, weights_for(x, index));
  for (; !skips.empty(); skips.pop_back()) x = matmul(x, weights_for(x, 0)) + skips.back();
  return x;
}

}  // namespace

int main() try {
  const Device device = Device::best();
  fmt::print("| graph | 1,000 nodes, ms | 10,000 nodes, ms | ratio |\n|---|---|---|---|\n");
  for (const auto& [name, grow] : {std::pair<const char*, Grow>{"chain of element-wise nodes", elementwise_chain},
                                   {"chain of products", layer_chain},
                                   {"chain of transposes, slices and pads", view_chain},
                                   {"residual ladder", residual_ladder},
                                   {"ladder of attentions", attention_ladder},
                                   {"fan into a concatenation", concatenated_fan},
                                   {"fan into a sum", summed_fan},
                                   {"nested skip connections", nested_skips}}) {
    std::vector<double> times;
    for (const int nodes : {1000, 10000}) {
      Graph graph;
      graph.output("y", grow(graph.input("x", {kWidth, kWidth}), nodes));
      times.push_back(std::ranges::min(repeat({.runs = 2, .ms = 200}, [&] { inspect(graph, device); })));
    }
    fmt::print("| {} | {:.1f} | {:.0f} | {:.1f} |\n", name, times[0], times[1], times[1] / times[0]);
    std::fflush(stdout);
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
