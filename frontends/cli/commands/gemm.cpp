// fusecl gemm
#include <fusecl/gemm.h>
#include <fusecl/npy.h>
#include <fusecl/validate.h>

#include <algorithm>
#include <cmath>

#include "frontends/cli/post_ops.h"
#include "frontends/cli/target.h"
#include "frontends/timing.h"
#include "utils/data_type.h"
#include "utils/fail.h"
#include "utils/file.h"
#include "utils/text.h"

namespace fusecl::cli {
namespace {

using operators::Binary;
using operators::Blocks;
using operators::Gemm;
using operators::GemmDescription;
using operators::Matrix;
using operators::Side;

enum class Variant : uint8_t { native, reshaped_rhs, reshaped };

/// The reference takes about a second for this many multiply-adds. Beyond them it checks only some of the rows.
constexpr int64_t kCheckedProducts = 300'000'000;

TensorType type_of(const Matrix& matrix) {
  return {matrix.data_type, {matrix.batch, matrix.rows, matrix.columns}};
}

/// The matrices of `gemm` that hold its operands, in the order of `Gemm::reference`.
std::vector<Matrix*> operands_of(GemmDescription& gemm) {
  std::vector<Matrix*> operands{&gemm.lhs, &gemm.rhs};
  if (gemm.bias) operands.push_back(&*gemm.bias);
  for (operators::PostOp& post_op : gemm.post_ops) {
    if (auto* binary = std::get_if<Binary>(&post_op)) operands.push_back(&binary->operand);
  }
  return operands;
}

Tensor draw(const Matrix& matrix, uint32_t seed) {
  if (matrix.data_type != DataType::i32) return random_tensor(type_of(matrix), seed);
  // An integer bias, about as large as one product.
  const Tensor unit = random_tensor({DataType::f32, type_of(matrix).shape}, seed);
  Tensor bias(type_of(matrix));
  for (int64_t index = 0; index < bias.size(); ++index) bias.set(index, 8192 * unit.at(index));
  return bias;
}

/// `count` rows of each matrix, spread evenly from the first to the last.
Tensor some_rows(const Tensor& matrices, int64_t count) {
  const int64_t rows = matrices.shape()[1];
  if (rows <= count) return matrices;
  std::vector<int32_t> indices(count);
  for (int64_t index = 0; index < count; ++index)
    indices[index] = static_cast<int32_t>(index * (rows - 1) / (count - 1));
  Graph graph;
  return constant_value(gather(graph.constant(matrices), graph.constant(Tensor({count}, indices)), 1)).value();
}

Comparison check(GemmDescription gemm, std::vector<Tensor> operands, const Tensor& result, int64_t rows) {
  const std::vector<Matrix*> matrices = operands_of(gemm);
  for (size_t index = 0; index < operands.size(); ++index) {
    if (matrices[index] == &gemm.rhs) continue;
    operands[index] = some_rows(operands[index], rows);
    matrices[index]->rows = operands[index].shape()[1];
  }
  gemm.dst.rows = rows;
  double tolerance = gemm.dst.data_type == DataType::f32 ? 1e-5 : gemm.dst.data_type == DataType::f16 ? 2e-3 : 0;
  // Each addition rounds, and the errors add up like a random walk.
  if (gemm.accumulate_in_f16) tolerance += 5e-4 * std::sqrt(gemm.lhs.columns);
  return compare(some_rows(result, rows), Gemm::reference(gemm, operands), tolerance);
}

/// The flags of one side's blocks.
struct BlockFlags {
  std::optional<int64_t> breadth;
  std::optional<int64_t> per_row;
  bool interleave = false;
  bool transpose = false;

  bool any() const { return breadth || per_row || interleave || transpose; }

