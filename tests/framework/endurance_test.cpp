// Many runs, many sessions and many threads.
#include <malloc.h>

#include <filesystem>
#include <latch>
#include <thread>

#include "tests/support/checks.h"
#include "tests/support/device_check.h"

namespace fusecl {
namespace {

/// A product, a window and a reduction, on `size` x `size` pixels.
TestGraph small_cnn(int64_t size) {
  TestGraph graph;
  const Value x = relu(conv2d(graph.in({1, size, size, 8}), graph.weights({8, 3, 3, 8})));
  graph.out(softmax(flatten(average_pool(x, {.window = {2, 2}}))));
  return graph;
}

/// What the process holds, the driver's part included.
struct Holdings {
  Holdings() {
    const auto count = [](const char* folder) {
      return std::distance(std::filesystem::directory_iterator(folder), {});
    };
    files = count("/proc/self/fd");
    threads = count("/proc/self/task");
    const struct mallinfo2 heap = mallinfo2();
    bytes = static_cast<int64_t>(heap.uordblks + heap.hblkhd);
  }

  int64_t files;
  int64_t threads;
  int64_t bytes;
};

/// Losing the smallest allocation in each of the `rounds` would fail this.
void expect_flat(int rounds, const std::function<void()>& round) {
  for (int warming = 0; warming < 50; ++warming) round();
  const Holdings before;
  for (int index = 0; index < rounds; ++index) round();
  const Holdings after;
  EXPECT_LT(after.bytes - before.bytes, 24 << 10);
  EXPECT_LE(after.files, before.files);
  EXPECT_LE(after.threads, before.threads);
}

TEST(Endurance, AHundredThousandRunsLeaveMemoryFlat) {
  const TestGraph graph = small_cnn(5);
  const std::vector<Tensor> inputs = graph.draw_inputs();
  Session session = compile(graph, test_device());
  const Tensor first = session.run(inputs)[0];
  expect_flat(100'000, [&] { ASSERT_TRUE(same_bits(session.run(inputs)[0], first)); });
}

TEST(Endurance, AThousandSessionsAndOperatorsLeaveMemoryFlat) {
  const TestGraph graph = small_cnn(5);
  const std::vector<Tensor> inputs = graph.draw_inputs();
  expect_flat(1'000, [&] { compile(graph, test_device()).run(inputs); });
  expect_flat(1'000, [&] {
    const Queue queue(test_device());
    const Buffer output(test_device(), graph.outputs()[0].type.byte_size());
    operators::Network::configure(test_device(), graph).run(queue, {queue.upload(inputs[0])}, {output}).wait();
  });
}

TEST(Endurance, AGraphEndsAtItsLimitOfNodes) {
  const Value x = Graph().input("x", {});
  for (int node = 1; node < 2'000'000; ++node) abs(x);
  EXPECT_THROW(abs(x), UnsupportedError);
}

TEST(Endurance, EightThreadsCompileAndRunAtOnceAndGetTheSameBits) {
  // Large enough for every core to take a part. Each half of the threads shares a graph, and all share the device.
  const std::array graphs{small_cnn(64), small_cnn(65)};
  std::array<Tensor, 8> results;
  std::latch start(results.size());
  std::vector<std::jthread> threads;
  for (size_t index = 0; index < results.size(); ++index) {
    threads.emplace_back([&, index] {
      const std::vector<Tensor> inputs = graphs[index % 2].draw_inputs();
      start.arrive_and_wait();
      Session session =
          compile(graphs[index % 2], test_device(), {.precision = index % 2 == 0 ? Precision::f32 : Precision::f16});
      results[index] = session.run(inputs)[0];
      for (int run = 0; run < 100; ++run) ASSERT_TRUE(same_bits(session.run(inputs)[0], results[index]));
    });
  }
  threads.clear();
  for (size_t index = 2; index < results.size(); ++index) EXPECT_TRUE(same_bits(results[index], results[index % 2]));
}

}  // namespace
}  // namespace fusecl
