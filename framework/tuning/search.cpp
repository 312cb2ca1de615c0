#include "framework/tuning/search.h"

#include <fusecl/validate.h>

#include <algorithm>
#include <chrono>
#include <cmath>

#include "kernels/gemm/legality.h"
#include "utils/math.h"

namespace fusecl::tuning {
namespace {

using kernels::GemmConfig;

/// A challenger must be faster by this factor, twice over, so that noise seldom wins.
constexpr double kWinningRatio = 0.97;
/// One that is this slow at first sight is not timed further.
constexpr double kHopelessRatio = 1.5;
constexpr double kSampleMs = 2;
constexpr int kRounds = 8;
constexpr int kLayersInChain = 8;

/// The time of one layer among about `layers` that follow each other.
double sample_ms(Session::State& session, int layers) {
  const auto runs = static_cast<int>(ceil_div(layers, session.plan().repeats));
  const auto start = std::chrono::steady_clock::now();
  session.with_device(false, [&] {
    for (int run = 0; run < runs; ++run) session.executable().enqueue(session.queue());
  });
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count() /
         (runs * session.plan().repeats);
}

int runs_in_sample(double ms) {
  return static_cast<int>(std::clamp(kSampleMs / ms, 1.0, 200.0));
}

/// The shortest time of each side.
struct Match {
  double challenger_ms = HUGE_VAL;
  double holder_ms = HUGE_VAL;
};

/// The two take turns, so that a change of clock or load meets both.
Match play(Session::State& challenger, Session::State& holder, int runs) {
  Match match;
  for (int round = 0; round < kRounds && (round < 2 || match.challenger_ms < kHopelessRatio * match.holder_ms);
       ++round) {
    match.challenger_ms = std::min(match.challenger_ms, sample_ms(challenger, runs));
    match.holder_ms = std::min(match.holder_ms, sample_ms(holder, runs));
  }
  return match;
}

/// Sums in another order may move an 8-bit result of floats by a step.
double tolerance_for(const ir::Graph& layer, const kernels::Target& target, const kernels::GemmProblem& problem) {
  const DataType type = layer[layer.outputs()[0].node].type.data_type;
  if (!is_float(type)) return problem.is_integer ? 0 : 1;
  return type == DataType::f16 || target.precision != Precision::f32 ? 2e-3 : 1e-5;
}

}  // namespace

Search::Search(ir::Graph layer, const kernels::GemmProblem& problem, kernels::Target target, Device device,
               Example example, const std::optional<GemmConfig>& earlier)
    : layer_(std::move(layer)),
      problem_(problem),
      target_(std::move(target)),
      device_(std::move(device)),
      example_(std::move(example)) {
  const std::vector<GemmConfig> candidates = kernels::gemm_candidates(target_, problem_);
  best_ = candidates.front();
  winner_ = build_checked(best_);
  if (!winner_) return;
  const int runs = runs_in_sample(sample_ms(*winner_, 1));
  result_.tuned_ms = HUGE_VAL;
  for (int round = 0; round < kRounds; ++round)
    result_.tuned_ms = std::min(result_.tuned_ms, sample_ms(*winner_, runs));
  result_.built_in_ms = result_.tuned_ms;

  // The cost model's favourites, then other blocks around its choice, then the rest.
  const auto favourites = candidates.begin() + std::min<ptrdiff_t>(std::ssize(candidates), 4);
  waiting_.assign(favourites, candidates.end());
  try_neighbours_next();
  std::for_each(std::reverse_iterator(favourites), candidates.rend(),
                [&](const GemmConfig& config) { try_next(config); });
  if (earlier) try_next(*earlier);
}

std::unique_ptr<Session::State> Search::build_checked(const GemmConfig& config) {
  tried_.push_back(config);
  ++result_.candidates_tried;
  target_.tuned_gemm = [&, config](const kernels::GemmProblem& problem) {
    // On its own, a layer's operands may reach the matrix units in another format than they do in the model.
    return problem.matrix_format == problem_.matrix_format ? std::optional(config) : std::nullopt;
  };
  try {
    const int repeats = target_.kernel_class == KernelClass::matrix ? kLayersInChain : 1;
    std::unique_ptr<Session::State> session = compile_state(make_repeated_plan(layer_, target_, repeats), device_);
    session->set_inputs(example_.inputs);
    session->with_device(true, [&] {
      session->poison();
      session->executable().enqueue(session->queue());
    });
    if (compare(session->output_views.front(), example_.result, tolerance_for(layer_, target_, problem_)).passed)
      return session;
  } catch (const DeviceError&) {
    // A kernel may need more registers than its work-group can have, which only the driver knows.
    if (tried_.size() == 1) throw;
  }
  ++result_.candidates_rejected;
  return nullptr;
}

void Search::step() {
  const GemmConfig config = waiting_.front();
  waiting_.pop_front();
  std::unique_ptr<Session::State> challenger = build_checked(config);
  if (!challenger) return;
  const int runs = runs_in_sample(result_.tuned_ms);
  double challenger_ms = HUGE_VAL;
  for (int turn = 0; turn < 2; ++turn) {
    const Match match = play(*challenger, *winner_, runs);
    challenger_ms = std::min(challenger_ms, match.challenger_ms);
    result_.tuned_ms = std::min(result_.tuned_ms, match.holder_ms);
    if (best_ == tried_.front()) result_.built_in_ms = result_.tuned_ms;
    if (match.challenger_ms > kWinningRatio * match.holder_ms) return;
  }
  // Another program may have slowed the holder down through both matches.
  if (challenger_ms >= result_.tuned_ms) return;
  result_.tuned_ms = challenger_ms;
  best_ = config;
  winner_ = std::move(challenger);
  try_neighbours_next();
}

void Search::try_next(const GemmConfig& config) {
  if (std::ranges::count(tried_, config) > 0 || !kernels::is_legal(target_, problem_, config)) return;
  std::erase(waiting_, config);
  waiting_.push_front(config);
}

/// The best so far, with one size halved or doubled, wherever the loop allows that.
void Search::try_neighbours_next() {
  for (const double factor : {0.5, 2.0}) {
    const auto scaled = [&](int64_t size, int64_t unit) {
      return std::llround(factor * static_cast<double>(size) / static_cast<double>(unit)) * unit;
    };
    std::array<GemmConfig, 4> neighbours{best_, best_, best_, best_};
    if (best_.loop != kernels::GemmLoop::skinny) neighbours[0].chunk_pieces = scaled(best_.chunk_pieces, 1);
    if (factor < 1 || best_.block_m < problem_.m) neighbours[1].block_m = scaled(best_.block_m, best_.tile_m);
    if (factor < 1 || best_.block_n < problem_.n) neighbours[2].block_n = scaled(best_.block_n, best_.tile_n());
    neighbours[3].group_size = static_cast<int>(scaled(best_.group_size, 1));
    for (const GemmConfig& neighbour : neighbours) try_next(neighbour);
  }
}

}  // namespace fusecl::tuning
