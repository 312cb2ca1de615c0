#include "kernels/gemm/rhs.h"

#include "kernels/addressing.h"
#include "kernels/gemm/winograd.h"
#include "kernels/gemm/words.h"
#include "kernels/weights.h"
#include "utils/math.h"
#include "utils/shape.h"

namespace fusecl::kernels {
namespace {

/// The two views that give an element's place in its row of an image, and that row. No mode may run through both.
std::pair<ir::View, ir::View> image_coordinates(const ir::View& view, int64_t row_elements) {
  std::pair result{view, view};
  for (size_t axis = 0; axis < view.axes.size(); ++axis) {
    for (size_t mode = 0; mode < view.axes[axis].modes.size(); ++mode) {
      result.first.axes[axis].modes[mode].stride %= row_elements;
      result.second.axes[axis].modes[mode].stride /= row_elements;
    }
  }
  return result;
}

class RhsLoader {
 public:
  RhsLoader(Lowering& lowering, KernelBuilder& builder, const Product& product, const GemmConfig& config)
      : lowering_(lowering),
        target_(lowering.target()),
        builder_(builder),
        product_(product),
        problem_(product.problem),
        config_(config),
        run_pitch_(run_pitch(target_, problem_, config)) {}

  void add() {
    if (problem_.is_flat && packs_words(lowering_, product_)) return add_for_bytes();
    ir::Access rhs = product_.rhs;
    const std::optional<ir::Access> in_place = words_in_place(lowering_, product_, config_);
    const bool is_packed = !in_place && should_pack();
    if (is_packed) {
      rhs = pack_rhs();
    } else if (in_place) {
      rhs = *in_place;
    } else {
      rhs.view.axes.erase(rhs.view.axes.end() - 3);
      if (lowering_.storage(rhs).is_blocked) rhs.view = rhs.view.with_whole_blocks();
    }
    int64_t words = problem_.runs * run_pitch_ / problem_.elements_in_word();
    if (config_.loop == GemmLoop::local) words = round_up(words, config_.chunk_pieces * config_.piece_words);
    words = std::max(words, rhs.view.axes[rhs.view.axes.size() - 2].extent);
    const int64_t columns = std::max(round_up(problem_.n, panel_width(config_)), rhs.view.axes.back().extent);
    const double fill = problem_.is_integer ? 0 : product_.zero_points.rhs;
    rhs.view = rhs.view.grown(0, columns, fill)
                   .grown(1, words, fill)
                   .broadcast(with_last(product_.batch_shape, {words, columns}));
    const Coordinates at{{"batch", problem_.batches}, {"word", words}, {"column", columns}};
    const std::optional<ir::ImageShape>& image = lowering_.storage(rhs).image;
    builder_.define("IMAGE_PARAMETER", image ? ", __read_only image2d_t image" : "");
    builder_.define("IMAGE_ARGUMENT", image ? ", image" : "");
    // At a depth of one word, the reader ignores which word it is asked for.
    builder_.define("PANEL_WORDS", target_.is_cpu() && is_packed && words > 1 ? words : 0);
    const bool is_words = in_place || packs_words(lowering_, product_);
    add_prefetching(rhs, at, is_packed && !is_words);
    if (image) {
      add_image_reader(rhs, at, *image);
      return;
    }
    if (is_words) return add_word_readers(lowering_, builder_, product_, rhs, at, config_.width);
    const std::string value =
        problem_.is_integer ? builder_.read_as(DataType::i32, rhs, at, config_.width)
                            : read_weights(builder_, rhs, at, config_.width, DataType::f32, product_.zero_points.rhs);
    builder_.add_function("Sum", "read_rhs", at, "CONVERT_VECTOR(Sum, " + value + ")");
  }

 private:
  void add_for_bytes() {
    builder_.define("IMAGE_PARAMETER", "");
    builder_.define("IMAGE_ARGUMENT", "");
    builder_.define({{"PANEL_WORDS", 0}, {"PREFETCH_BYTES", 0}, {"PREFETCH_LINES", 0}});
    add_byte_readers(builder_, product_,
                     {{"batch", problem_.batches},
                      {"word", run_pitch_ / problem_.elements_in_word()},
                      {"column", round_up(problem_.n, panel_width(config_))}},
                     config_.width);
  }

  void add_prefetching(const ir::Access& rhs, const Coordinates& at, bool is_packed) {
    constexpr size_t kCachedBytes = 256 << 10;
    constexpr int64_t kLineBytes = 64;
    const ir::Storage& storage = lowering_.storage(rhs);
    const int64_t word_bytes =
        config_.tile_n() * problem_.elements_in_word() * static_cast<int64_t>(size_of(storage.data_type));
    const int64_t tiles = ceil_div(product_.is_winograd ? config_.block_m : problem_.m, config_.tile_m);
    const int64_t lines = ceil_div(word_bytes, kLineBytes * tiles);
    // A few rows read their weights in one stream, which the processor prefetches by itself.
    const bool pays = target_.is_cpu() && is_packed && storage.byte_size() > kCachedBytes && tiles > 1 && lines <= 2;
    builder_.define({{"PREFETCH_BYTES", pays ? word_bytes : 0}, {"PREFETCH_LINES", pays ? lines : 0}});
    if (pays) builder_.add_locator_as(problem_.is_integer ? DataType::i32 : storage.data_type, "rhs_address", rhs, at);
  }

