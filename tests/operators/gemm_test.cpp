// The GEMM operator against triple loops. Each case is a program of its own, so the default is a sample.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "tests/support/placed_matrix.h"

namespace fusecl::operators {
namespace {

using enum DataType;
using Kind = Activation::Kind;

double activated(const Activation& activation, double x) {
  const double a = activation.a;
  const double b = activation.b;
  switch (activation.kind) {
    case Kind::identity:
      return x;
    case Kind::linear:
      return a * x + b;
    case Kind::relu:
      return std::max(x, 0.0);
    case Kind::bounded_relu:
      return std::clamp(x, 0.0, a);
    case Kind::lower_upper_bounded_relu:
      return std::clamp(x, b, a);
    case Kind::leaky_relu:
      return x < 0 ? a * x : x;
    case Kind::elu:
      return x < 0 ? a * std::expm1(x) : x;
    case Kind::soft_relu:
      return std::log1p(std::exp(x));
    case Kind::logistic:
      return 1 / (1 + std::exp(-x));
    case Kind::tanh:
      return std::tanh(x);
    case Kind::abs:
      return std::abs(x);
    case Kind::square:
      return x * x;
    case Kind::sqrt:
      return std::sqrt(x);
    case Kind::hard_swish:
      return x * std::clamp(x + 3, 0.0, 6.0) / 6;
    case Kind::silu:
      return x / (1 + std::exp(-x));
    case Kind::gelu:
      return x * (1 + std::erf(x / std::sqrt(2.0))) / 2;
  }
  return NAN;
}

double combined(Binary::Kind kind, double x, double y) {
  const std::array results{x + y, x - y, x * y, x / y, std::min(x, y), std::max(x, y), x < 0 ? x * y : x};
  return results.at(static_cast<size_t>(kind));
}

/// Rounded twice: to the nearest with ties upwards, then with ties away from zero.
double requantized(double sum, const Requantization& stage, int64_t column, DataType type) {
  const auto [multiplier, shift] = stage.factors[column % stage.factors.size()];
  const int64_t high = ((static_cast<int64_t>(sum) << std::max(shift, 0)) * multiplier + (1 << 30)) >> 31;
  const double stored = std::round(std::ldexp(high, std::min(shift, 0))) + stage.zero_point;
  return std::clamp<double>(stored, std::max(stage.lowest, type == i8 ? -128 : 0),
                            std::min(stage.highest, type == i8 ? 127 : 255));
}

/// Broadcasts along the axes of size 1.
double element(const Tensor& matrices, int64_t item, int64_t row, int64_t column) {
  const Shape& shape = matrices.shape();
  return matrices.at((item % shape[0] * shape[1] + row % shape[1]) * shape[2] + column % shape[2]);
}

Tensor by_triple_loop(const GemmDescription& gemm, const std::vector<Tensor>& operands) {
  Tensor result({is_float(gemm.dst.data_type) ? f32 : i32, dense_type(gemm.dst).shape});
  const int64_t depth = gemm.lhs.columns;
  const Tensor lhs = operands[0].converted(f32);
  const Tensor rhs = operands[1].converted(f32);
  for (int64_t index = 0; index < result.size(); ++index) {
    const int64_t item = index / (gemm.dst.rows * gemm.dst.columns);
    const int64_t row = index / gemm.dst.columns % gemm.dst.rows;
    const int64_t column = index % gemm.dst.columns;
    const float* left = &lhs.data<float>()[(item * gemm.dst.rows + row) * depth];
    const float* right = &rhs.data<float>()[item % gemm.rhs.batch * depth * gemm.dst.columns + column];
    double x = 0;
    for (int64_t k = 0; k < depth; ++k)
      x += (double{left[k]} - gemm.lhs_zero_point) * (double{right[k * gemm.dst.columns]} - gemm.rhs_zero_point);
    size_t next = 2;
    x = activated(gemm.activation,
                  gemm.alpha * x + (gemm.bias ? gemm.beta * element(operands[next++], item, row, column) : 0));
    for (const PostOp& post_op : gemm.post_ops) {
      const auto* binary = std::get_if<Binary>(&post_op);
      const double other = binary == nullptr ? 0 : element(operands[next++], item, row, column);
      x = binary == nullptr       ? activated(std::get<Activation>(post_op), x)
          : binary->result_second ? combined(binary->kind, other, x)
                                  : combined(binary->kind, x, other);
    }
    result.set(index, gemm.requantization ? requantized(x, *gemm.requantization, column, gemm.dst.data_type) : x);
  }
  return result;
}

Tensor draw(const Matrix& matrix, uint32_t seed) {
  return matrix.data_type == i32 ? random_tensor({i8, dense_type(matrix).shape}, seed).converted(i32)
                                 : random_tensor(dense_type(matrix), seed);
}

testing::AssertionResult computes(const GemmDescription& description) {
  std::vector<Tensor> operands;
  const auto place = [&](const Matrix& matrix) {
    return PlacedMatrix(matrix, operands.emplace_back(draw(matrix, operands.size() + 1))).buffer();
  };
  const PlacedMatrix dst(description.dst);
  GemmBuffers buffers{place(description.lhs), place(description.rhs),
                      description.bias ? place(*description.bias) : Buffer(), dst.buffer()};
  for (const PostOp& post_op : description.post_ops) {
    if (const auto* binary = std::get_if<Binary>(&post_op)) buffers.post_operands.push_back(place(binary->operand));
  }
  Gemm gemm = Gemm::configure(test_device(), description);
  if (description.rhs_in_image) gemm.set_image(test_queue(), std::exchange(buffers.rhs, {}));
  gemm.run(test_queue(), buffers).wait();

  const std::vector<KernelSummary>& kernels = gemm.inspection().kernels;
  const bool may_pack = !description.rhs.blocks || !is_float(description.rhs.data_type);
  const auto prepares = [&](const KernelSummary& kernel) {
    return may_pack && (kernel.kind == "pack" || kernel.kind == "column_sums");
  };
  if (std::ranges::count_if(kernels, std::not_fn(prepares)) != 1) {
    return testing::AssertionFailure() << "it takes " << kernels.size() << " kernels";
  }
  const Tensor want = by_triple_loop(description, operands);
  int64_t repeats = 0;
  for (int64_t index = 1; index < want.size(); ++index)
    repeats += static_cast<int64_t>(want.at(index) == want.at(index - 1));
  if (repeats > want.size() / 2) return testing::AssertionFailure() << "most outputs are clamped, which hides faults";
  if (!is_float(description.dst.data_type)) return is_close(dst.read(), want);
  const double growth =
      description.accumulate_in_f16 ? std::max(static_cast<double>(description.lhs.columns) / 16, 1.0) : 1;
  return is_close(dst.read(), want, 1e-3, description.dst.data_type == f32 ? 1e-4 : 1e-2 * growth);
}

GemmDescription product(DataType type, int64_t batch = 2, int64_t m = 17, int64_t n = 21, int64_t k = 13) {
  GemmDescription gemm{
      .lhs = {type, batch, m, k}, .rhs = {type, batch, k, n}, .dst = {is_float(type) ? type : i32, batch, m, n}};
  if (is_float(type)) {
    gemm.alpha = -0.75F;
    gemm.beta = -0.35F;
  }
  return gemm;
}

constexpr std::array kClasses{KernelClass::cpu, KernelClass::mobile, KernelClass::desktop};

/// Variant 0 is native, 1 has a reshaped right operand, and 2 has both reshaped.
void set_variant(GemmDescription& gemm, int variant, Blocks lhs = {Side::lhs, 3, 4, 2},
                 Blocks rhs = {Side::rhs, 4, 8, 2}) {
  if (variant > 0) gemm.rhs = gemm.rhs.reshaped(rhs);
  if (variant > 1) gemm.lhs = gemm.lhs.reshaped(lhs);
}

/// Case number `number` of the sweep, whose digits are its choices. The lesser ones are drawn from it.
constexpr int kSweepCases = 3 * 4 * 4 * 2 * 2 * 2 * 2 * 4;
std::optional<GemmDescription> sweep_case(int number) {
  std::mt19937 random(number);
  const auto digit = [&](int base) { return std::exchange(number, number / base) % base; };
  const int variant = digit(3);
  const DataType type = std::array{f32, f16, u8, i8}.at(digit(4));
  const int sizes = digit(4);
  const bool interleave = digit(2) == 1;
  const bool transpose = digit(2) == 1;
  const bool image = digit(2) == 1;
  const bool is_3d = digit(2) == 1;
  const int bias = digit(4);
  const auto [m0, n0, k0, per_row] =
      std::array<std::array<int64_t, 4>, 4>{{{4, 4, 4, 1}, {5, 16, 8, 2}, {2, 8, 16, 3}, {3, 3, 2, 2}}}.at(sizes);
  if (variant == 0 && (sizes > 0 || interleave || transpose || image)) return std::nullopt;
  if (image && (!is_float(type) || n0 == 3 || !test_device().info().has_images)) return std::nullopt;

  GemmDescription gemm = product(type, 2, is_3d ? 5 * 7 : 17);
  if (random() % 2 == 0) gemm.rhs.batch = 1;
  if (bias > 0)
    gemm.bias = Matrix{gemm.dst.data_type, bias == 3 ? 2 : 1, bias == 1 ? 1 : gemm.dst.rows, gemm.dst.columns};
  for (Matrix* matrix : {&gemm.lhs, &gemm.rhs, &gemm.dst}) {
    matrix->row_stride = matrix->columns + std::array{0, 3, 6}.at(random() % 3);
    matrix->offset = static_cast<int64_t>(random() % 2);
    if (!is_3d || matrix == &gemm.rhs) continue;
    matrix->plane_rows = 5;
    matrix->plane_stride = 7 * matrix->row_stride;
    matrix->batch_stride = 8 * matrix->plane_stride;
  }
  set_variant(gemm, variant, {Side::lhs, m0, k0, per_row, random() % 2 == 0, random() % 2 == 0},
              {Side::rhs, k0, n0, per_row, interleave, transpose});
  gemm.rhs_in_image = image;
  gemm.kernels = image ? KernelClass::mobile : kClasses.at(random() % 3);
  gemm.accumulate_in_f16 = random() % 2 == 0 && type == f16 && test_device().info().has_half_arithmetic;
  if (!is_float(type)) {
    gemm.lhs_zero_point = type == u8 ? 3 : -128;
    gemm.rhs_zero_point = type == u8 ? 250 : static_cast<int32_t>(random() % 2);
  }
  return gemm;
}

TEST(GemmOperator, Sweep) {
  std::vector<int> numbers(kSweepCases);
  std::iota(numbers.begin(), numbers.end(), 0);
  std::ranges::shuffle(numbers, std::mt19937(1));
  // The sample has two cases for each variant and float type, and one for each 8-bit type.
  std::array<int, 12> taken{};
  for (const int number : numbers) {
    const std::optional<GemmDescription> gemm = sweep_case(number);
    if (!gemm || (++taken.at(number % 12) > (number % 12 < 6 ? 2 : 1) && !is_full_sweep())) continue;
    EXPECT_TRUE(computes(*gemm)) << "case " << number;
  }
}

TEST(GemmOperator, EdgeSizes) {
  constexpr std::array<int64_t, 5> kEdges{1, 7, 63, 65, 500};
  for (int turn = 0; turn < (is_full_sweep() ? 125 * 3 : 5); ++turn) {
    GemmDescription gemm = product(f32, 1, kEdges.at(turn % 5), kEdges.at((turn + 1 + turn / 5) % 5),
                                   kEdges.at((turn + 3 + turn / 25) % 5));
    set_variant(gemm, turn % 3);
    gemm.kernels = kClasses.at(turn / 2 % 3);
    EXPECT_TRUE(computes(gemm)) << "turn " << turn;
  }
}

TEST(GemmOperator, ThePresetsMultiply) {
  for (const DataType type : {f32, f16, u8}) {
    GemmDescription gemm = product(type);
    set_variant(gemm, 2, Blocks::interleave_4x4(), Blocks::transpose_1xw(type));
    EXPECT_TRUE(computes(gemm)) << to_string(type);
  }
}

TEST(GemmOperator, SuggestedBlocksWithAndWithoutAnImage) {
  for (const bool image : {false, test_device().info().has_images}) {
    GemmDescription gemm = product(f32, 2, 40, 50, 30);
    gemm.rhs_in_image = image;
    set_variant(gemm, 2, Gemm::suggest_blocks(test_device(), gemm, Side::lhs),
                Gemm::suggest_blocks(test_device(), gemm, Side::rhs));
    EXPECT_TRUE(computes(gemm));
    if (!image) continue;
    const bool is_view = Gemm::configure(test_device(), gemm).set_image(test_queue(), PlacedMatrix(gemm.rhs).buffer());
    EXPECT_EQ(is_view, test_device().info().has_image_from_buffer);
  }
}

TEST(GemmOperator, SuggestedEightBitBlocksAreNotPackedAgain) {
  for (const DataType type : {u8, i8}) {
    GemmDescription gemm = product(type, 2, 17, 50, 30);
    gemm.kernels = type == u8 ? KernelClass::cpu : KernelClass::mobile;
    gemm.lhs_zero_point = 3;
    gemm.rhs_zero_point = 100;
    set_variant(gemm, 1, {}, Gemm::suggest_blocks(test_device(), gemm, Side::rhs));
    EXPECT_TRUE(computes(gemm));
    const Gemm configured = Gemm::configure(test_device(), gemm);
    for (const KernelSummary& kernel : configured.inspection().kernels) EXPECT_NE(kernel.kind, "pack");
  }
}

TEST(GemmOperator, HalfSumsOnlyOnRequest) {
  GemmDescription gemm = product(f16, 1, 4, 4, 4100);
  gemm.alpha = 1;
  gemm.kernels = KernelClass::mobile;
  const auto sum_of_ones = [&] {
    const Buffer ones = test_queue().upload(Tensor::filled(dense_type(gemm.lhs), 1));
    const PlacedMatrix dst(gemm.dst);
    Gemm::configure(test_device(), gemm).run(test_queue(), {.lhs = ones, .rhs = ones, .dst = dst.buffer()});
    return dst.read().at(0);
  };
  EXPECT_EQ(sum_of_ones(), 4100);
  gemm.lhs.columns = gemm.rhs.rows = 4 * 4100;
  gemm.accumulate_in_f16 = true;
  ASSERT_EQ(Gemm::validate(test_device(), gemm).is_unsupported, !test_device().info().has_half_arithmetic);
  if (!test_device().info().has_half_arithmetic) GTEST_SKIP() << "the device has no half arithmetic";
  // From 8,192 on, halves are 8 apart, and the sum of a piece of four changes nothing.
  EXPECT_LE(sum_of_ones(), 8192);
  for (int variant = 0; variant < 3; ++variant) {
    gemm = product(f16, 2, 17, 21, 200);
    set_variant(gemm, variant);
    gemm.accumulate_in_f16 = true;
    gemm.rhs_in_image = variant == 1;
    gemm.kernels = kClasses.at(variant);
    EXPECT_TRUE(computes(gemm)) << "variant " << variant;
  }
}

/// Runs each chain in one variant and type, or in all of them in the full sweep.
void check_chains(const std::vector<std::vector<PostOp>>& chains) {
  for (size_t turn = 0; turn < chains.size() * (is_full_sweep() ? 6 : 1); ++turn) {
    const size_t form = turn % chains.size() + turn / chains.size();
    GemmDescription gemm = product(form % 6 < 3 ? f32 : f16);
    gemm.bias = Matrix{gemm.dst.data_type, 1, 1, 21};
    gemm.activation = {Kind::lower_upper_bounded_relu, 2, -2};
    gemm.post_ops = chains[turn % chains.size()];
    for (PostOp& post_op : gemm.post_ops) {
      if (auto* binary = std::get_if<Binary>(&post_op)) binary->operand.data_type = gemm.dst.data_type;
    }
    set_variant(gemm, static_cast<int>(form % 3));
    EXPECT_TRUE(computes(gemm)) << "turn " << turn;
  }
}

TEST(GemmOperator, PostOpChains) {
  using enum Binary::Kind;
  const Activation linear{Kind::linear, 0.5, 0.4F};
  const Activation relu{Kind::relu};
  check_chains({{linear, Binary{add, {f32, 2, 1, 1}}, relu},
                {Binary{add, {f32, 1, 1, 21}, true}, relu},
                {relu, Binary{add, {f32, 1, 17, 21}, true}},
                {linear, Binary{prelu, {f32, 1, 1, 21}}, relu},
                {linear, Binary{prelu, {f32, 2, 17, 21}, true}, relu},
                {Binary{sub, {f32, 1, 17, 1}}, Binary{mul, {f32, 2, 1, 21}}, Binary{sub, {f32, 2, 17, 1}, true},
                 Binary{div, {f32, 1, 1, 1}}, Binary{min, {f32, 2, 17, 21}}, Binary{max, {f32, 1, 17, 21}},
                 Activation{Kind::linear, 0.25, 2}, Binary{div, {f32, 1, 1, 21}, true}}});
}

TEST(GemmOperator, EachActivation) {
  // Each is followed by a new random operand, so that the next sees both signs again.
  std::vector<std::vector<PostOp>> chains(4);
  for (int kind = 0; kind <= static_cast<int>(Kind::gelu); ++kind) {
    std::vector<PostOp>& chain = chains[kind % chains.size()];
    if (static_cast<Kind>(kind) == Kind::sqrt) chain.emplace_back(Activation{Kind::abs});
    chain.emplace_back(Activation{static_cast<Kind>(kind), 1.25, -0.75});
    chain.emplace_back(Binary{Binary::Kind::sub, {f32, 2, 17, 21}});
  }
  check_chains(chains);
}

TEST(GemmOperator, OutputStageFusedAndOnItsOwn) {
  for (const DataType type : {u8, i8}) {
    GemmDescription gemm = product(type);
    gemm.lhs_zero_point = type == u8 ? 120 : -5;
    gemm.rhs_zero_point = type == u8 ? 133 : 0;
    gemm.bias = Matrix{i32, 1, 1, 21};
    gemm.dst.data_type = type;
    Requantization stage{.zero_point = type == u8 ? 110 : -20, .lowest = type == u8 ? 10 : -120, .highest = 200};
    for (int column = 0; column < (type == u8 ? 1 : 21); ++column)
      stage.factors.push_back(quantized::to_fixed_point(0.003 / (1 + column % 5)));
    gemm.requantization = stage;
    EXPECT_TRUE(computes(gemm));
  }
  // The first column is 11 if rounded once. The others are ties, a left shift, and a sum that must not wrap around.
  const Matrix row{i32, 1, 1, 5};
  const OutputStageDescription stage{
      .sums = row,
      .bias = row,
      .dst = {i8, 1, 1, 5},
      .requantization = {{{1583594044, -9}, {1 << 30, 0}, {1 << 30, -1}, {1 << 30, 3}, {INT32_MAX, 0}}, 5}};
  const PlacedMatrix dst(stage.dst);
  OutputStage::configure(test_device(), stage)
      .run(test_queue(), test_queue().upload(Tensor({5}, std::vector{7980, -3, -6, 7, INT32_MAX})),
           test_queue().upload(Tensor({5}, std::vector{4, 0, 0, 0, 0})), dst.buffer());
  EXPECT_TRUE(is_close(dst.read(), Tensor({1, 1, 5}, std::vector{17, 4, 3, 33, 127})));
}

TEST(GemmOperator, TheResultMayReplaceTheBias) {
  GemmDescription gemm = product(f32);
  gemm.bias = gemm.dst;
  const std::vector operands{draw(gemm.lhs, 1), draw(gemm.rhs, 2), draw(gemm.dst, 3)};
  const PlacedMatrix dst(gemm.dst, operands[2]);
  Gemm::configure(test_device(), gemm)
      .run(test_queue(),
           {test_queue().upload(operands[0]), test_queue().upload(operands[1]), dst.buffer(), dst.buffer()});
  EXPECT_TRUE(is_close(dst.read(), by_triple_loop(gemm, operands), 1e-3, 1e-4));
  EXPECT_TRUE(is_close(Gemm::reference(gemm, operands), by_triple_loop(gemm, operands), 1e-3, 1e-4));
}

}  // namespace
}  // namespace fusecl::operators
