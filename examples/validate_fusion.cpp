// Proves a fused graph against the unfused one and the host reference, then plants a fault and sees it named.
#include <fusecl/fusecl.h>

#include <iostream>

using namespace fusecl;

namespace {

/// An inverted residual block, as in MobileNetV2 and EfficientNet.
Graph make_block() {
  Graph graph;
  uint32_t seed = 0;
  const auto weights = [&](const Shape& shape) {
    return graph.constant(random_tensor({DataType::f32, shape}, ++seed));
  };

  const Value input = graph.input("features", {1, 14, 14, 16});
  graph.set_layer_name("expand");
  Value x = silu(conv2d(input, weights({64, 1, 1, 16}), weights({64})));
  graph.set_layer_name("depthwise");
  x = relu6(depthwise_conv2d(x, weights({1, 3, 3, 64}), weights({64}), {.padding = Padding::same}));
  graph.set_layer_name("project");
  graph.output("result", input + conv2d(x, weights({16, 1, 1, 64}), weights({16})));
  return graph;
}

void spoil_last_element_of_first_group(size_t group, Tensor& result) {
  if (group == 0) result.set(result.size() - 1, result.at(result.size() - 1) + 1);
}

}  // namespace

int main() try {
  const Graph graph = make_block();
  const Device device = Device::best();

  const ValidationReport sound = validate(graph, device);
  std::cout << to_string(sound) << '\n';

  const ValidationReport faulty = validate(graph, device, {}, {.on_group = spoil_last_element_of_first_group});
  std::cout << "With a planted fault:\n" << to_string(faulty);
  return sound.passed() && faulty.first_mismatch() == 0 ? 0 : 1;
} catch (const Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
