// What can be checked of the matrix loop without matrix units: its choices, its source and its packing.
#include <gmock/gmock.h>

#include <bit>
#include <cmath>

#include "framework/session_state.h"
#include "graph/api/append.h"
#include "graph/mutators/align_pictures.h"
#include "graph/reference/reference.h"
#include "kernels/gemm/legality.h"
#include "kernels/nvidia/matrix_config.h"
#include "kernels/nvidia/ptx.h"
#include "tests/support/device_check.h"
#include "tests/support/plans.h"

namespace fusecl {
namespace {

using enum DataType;
using kernels::GemmConfig;
using kernels::nvidia::kSm90aMarker;
using testing::HasSubstr;
using testing::Not;

std::string source_of_product(DataType type, const kernels::Target& target) {
  TestGraph graph;
  graph.out(append(ir::MatMul{}, {graph.in({2048, 512}, type), graph.in({512, 512}, type == u8 ? i8 : type)}));
  return make_plan(*graph.ir(), target, true).program.source;
}

TEST(MatrixSource, EachFormatHasItsInstruction) {
  const kernels::Target hopper = described_gpu(MatrixUnits::wgmma);
  EXPECT_THAT(source_of_product(f16, hopper), HasSubstr("k16.f32.f16.f16 "));
  EXPECT_THAT(source_of_product(f32, hopper), HasSubstr("k8.f32.tf32.tf32 "));
  EXPECT_THAT(source_of_product(u8, hopper), HasSubstr("k32.s32.u8.s8 "));
  EXPECT_THAT(source_of_product(f32, hopper), HasSubstr("#define PLANES 2"));
  EXPECT_THAT(source_of_product(f32, described_gpu(MatrixUnits::wgmma, Precision::tf32)),
              HasSubstr("#define PLANES 1"));
  EXPECT_THAT(source_of_product(i8, described_gpu(MatrixUnits::mma_sync)),
              HasSubstr("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 "));
}

TEST(MatrixSource, OnlyWgmmaNeedsThePatchAndTheDesktopClassIsPortable) {
  kernels::Target target = described_gpu(MatrixUnits::wgmma);
  EXPECT_THAT(source_of_product(f16, target), HasSubstr(kSm90aMarker));
  EXPECT_THAT(source_of_product(f16, described_gpu(MatrixUnits::mma_sync)), Not(HasSubstr(kSm90aMarker)));
  target.kernel_class = KernelClass::desktop;
  EXPECT_THAT(source_of_product(f16, target), Not(HasSubstr("__asm__")));
}

TEST(MatrixSource, RowsAreCopiedInTheLargestPartsThatTheirAlignmentAllows) {
  for (const auto& [depth, bytes] : {std::pair{512, 16}, {516, 8}, {514, 4}, {513, 0}}) {
    TestGraph graph;
    graph.out(matmul(graph.in({2048, depth}, f16), graph.weights({depth, 512}, f16)));
    EXPECT_THAT(make_plan(*graph.ir(), described_gpu(MatrixUnits::wgmma), true).program.source,
                HasSubstr("#define LHS_COPY_BYTES " + std::to_string(bytes)));
  }
}

TEST(MatrixSource, AnEightBitPictureIsAlignedWithItsZeroPoint) {
  TestGraph graph;
  const ir::Window window(2, {.size = 3, .stride = 2, .pad_before = 1, .pad_after = 1});
  graph.out(append(ir::Conv{window, 1, {-7, 5}}, {graph.in({1, 9, 11, 3}, i8), graph.weights({4, 3, 3, 3}, i8)}));
  const ir::Graph aligned = ir::align_pictures(*graph.ir(), false);
  EXPECT_GT(aligned.size(), graph.ir()->size());
  const std::vector<Tensor> inputs = graph.draw_inputs();
  EXPECT_TRUE(
      std::ranges::equal(reference::run(aligned, inputs)[0].bytes(), reference::run(*graph.ir(), inputs)[0].bytes()));
}

TEST(MatrixSource, AttentionSharesItsKeysForManyQueriesOfHalvesOnHopper) {
  const auto shares_keys = [](int64_t heads, DataType type, MatrixUnits units) {
    TestGraph graph;
    const auto in = [&] { return graph.in({heads, 200, 64}, type); };
    graph.out(matmul(softmax(matmul(in(), transpose(in(), {0, 2, 1}))), in()));
    return occurrences_in(make_plan(*graph.ir(), described_gpu(units), true).program.source, "MULTIPLY_VALUES") > 0;
  };
  EXPECT_TRUE(shares_keys(96, f16, MatrixUnits::wgmma));
  EXPECT_FALSE(shares_keys(12, f16, MatrixUnits::wgmma));
  EXPECT_FALSE(shares_keys(96, f32, MatrixUnits::wgmma));
  EXPECT_FALSE(shares_keys(96, f16, MatrixUnits::mma_sync));
}

TEST(MatrixSource, ThePatchOpensEveryCommentAndSetsTheTarget) {
  const std::string marker(kSm90aMarker);
  EXPECT_EQ(kernels::nvidia::for_sm_90a(".target sm_90, x\n" + marker + "a;\n// b\n" + marker + "c;"),
            ".target sm_90a, x\na;\n// b\nc;");
  EXPECT_THROW(kernels::nvidia::for_sm_90a(".target sm_89\n" + marker), DeviceError);
  EXPECT_THROW(kernels::nvidia::for_sm_90a(".target sm_90\n"), DeviceError);
}

TEST(MatrixSource, ThePatchTakesAnEntrysPrologueOut) {
  const std::string statement = kernels::nvidia::entry_prologue(described_gpu(MatrixUnits::wgmma), 3);
  const size_t start = statement.find('"') + 1;
  const std::string text = statement.substr(start, statement.find('"', start) - start);
  EXPECT_THAT(text, testing::StartsWith("exit;"));
  EXPECT_EQ(kernels::nvidia::for_sm_90a(".target sm_90\n.entry a()\n{\n}\n.entry b()\n{\n" + text + "\nret;\n}"),
            ".target sm_90a\n.entry a()\n{\n}\n.entry b()\n.minnctapersm 3\n{\n\nret;\n}");
}

TEST(MatrixSource, ADeviceWithoutTheUnitsRefusesTheClass) {
  EXPECT_THROW(make_target(DeviceInfo{}, {.kernels = KernelClass::matrix}), UnsupportedError);
}

TEST(MatrixSource, CandidatesFitAndOnlySmallResultsShareOutTheDepth) {
  const kernels::Target target = described_gpu(MatrixUnits::mma_sync);
  kernels::GemmProblem problem{.m = 49, .n = 512, .runs = 9, .run_length = 512};
  problem.matrix_format = kernels::MatrixFormat::f32;
  problem.lhs_copy_bytes = 16;
  problem.has_constant_rhs = true;
  for (const GemmConfig& config : kernels::gemm_candidates(target, problem))
    EXPECT_LE(config.scratch_bytes(problem), 48U << 10);
  GemmConfig config = kernels::choose_gemm_config(target, problem);
  EXPECT_GT(config.parts, 1);
  EXPECT_TRUE(kernels::is_legal(target, problem, config));
  config.stages = 1;
  EXPECT_FALSE(kernels::is_legal(target, problem, config));
  problem.m = 50000;
  EXPECT_EQ(kernels::choose_gemm_config(target, problem).parts, 1);
}

TEST(MatrixSource, OnlyManyRowsOfAShortDepthKeepAPanel) {
  const auto keeps_panel = [](int64_t rows, int64_t depth) {
    const kernels::GemmProblem problem{.m = rows,
                                       .n = 256,
                                       .run_length = depth,
                                       .matrix_format = kernels::MatrixFormat::f32,
                                       .lhs_copy_bytes = 16,
                                       .has_constant_rhs = true};
    const GemmConfig config = kernels::choose_gemm_config(described_gpu(MatrixUnits::wgmma), problem);
    return config.loop == kernels::GemmLoop::matrix && kernels::nvidia::has_panel(config);
  };
  EXPECT_TRUE(keeps_panel(50000, 96));
  EXPECT_FALSE(keeps_panel(50000, 2048));
  EXPECT_FALSE(keeps_panel(500, 96));
}

/// The packing kernel is portable, so the test device runs it, with the rest of the plan cut off.
Tensor packed_weights(const TestGraph& graph, const GemmConfig& config) {
  kernels::Target target = described_gpu(MatrixUnits::mma_sync);
  target.tuned_gemm = [&](const auto&) { return config; };
  Plan plan = make_plan(*graph.ir(), target, true);
  const ir::StorageId id = std::ranges::find_if(plan.steps[0].kernel.operands, &kernels::Operand::is_written)->storage;
  const Shape shape{plan.layout.storages[id].size};
  plan.launches.clear();
  plan.program = kernels::assemble_program(target, {{&plan.steps[0].kernel, {}}}, plan.memory.buffer_bytes.size());
  const auto session = compile_state(std::move(plan), test_device());
  Tensor words;
  session->with_device(false, [&] { words = session->read({id, ir::View::dense(shape)}, {i32, shape}); });
  return words;
}

TEST(MatrixSource, PackedPartsAddUpToEachWeight) {
  constexpr int64_t kDepth = 40;
  constexpr int64_t kColumns = 36;
  Tensor weights = random_tensor({f32, {kDepth, kColumns}}, 1);
  const std::array specials{1e-45F, -1e-38F, 1e35F, -INFINITY};
  std::ranges::copy(specials, weights.data<float>().begin());
  TestGraph graph;
  graph.out(matmul(graph.in({64, kDepth}), graph.constant(weights)));
  const Tensor packed = packed_weights(graph, {kernels::GemmLoop::matrix, 4, 2, 2, 64, 32, 4, 8, 128, 2});

  // [2 blocks, 2 chunks, 2 planes, 32 lines, 32 words]. Work-item q holds lines 2q, 2q + 1, 2q + 8 and 2q + 9 of 16.
  ASSERT_EQ(packed.size(), 8 * 1024);
  for (int64_t index = 0; index < int64_t{4} * 1024; ++index) {
    const int64_t line = index / 32 % 32;
    const int64_t column = index / 2048 * 32 + line / 16 * 16 + line % 8 / 2 * 4 + line / 8 % 2 * 2 + line % 2;
    const int64_t k = index / 1024 % 2 * 32 + (index % 32 ^ line % 8 * 4);
    const int32_t high_bits = packed.data<int32_t>()[index / 1024 * 2048 + index % 1024];
    const auto high = std::bit_cast<float>(high_bits);
    const auto low = std::bit_cast<float>(packed.data<int32_t>()[index / 1024 * 2048 + 1024 + index % 1024]);
    const double weight = k < kDepth && column < kColumns ? weights.at(k * kColumns + column) : 0;
    ASSERT_EQ(std::isnan(high), std::abs(weight) > 1e34) << "depth " << k << ", column " << column;
    ASSERT_EQ(std::isnan(high) ? low : (double{high} + low) * 0x1p-24, weight)
        << "depth " << k << ", column " << column;
    if (!std::isnan(high)) {
      ASSERT_EQ(high_bits & 0x1fff, 0);
    }
  }
}

}  // namespace
}  // namespace fusecl