  Blocks applied_to(Blocks blocks, const std::optional<int64_t>& depth) const {
    const bool is_lhs = blocks.side == Side::lhs;
    blocks.rows = (is_lhs ? breadth : depth).value_or(blocks.rows);
    blocks.columns = (is_lhs ? depth : breadth).value_or(blocks.columns);
    blocks.per_row = per_row.value_or(1);
    blocks.interleave = interleave;
    if (any() || depth) blocks.transpose = transpose;
    return blocks;
  }
};

/// The flags of one 8-bit matrix.
struct EncodingFlags {
  std::string name;
  std::optional<double> given_scale{};
  std::optional<double> given_zero_point{};

  double scale(double otherwise) const {
    if (given_scale && *given_scale <= 0) fail("--{}-scale must be above 0", name);
    return given_scale.value_or(otherwise);
  }

  int32_t zero_point(DataType type) const {
    const double value = given_zero_point.value_or(lowest_stored(type) + 128);
    with_context(fmt::format("--{}-zero-point", name), [&] { check_zero_point(type, value); });
    return static_cast<int32_t>(value);
  }
};

class GemmCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.add_count({"--m", "M", "The rows of the result (default: 7)"}, m_);
    flags.add_count({"--n", "N", "The columns of the result (default: 3)"}, n_);
    flags.add_count({"--k", "K", "The depth (default: 5)"}, k_);
    flags.add_count({"--batch", "B", "The number of products (default: 1)"}, batch_);
    flags.add_choice(
        "--type", "The operands' type (default: f32)", type_,
        {{"f32", DataType::f32}, {"f16", DataType::f16}, {"qasymm8", DataType::u8}, {"qasymm8-signed", DataType::i8}});
    flags.add_number({"--alpha", "A", "Multiplies the product of floats (default: 1)"}, alpha_);
    flags.add_number({"--beta", "B", "Multiplies the bias of floats (default: 0)"}, beta_);
    flags.add_switch("--no-bias", "Leave the bias out", no_bias_);
    flags.add_repeated({"--post-op", "OP", "The next post-op, such as relu, linear:2:0.5, add:n or sub:mn:second"},
                       post_ops_);
    flags.add_switch("--accumulate-f16", "Sum f16 operands in half arithmetic", accumulate_in_f16_);
    for (EncodingFlags* encoding : {&lhs_, &rhs_, &dst_}) {
      flags.add_number(
          {"--" + encoding->name + "-scale", "S",
           encoding == &dst_ ? "Its scale (default: one that clamps few results)" : "Its scale (default: 1/128)"},
          encoding->given_scale);
      flags.add_number(
          {"--" + encoding->name + "-zero-point", "Z", "Its zero point (default: the middle of the range)"},
          encoding->given_zero_point);
    }
    flags.add_choice(
        "--variant", "Which operands are reshaped (default: native, for none)", variant_,
        {{"native", Variant::native}, {"reshaped-rhs", Variant::reshaped_rhs}, {"reshaped", Variant::reshaped}});
    flags.add_count({"--m0", "M0", "The rows of a left block (default: what suits the device)"}, lhs_blocks_.breadth);
    flags.add_count({"--n0", "N0", "The columns of a right block (default: what suits the device)"},
                    rhs_blocks_.breadth);
    flags.add_count({"--k0", "K0", "The depth of a block (default: 4)"}, k0_);
    flags.add_count({"--v0", "V0", "The left blocks on each reshaped row (default: 1)"}, lhs_blocks_.per_row);
    flags.add_count({"--h0", "H0", "The right blocks on each reshaped row (default: 1)"}, rhs_blocks_.per_row);
    for (const auto& [name, blocks] : {std::pair{"lhs", &lhs_blocks_}, {"rhs", &rhs_blocks_}}) {
      flags.add_switch(fmt::format("--interleave-{}", name), "Interleave the blocks of a reshaped row",
                       blocks->interleave);
      flags.add_switch(fmt::format("--transpose-{}", name), "Transpose each block", blocks->transpose);
    }
    flags.add_switch("--image", "Read the reshaped right operand through an image", image_);
    flags.add_text({"--output", "DIR", "Write the plain operands and the result as .npy files"}, output_);
    target_.declare_for_operator(flags);
  }

