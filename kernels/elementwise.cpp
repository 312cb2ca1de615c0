// The generator for groups without an anchor, and for copies.
#include <algorithm>
#include <limits>

#include "kernels/addressing.h"
#include "kernels/generators.h"
#include "kernels/sweep.h"
#include "utils/math.h"
#include "utils/shape.h"

namespace fusecl::kernels {
namespace {

/// The views that a group without an anchor reads and writes, each with one element for each result.
std::vector<ir::View> views_of(const Job& job) {
  std::vector<ir::View> views{job.task.write.view};
  for (const Read& read : job.reads()) {
    if (!read.is_table) views.push_back(read.access.view);
  }
  return views;
}

double access_cost(const Target& target, const Addressing& address, int width) {
  const double in_run = address.stride == 0 || address.stride == 1 ? 1 : width;
  const double scattered = 4.0 * width;
  if (!address.is_scattered) return in_run;
  if (address.run_length == 0 || !target.is_cpu()) return scattered;
  return in_run + 2 + scattered * width / static_cast<double>(address.run_length);
}

/// The lengths that a row may have: some last axes of the result or, on a CPU, a view's runs in memory.
std::vector<int64_t> row_lengths(const Target& target, const TensorType& type, const std::vector<ir::View>& views) {
  std::vector<int64_t> lengths;
  for (int axis = 0; axis <= type.rank(); ++axis) lengths.push_back(element_count(type.shape, axis, type.rank()));
  if (!target.is_cpu()) return lengths;
  for (const ir::View& view : views) {
    if (element_count(view.shape()) != type.size()) continue;
    const ir::Axes axes = view.partition({type.size()}).value().front();
    if (!axes.empty() && std::ranges::count(lengths, axes.back().extent) == 0) lengths.push_back(axes.back().extent);
  }
  return lengths;
}

/// Long rows waste few lanes, but short ones may keep a broadcast or a transposed operand from being gathered.
Sweep cheapest_grid(const Target& target, const Job& job, int widest) {
  const TensorType& type = job.result_type();
  const std::vector<ir::View> views = views_of(job);
  Sweep best;
  double best_cost = std::numeric_limits<double>::infinity();
  for (const int64_t columns : row_lengths(target, type, views)) {
    Sweep sweep{type.size() / columns, columns, std::min(width_along(target, columns), widest),
                target.is_cpu() ? vector_operations(job) : static_cast<double>(job.task.group.members.size())};
    // On a GPU each visit is a work-item, and starting one costs more than gathering a vector does.
    if (!target.is_cpu()) sweep.visit_cost += 12;
    for (const ir::View& view : views) {
      const Addressing address = address_vector(view, {{"row", sweep.rows}, {"column", columns}}, sweep.width);
      sweep.visit_cost += access_cost(target, address, sweep.width);
    }
    const double cost =
        static_cast<double>(sweep.rows) * (static_cast<double>(ceil_div(columns, sweep.width)) * sweep.visit_cost + 2);
    if (cost < best_cost) {
      best_cost = cost;
      best = sweep;
    }
  }
  return best;
}

}  // namespace

Kernel generate_elementwise(KernelBuilder builder, const Job& job) {
  if (std::optional<Kernel> kernel = generate_transpose(builder, job)) return std::move(*kernel);
  // Packing runs once, and mostly moves its lanes one by one. Short vectors do that as fast, and build sooner.
  const int widest = builder.is_constant(job.task.write) ? 4 : builder.target().vector_width();
  Sweep sweep = cheapest_grid(builder.target(), job, widest);
  sweep.band_rows = rows_of(job, sweep.rows == 1 ? sweep.width : sweep.columns);
  add_epilogue(builder, job, sweep.columns, sweep.width);
  builder.include("elementwise.cl");
  const size_t operations = job.task.group.members.size();
  return finish_sweep(std::move(builder), operations == 0 ? "copy" : "elementwise", sweep,
                      static_cast<double>(operations * job.result_type().size()));
}

}  // namespace fusecl::kernels