  void add_image_reader(const ir::Access& rhs, const Coordinates& at, const ir::ImageShape& image) {
    const auto [across, down] = image_coordinates(rhs.view, image.row_elements());
    const Addressing element = address_vector(across, at, 1);
    builder_.take_image(rhs.storage);
    builder_.add_function("int", "rhs_x", at, element.offset);
    builder_.add_function("int", "rhs_y", at, address_vector(down, at, 1).offset);
    builder_.add_function("bool", "rhs_exists", at, element.condition.empty() ? "true" : element.condition);
    builder_.define("TEXEL_HOLDS_COLUMNS", static_cast<int>(rhs.view.axes.back().modes.back().stride == 1));
    builder_.define("READ_TEXEL", problem_.is_integer    ? "read_imagei"
                                  : target_.sums_in_half ? "read_imageh"
                                                         : "read_imagef");
    builder_.include("rhs_image.cl");
  }

  /// The image for constants packed as `panels` panels of `words` words, where a mobile GPU can use one: its texture
  /// cache then serves the weights, beside the ordinary one for the left operand.
  std::optional<ir::ImageShape> weight_image(DataType type, int64_t panels, int64_t words) const {
    const ir::ImageShape image{problem_.is_integer ? DataType::i32 : type, words / 4, panels};
    const DeviceInfo& device = target_.device;
    const bool is_wanted = target_.kernel_class == KernelClass::mobile && config_.loop == GemmLoop::registers &&
                           config_.width == 4 && lowering_.storage(product_.rhs).is_constant() &&
                           !is_8_bit_integer(image.data_type);
    const bool fits =
        device.has_images && image.width <= device.max_image_width && image.height <= device.max_image_height;
    return is_wanted && fits ? std::optional(image) : std::nullopt;
  }

  /// Constants are always packed. Anything else is packed in each run, where enough rows share the cost.
  bool should_pack() const {
    if (lowering_.storage(product_.rhs).is_constant() || problem_.is_integer || problem_.runs > 1) return true;
    if (lowering_.storage(product_.rhs).is_blocked) return false;
    const ir::View& view = product_.rhs.view;
    const std::vector<ir::Mode>& columns = view.axes.back().modes;
    const bool is_row_major = columns.empty() || columns.back().stride == 1;
    if (!target_.is_cpu()) return !is_row_major && problem_.m > 4 * config_.block_m && problem_.m >= 512;
    if (!is_row_major) return problem_.m > config_.tile_m;
    // Rows that are far apart compete for the same cache sets, and a partial vector would be assembled in the loop.
    const ir::Axis& depth = view.axes[view.axes.size() - 2];
    const bool is_compact = std::abs(depth.offset_of(depth.extent - 1)) <= 8192 && problem_.n % config_.tile_n() == 0;
    return !is_compact && problem_.m > 10 * int64_t{config_.tile_m};
  }

  /// Packs the right operand into panels, each [depth, panel width] in words, and returns it as [own batch..., depth,
  /// n].
  ir::Access pack_rhs() {
    const int64_t pack = problem_.elements_in_word();
    const int64_t panel = panel_width(config_);
    const int64_t panels = ceil_div(problem_.n, panel);
    const int64_t words = problem_.runs * run_pitch_ / pack;
    ir::Access source = product_.rhs;
    source.view =
        source.view.grown(0, panels * panel, product_.zero_points.rhs).grown(1, run_pitch_, product_.zero_points.rhs);
    const Shape own_batch = product_.rhs_batch_shape();

    // Each view keeps the batch axes of a dense tensor of its size, and has axes of its own behind them.
    const auto behind_batch = [&](int64_t size, const ir::Axes& axes) {
      ir::View view = ir::View::dense(with_last(own_batch, {size}));
      view.axes.pop_back();
      view.axes.insert(view.axes.end(), axes.begin(), axes.end());
      return view;
    };
    const int64_t size = panels * words * panel;
    const ir::View elements =
        behind_batch(size * pack, {{problem_.runs, {{problem_.runs, run_pitch_ * panel}}},
                                   {run_pitch_, {{run_pitch_ / pack, panel * pack}, {pack, 1}}},
                                   {panels * panel, {{panels, words * panel * pack}, {panel, pack}}}});
    const ir::View result =
        behind_batch(size, {{words, {{words, panel}}}, {panels * panel, {{panels, words * panel}, {panel, 1}}}});
    if (packs_words(lowering_, product_))
      return add_word_packing(lowering_, source, result, element_count(own_batch) * size, config_.width);
    const DataType type = problem_.is_integer ? DataType::i8 : lowering_.weight_type(source);
    const ir::Access packed =
        product_.is_winograd
            ? add_winograd_weights(lowering_, source, elements, size)
            : lowering_.add_packing(source, elements, element_count(own_batch) * size * pack, type, product_.rhs_shift);
    lowering_.set_image(packed, weight_image(type, element_count(own_batch) * panels, words * panel));
    return {packed.storage, result};
  }

  Lowering& lowering_;
  const Target& target_;
  KernelBuilder& builder_;
  const Product& product_;
  const GemmProblem& problem_;
  const GemmConfig& config_;
  int64_t run_pitch_;
};

}  // namespace

int64_t panel_width(const GemmConfig& config) {
  return config.loop == GemmLoop::registers ? config.tile_n() : config.block_n;
}

int64_t run_pitch(const Target& target, const GemmProblem& problem, const GemmConfig& config) {
  // A CPU stages pieces side by side, so it multiplies no padding but what fills a word.
  const bool is_staged = target.is_cpu() && config.loop == GemmLoop::registers;
  return round_up(problem.run_length, int64_t{is_staged ? 1 : config.piece_words} * problem.elements_in_word());
}

void add_rhs_loader(Lowering& lowering, KernelBuilder& builder, const Product& product, const GemmConfig& config) {
  RhsLoader(lowering, builder, product, config).add();
}

}  // namespace fusecl::kernels