  Report execute() override {
    GemmDescription plain = describe();
    const Device device = target_.device();
    const GemmDescription reshaped = with_blocks(plain, device);
    Gemm gemm = Gemm::configure(device, reshaped);

    const Queue queue(device);
    std::vector<Tensor> operands;
    std::vector<Buffer> buffers;
    for (const Matrix* matrix : operands_of(plain)) {
      operands.push_back(draw(*matrix, operands.size() + 1));
      buffers.push_back(queue.upload(operands.back()));
    }
    const double reshape_ms = reshape(device, queue, plain.lhs, reshaped.lhs, buffers[0]) +
                              reshape(device, queue, plain.rhs, reshaped.rhs, buffers[1]);
    if (image_) gemm.set_image(queue, buffers[1]);
    const operators::GemmBuffers bound{buffers[0],
                                       buffers[1],
                                       no_bias_ ? Buffer() : buffers[2],
                                       Buffer(device, plain.dst.byte_size()),
                                       {buffers.begin() + (no_bias_ ? 2 : 3), buffers.end()}};
    const double ms = median_ms([&] { gemm.run(queue, bound).wait(); });
    const Tensor result = queue.read(bound.dst, type_of(plain.dst));
    if (!output_.empty()) save(operands, result);

    const int64_t m = plain.lhs.rows;
    const int64_t products_in_row = plain.rhs.batch * plain.rhs.rows * plain.rhs.columns;
    const int64_t rows = std::min(m, std::max<int64_t>(kCheckedProducts / products_in_row, 2));
    const Comparison comparison = check(plain, operands, result, rows);
    const double rate = 2e-6 * static_cast<double>(products_in_row * m) / ms;
    const std::string& kernel = gemm.inspection().kernels.back().kind;
    Table table{
        {"time", fmt::format("{:.4f} ms", ms), kernel},
        {"rate", fmt::format("{:.4g} {}", rate, is_float(type_) ? "GFLOP/s" : "GOP/s")},
        {"error", fmt::format("{:.2g}", comparison.error),
         fmt::format("{} the reference, on {} of {} rows", comparison.passed ? "matches" : "DOES NOT MATCH", rows, m)}};
    if (variant_ != Variant::native)
      table.push_back({"reshape", fmt::format("{:.4f} ms", reshape_ms), "not in the time above"});
    return {.text = fmt::format("{} x {} on {}\n", to_string(type_of(plain.lhs)), to_string(type_of(plain.rhs)),
                                device.info().name) +
                    format_table(table, "<><"),
            .json = {{"median_ms", ms},
                     {"gflop_per_s", rate},
                     {"reshape_ms", reshape_ms},
                     {"kernel", kernel},
                     {"relative_error", comparison.error},
                     {"checked_rows", rows},
                     {"passed", comparison.passed},
                     {"device", device.info().name}},
            .status = comparison.passed ? ExitStatus::done : ExitStatus::mismatch};
  }

 private:
  static double median_ms(const std::function<void()>& action) {
    action();  // A driver may finish compiling in the first launch.
    repeat({.runs = 1, .ms = 100}, action);
    return percentile(repeat({.runs = 3, .ms = 200}, action), 50);
  }

  /// Replaces `buffer` by its reshaped form, if `target` is one, and returns the time that this takes.
  static double reshape(const Device& device, const Queue& queue, const Matrix& source, const Matrix& target,
                        Buffer& buffer) {
    if (!target.blocks) return 0;
    auto kernel = operators::Reshape::configure(device, source, *target.blocks);
    const Buffer plain = std::exchange(buffer, Buffer(device, target.byte_size()));
    return median_ms([&] { kernel.run(queue, plain, buffer).wait(); });
  }

