// What the operators refuse, and running on an application's own OpenCL objects.
#include "framework/opencl.h"
// The bindings come first, since they set the OpenCL version.
#include <fusecl/opencl.h>
#include <gmock/gmock.h>

#include "framework/plan.h"
#include "tests/support/placed_matrix.h"

namespace fusecl::operators {
namespace {

using enum DataType;
using testing::HasSubstr;
using testing::ThrowsMessage;

const GemmDescription kPlain{.lhs = {f32, 2, 17, 13}, .rhs = {f32, 1, 13, 21}, .dst = {f32, 2, 17, 21}};

TEST(OperatorApi, ValidateSaysWhyNot) {
  using Spoiled = GemmDescription&;
  const auto as_8_bit = [](Spoiled gemm) { gemm.lhs.data_type = gemm.rhs.data_type = gemm.dst.data_type = u8; };
  const Blocks left{Side::lhs, 4, 8};
  const std::vector<std::pair<std::string, std::function<void(Spoiled)>>> faults{
      {"lhs: rows must be from 1", [](Spoiled gemm) { gemm.lhs.rows = 0; }},
      {"lhs: row_stride must be at least 13", [](Spoiled gemm) { gemm.lhs.row_stride = 12; }},
      {"dst: batch_stride must be at least 357", [](Spoiled gemm) { gemm.dst.batch_stride = 21; }},
      {"dst: 17 rows are no whole number of planes", [](Spoiled gemm) { gemm.dst.plane_rows = 5; }},
      {"lhs: it spans more than", [](Spoiled gemm) { gemm.lhs.row_stride = kMaxElements; }},
      {"rhs: f32[1, 12, 21] does not fit", [](Spoiled gemm) { gemm.rhs.rows = 12; }},
      {"dst: f32[1, 17, 21] has not the product's shape", [](Spoiled gemm) { gemm.dst.batch = 1; }},
      {"rhs: mixed types", [](Spoiled gemm) { gemm.rhs.data_type = f16; }},
      {"bias: mixed types",
       [](Spoiled gemm) {
         gemm.bias = Matrix{f16, 1, 1, 21};
       }},
      {"bias: f32[1, 17, 1] is neither",
       [](Spoiled gemm) {
         gemm.bias = Matrix{f32, 1, 17, 1};
       }},
      {"post-op 1: f32[3, 1, 1] does not broadcast",
       [](Spoiled gemm) {
         gemm.post_ops = {Activation{}, Binary{.operand = {f32, 3}}};
       }},
      {"post-op 0: mixed types", [](Spoiled gemm) { gemm.post_ops = {Binary{.operand = {f16}}}; }},
      {"is no range",
       [](Spoiled gemm) {
         gemm.activation = {Activation::Kind::lower_upper_bounded_relu, 1, 2};
       }},
      {"past the limit", [](Spoiled gemm) { gemm.post_ops.assign(100, Binary{}); }},
      {"a reshaped lhs needs a reshaped rhs", [&](Spoiled gemm) { gemm.lhs.blocks = left; }},
      {"rhs: it is reshaped as a left operand", [&](Spoiled gemm) { gemm.rhs.blocks = left; }},
      {"K0 is 8 in lhs and 4 in rhs",
       [&](Spoiled gemm) {
         gemm.lhs.blocks = left;
         gemm.rhs.blocks = Blocks{};
       }},
      {"rhs: N0 must be from 1", [](Spoiled gemm) { gemm.rhs.blocks = Blocks{.columns = 0}; }},
      {"rhs_in_image: rhs must be reshaped", [](Spoiled gemm) { gemm.rhs_in_image = true; }},
      {"K0 and N0 must be 4, 8 or 16",
       [](Spoiled gemm) {
         gemm.rhs_in_image = true;
         gemm.rhs.blocks = Blocks{.columns = 3};
       }},
      {"accumulate_in_f16: the operands must be f16", [](Spoiled gemm) { gemm.accumulate_in_f16 = true; }},
      {"dst: it must be i32", as_8_bit},
      {"there are 0 factors for 21 columns",
       [&](Spoiled gemm) {
         as_8_bit(gemm);
         gemm.requantization.emplace();
       }},
      {"the shift 31",
       [&](Spoiled gemm) {
         as_8_bit(gemm);
         gemm.requantization = Requantization{{{1, 31}}};
       }},
  };
  EXPECT_TRUE(Gemm::validate(test_device(), kPlain));
  for (const auto& [reason, spoil] : faults) {
    GemmDescription gemm = kPlain;
    spoil(gemm);
    EXPECT_THAT(Gemm::validate(test_device(), gemm).reason, HasSubstr(reason));
    EXPECT_THROW(Gemm::configure(test_device(), gemm), Error);
  }
  EXPECT_THAT(Softmax::validate(test_device(), {.data_type = u8, .shape = {3}}).reason, HasSubstr("f32 or f16"));
  EXPECT_THAT(Softmax::validate(test_device(), {.shape = {3}, .axis = 1}).reason, HasSubstr("axis"));
  EXPECT_TRUE(Reshape::validate(test_device(), {i64}, {}).is_unsupported);
}

TEST(OperatorApi, RunChecksItsBuffers) {
  Gemm gemm = Gemm::configure(test_device(), kPlain);
  const Buffer large(test_device(), 1 << 16);
  const auto refusal = [&](const GemmBuffers& buffers, const std::string& reason) {
    EXPECT_THAT([&] { gemm.run(test_queue(), buffers); }, ThrowsMessage<InvalidError>(HasSubstr(reason)));
  };
  refusal({.lhs = large, .dst = large}, "rhs: no buffer");
  refusal({.lhs = large, .rhs = large, .dst = large.at((1 << 16) - 16)}, "dst: it needs 2856 bytes");
  refusal({.lhs = large.at(4), .rhs = large, .dst = large}, "lhs: the buffer's offset 4");
  refusal({large, large, large, large}, "bias: the operator was configured without one");
  refusal({large, large, {}, large, {large}}, "the post-ops take 0 buffers");
  refusal({.lhs = Buffer(Device::best(), 1 << 16), .rhs = large, .dst = large}, "another OpenCL context");
  EXPECT_THROW(gemm.set_image(test_queue(), large), InvalidError);
  EXPECT_THROW(opencl::buffer(nullptr), InvalidError);
}

TEST(OperatorApi, RunOnTheApplicationsContextQueueAndBuffers) {
  const cl::Device id(opencl::handle(test_device()), true);
  const cl::Context context(id);
  const cl::CommandQueue queue(context, id,
                               id.getInfo<CL_DEVICE_QUEUE_PROPERTIES>() & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  const Device device = opencl::device(context(), id());
  EXPECT_EQ(opencl::context_of(device), context());

  // Two kernels, with scratch memory between them. The input and the output lie in one buffer.
  TestGraph graph;
  const Value x = graph.in({4, 4});
  graph.out(matmul(matmul(x, x), x));
  Network network = Network::configure(device, graph, {.kernels = KernelClass::mobile});
  const cl::Buffer memory(context, CL_MEM_READ_WRITE, 48 * sizeof(float));
  cl::UserEvent gate(context);
  const std::vector<cl::Event> gates{gate};
  cl::Event filled;
  queue.enqueueFillBuffer(memory, 2.0F, 0, 48 * sizeof(float), &gates, &filled);
  const Event done = network.run(opencl::queue(queue()), {opencl::buffer(memory(), 16)}, {opencl::buffer(memory(), 96)},
                                 {opencl::event(filled())});
  EXPECT_FALSE(done.is_done());
  gate.setStatus(CL_COMPLETE);
  done.wait();
  EXPECT_TRUE(done.is_done());

  std::vector<float> got(48);
  queue.enqueueReadBuffer(memory, CL_TRUE, 0, got.size() * sizeof(float), got.data());
  std::vector<float> want(48, 2);
  std::fill_n(&want[24], 16, 128);
  EXPECT_EQ(got, want);
}

TEST(OperatorApi, SixteenBytesAlignEveryType) {
  TestGraph graph;
  graph.out(graph.in({64}, i64) + 1);
  Network network = Network::configure(test_device(), graph, {.kernels = KernelClass::mobile});
  const Buffer memory(test_device(), 2048);
  test_queue().write(memory.at(16), Tensor::filled({i64, {64}}, 6));
  network.run(test_queue(), {memory.at(16)}, {memory.at(1040)});
  const Tensor sums = test_queue().read(memory.at(1040), {i64, {64}});
  EXPECT_THAT(sums.data<int64_t>(), testing::Each(7));

  if (!test_device().info().shares_host_memory) return;
  alignas(16) std::array<int64_t, 65> host{};
  const cl::Buffer shifted(cl::Context(opencl::context_of(test_device()), true), CL_MEM_USE_HOST_PTR, size_t{512},
                           &host[1]);
  EXPECT_THAT([&] { network.run(test_queue(), {opencl::buffer(shifted())}, {memory}); },
              ThrowsMessage<InvalidError>(HasSubstr("in0: the buffer's host memory")));
}

TEST(OperatorApi, ANetworkRefusesOverlapsAndForeignEvents) {
  TestGraph graph;
  graph.out(graph.in({256}) + 1);
  Network network = Network::configure(test_device(), graph);
  EXPECT_EQ(network.inputs().at(0).name, "in0");
  EXPECT_EQ(network.outputs().at(0).type.byte_size(), 1024);

  const Buffer whole(test_device(), 4096);
  const cl_buffer_region region{1024, 2048};
  const cl::Buffer part =
      cl::Buffer(opencl::handle(whole), true).createSubBuffer(0, CL_BUFFER_CREATE_TYPE_REGION, &region);
  const auto refusal = [&](const Buffer& input, const std::vector<Event>& after, const std::string& reason) {
    EXPECT_THAT([&] { network.run(test_queue(), {input}, {whole.at(2048)}, after); },
                ThrowsMessage<InvalidError>(HasSubstr(reason)));
  };
  refusal(whole.at(1040), {}, "out0: its buffer overlaps that of in0");
  refusal(opencl::buffer(part(), 16), {}, "out0: its buffer overlaps that of in0");
  // On Intel's runtime an event does not keep its context alive, and NVIDIA's waits for it before it frees that.
  const cl::Context other(cl::Device(opencl::handle(test_device()), true));
  cl::UserEvent foreign(other);
  foreign.setStatus(CL_COMPLETE);
  refusal(whole, {opencl::event(foreign())}, "an event belongs to another OpenCL context");
  network.run(test_queue(), {opencl::buffer(part())}, {whole.at(2048)}).wait();
}

TEST(OperatorApi, AModelsRunsTakeTurnsAcrossQueues) {
  const FrameFormat format{50, 40};
  const Graph graph = with_frame_input(load_model(FUSECL_SOURCE_DIR "/examples/demo/fashion.tflite").graph(), format);
  Network network = Network::configure(test_device(), graph);
  const TensorType& scores = network.outputs().at(0).type;
  const std::array queues{test_queue(), Queue(test_device())};
  std::vector<Buffer> frames;
  std::vector<Buffer> results;
  std::vector<Tensor> alone;
  for (uint32_t seed = 0; seed < 8; ++seed) {
    frames.push_back(queues[0].upload(random_tensor({u8, format.shape()}, seed)));
    network.run(queues[0], {frames.back()}, {results.emplace_back(test_device(), scores.byte_size())});
    alone.push_back(queues[0].read(results.back(), scores));
    queues[0].write(results.back(), Tensor(scores));
  }
  EXPECT_FALSE(compare(alone[0], alone[1], 0).passed);
  for (size_t run = 0; run < frames.size(); ++run) network.run(queues[run % 2], {frames[run]}, {results[run]});
  for (size_t run = 0; run < frames.size(); ++run)
    EXPECT_TRUE(compare(queues[run % 2].read(results[run], scores), alone[run], 0).passed);
}

TEST(OperatorApi, MobileWeightsLieInImagesWhereTheyFit) {
  TestGraph graph;
  graph.out(fully_connected(graph.in({9, 30}), graph.weights({20, 30})));
  kernels::Target target = test_target(KernelClass::mobile);
  const auto uses_image = [&] { return make_plan(*graph.ir(), target, true).image_bytes() > 0; };
  EXPECT_EQ(uses_image(), target.device.has_images);
  target.device.max_image_width = 8;
  EXPECT_FALSE(uses_image());
}

}  // namespace
}  // namespace fusecl::operators
