// Writes a small residual network with the graph API, shows what was fused, and runs it.
#include <fusecl/fusecl.h>

#include <iostream>

using namespace fusecl;

namespace {

Graph make_network() {
  Graph graph;
  // A real application would hand in trained tensors. Arithmetic on constants is folded at compile time.
  uint32_t seed = 0;
  const auto weights = [&](const Shape& shape) {
    return graph.constant(random_tensor({DataType::f32, shape}, ++seed)) * 0.2;
  };

  Value x = graph.input("image", {1, 28, 28, 1});
  x = relu(conv2d(x, weights({8, 3, 3, 1}), weights({8}), {.stride = {2, 2}, .padding = Padding::same}));
  x = x + relu(conv2d(x, weights({8, 3, 3, 8}), weights({8}), {.padding = Padding::same}));
  x = flatten(max_pool(x, {.window = {2, 2}, .stride = {2, 2}}));
  graph.output("scores", softmax(fully_connected(x, weights({10, x.dim(1)}), weights({10}))));
  return graph;
}

}  // namespace

int main() try {
  const Device device = Device::best();
  Session session = compile(make_network(), device);

  std::cout << "kernels on " << device.info().name << ":\n";
  for (const KernelSummary& kernel : session.inspection().kernels) {
    std::cout << "  " << kernel.kind << ':';
    for (const std::string& name : kernel.operators) std::cout << ' ' << name;
    std::cout << '\n';
  }

  const Tensor image = random_tensor(session.inputs().at(0).type, 42);
  const Tensor scores = session.run({image}).at(0);
  std::cout << "scores:";
  for (const float score : scores.data<float>()) std::cout << ' ' << score;
  std::cout << '\n';
} catch (const Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