  /// With plain operands.
  GemmDescription describe() const {
    const int64_t batch = batch_.value_or(1);
    const int64_t m = m_.value_or(7);
    const int64_t n = n_.value_or(3);
    const int64_t k = k_.value_or(5);
    const CompileOptions options = target_.options();
    GemmDescription gemm{.lhs = {type_, batch, m, k},
                         .rhs = {type_, batch, k, n},
                         .dst = {type_, batch, m, n},
                         .accumulate_in_f16 = accumulate_in_f16_,
                         .kernels = options.kernels,
                         .tuning = options.tuning};
    for (const std::string& text : post_ops_) gemm.post_ops.push_back(parse_post_op(text, gemm.dst));
    if (!no_bias_) gemm.bias = is_float(type_) ? gemm.dst : Matrix{DataType::i32, 1, 1, n};
    gemm.alpha = static_cast<float>(alpha_.value_or(1));
    if (is_float(type_)) {
      gemm.beta = static_cast<float>(beta_.value_or(0));
      for (const EncodingFlags* encoding : {&lhs_, &rhs_, &dst_}) {
        if (encoding->given_scale || encoding->given_zero_point) fail("scales and zero points need an 8-bit --type");
      }
      return gemm;
    }
    if (beta_.value_or(0) != 0) fail("--beta is for floats; an 8-bit product adds its bias as it is");
    gemm.lhs_zero_point = lhs_.zero_point(type_);
    gemm.rhs_zero_point = rhs_.zero_point(type_);
    const double step = lhs_.scale(1.0 / 128) * rhs_.scale(1.0 / 128);
    // A sum of k products of uniform bytes deviates by 5,461 sqrt(k) steps. The default range is three times that.
    const double factor = step / dst_.scale(step * 128 * std::sqrt(k));
    gemm.requantization = {.factors = {quantized::to_fixed_point(factor)}, .zero_point = dst_.zero_point(type_)};
    return gemm;
  }

  GemmDescription with_blocks(GemmDescription gemm, const Device& device) const {
    if (variant_ != Variant::reshaped && lhs_blocks_.any()) fail("the left blocks need --variant reshaped");
    if (variant_ == Variant::native && (rhs_blocks_.any() || k0_ || image_))
      fail("the right blocks and --image need --variant reshaped-rhs or reshaped");
    gemm.rhs_in_image = image_;
    if (variant_ != Variant::native)
      gemm.rhs.blocks = rhs_blocks_.applied_to(Gemm::suggest_blocks(device, gemm, Side::rhs), k0_);
    if (variant_ == Variant::reshaped)
      gemm.lhs.blocks = lhs_blocks_.applied_to(Gemm::suggest_blocks(device, gemm, Side::lhs), k0_);
    return gemm;
  }

  void save(const std::vector<Tensor>& operands, const Tensor& result) const {
    const std::filesystem::path folder = output_;
    create_folder(folder);
    save_npy(folder / "lhs.npy", operands[0]);
    save_npy(folder / "rhs.npy", operands[1]);
    save_npy(folder / "dst.npy", result);
    if (!no_bias_)
      save_npy(folder / "bias.npy", is_float(type_) ? operands[2] : operands[2].reshaped({operands[2].size()}));
    const size_t first = no_bias_ ? 2 : 3;
    for (size_t index = first; index < operands.size(); ++index)
      save_npy(folder / fmt::format("post_op_{}.npy", index - first), operands[index]);
  }

  std::optional<int64_t> m_, n_, k_, batch_, k0_;
  std::optional<double> alpha_, beta_;
  DataType type_ = DataType::f32;
  Variant variant_ = Variant::native;
  bool no_bias_ = false;
  bool accumulate_in_f16_ = false;
  bool image_ = false;
  std::vector<std::string> post_ops_;
  EncodingFlags lhs_{"lhs"}, rhs_{"rhs"}, dst_{"dst"};
  BlockFlags lhs_blocks_, rhs_blocks_;
  std::string output_;
  TargetFlags target_;
};

const Registration kGemm("gemm", "Run, check and time one matrix product", std::make_unique<GemmCommand>());

}  // namespace
}  // namespace fusecl::cli
