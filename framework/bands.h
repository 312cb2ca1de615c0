// Launches in which each work-group carries bands of rows through several steps on its own.
//
//     step 0   ######....     A band's last step computes its share of the rows. Each earlier one computes what the
//     step 1   #####.....     later ones need, so neighbouring bands compute a halo twice, and no work-group needs
//     step 2   ####......     anything from another. What passes between the steps stays in one core's cache.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "kernels/lowering.h"

namespace fusecl {

/// The steps of a run, and how their results pass between them.
class Flow {
 public:
  Flow(const ir::Layout& layout, const std::vector<kernels::Step>& steps);

  const ir::Storage& storage(ir::StorageId id) const { return layout_.storages[id]; }
  const kernels::Step& step(size_t index) const { return steps_[index]; }
  /// What the step, which is not auxiliary, writes.
  ir::StorageId result(size_t index) const { return layout_.tasks[steps_[index].task].write.storage; }
  /// Whether that storage is the step's result in row-major order, and no more.
  bool fills_result(size_t index) const { return fills_result_[index]; }
  /// Whether nothing reads that storage from step `end` on, nor after the run.
  bool is_private(size_t index, size_t end) const;

 private:
  const ir::Layout& layout_;
  const std::vector<kernels::Step>& steps_;
  std::vector<size_t> last_use_;
  std::vector<bool> fills_result_;
};

/// Follows one of `count` bands backwards through the steps before `end`.
class BandWalk {
 public:
  BandWalk(const Flow& flow, size_t end, int64_t band, int64_t count)
      : flow_(flow), end_(end), next_(end), band_(band), count_(count) {}

  /// The rows that the band computes in the step before those so far. Nothing if that step cannot join them.
  std::optional<kernels::Range> step_back();
  /// The elements that the steps so far need from earlier ones and from the inputs.
  const std::map<ir::StorageId, kernels::Range>& needs() const { return needs_; }

 private:
  kernels::Range share_of(const kernels::Rows& rows) const;

  const Flow& flow_;
  size_t end_;
  size_t next_;
  int64_t band_;
  int64_t count_;
  std::map<ir::StorageId, kernels::Range> needs_;
};

/// For each band, its rows in each step.
using Bands = std::vector<std::vector<kernels::Range>>;

/// `count` bands through the steps [first, end), if that can be done.
std::optional<Bands> cut_into_bands(const Flow& flow, size_t first, size_t end, int64_t count);

}  // namespace fusecl
