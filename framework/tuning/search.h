// The search for one layer's fastest configuration.
#pragma once

#include <fusecl/tune.h>

#include <deque>

#include "framework/session_state.h"

namespace fusecl::tuning {

/// Inputs of a layer, and the result that a candidate must give for them.
struct Example {
  std::vector<Tensor> inputs;
  Tensor result;
};

class Search {
 public:
  /// `layer` has one product, which is `problem`. Builds, checks and times the built-in choice.
  /// `earlier` is tried first.
  Search(ir::Graph layer, const kernels::GemmProblem& problem, kernels::Target target, Device device, Example example,
         const std::optional<kernels::GemmConfig>& earlier);

  /// False if no choice so far gives the reference's result.
  bool has_winner() const { return winner_ != nullptr; }
  bool is_done() const { return waiting_.empty(); }
  /// Builds, checks and times the next candidate.
  void step();

  const kernels::GemmConfig& best() const { return best_; }
  /// The members that the search knows: the times and the counts.
  const TunedLayer& result() const { return result_; }

 private:
  /// Null if the driver refuses `config`, or its result is wrong.
  std::unique_ptr<Session::State> build_checked(const kernels::GemmConfig& config);
  void try_next(const kernels::GemmConfig& config);
  void try_neighbours_next();

  ir::Graph layer_;
  kernels::GemmProblem problem_;
  kernels::Target target_;
  Device device_;
  Example example_;

  std::deque<kernels::GemmConfig> waiting_;
  std::vector<kernels::GemmConfig> tried_;
  kernels::GemmConfig best_;
  std::unique_ptr<Session::State> winner_;
  TunedLayer result_;
};

}  // namespace fusecl::tuning
