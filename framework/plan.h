// Everything that compiling decides, before any call to OpenCL.
#pragma once

#include <fusecl/session.h>

#include "framework/memory_manager.h"
#include "framework/scheduler.h"
#include "kernels/program.h"

namespace fusecl {

struct Plan {
  kernels::Target target;
  /// After the mutators.
  ir::Graph graph;
  ir::Layout layout;
  /// The constant ones first; a run starts at `first_run_step`.
  std::vector<kernels::Step> steps;
  size_t first_run_step = 0;
  std::vector<Launch> launches;
  MemoryPlan memory;
  /// Where the work-groups of a chain keep count, if there is one: behind the outputs, to be read back with them.
  std::optional<kernels::Address> chain_state;
  kernels::Program program;
  Inspection inspection;
  /// How often a run computes the graph.
  int repeats = 1;

  kernels::Address address_of(const kernels::Operand& operand) const;
  kernels::Address address_of(ir::StorageId storage) const { return memory.addresses[storage].value(); }
  /// The constants that lie in images, and so in none of the buffers.
  size_t image_bytes() const;
  /// A launch of one step alone.
  Launch launch_of(size_t step) const { return fusecl::launch_of(target, steps, step, step + 1); }
};

kernels::Target make_target(const DeviceInfo& device, const CompileOptions& options);
/// The same, with what a trial shows of the device's matrix units. Anything that is going to run takes this one.
kernels::Target make_target(const Device& device, const CompileOptions& options);

/// A buffer of its own for each input and output, and how it holds its tensor. A port without a layout is dense.
struct SeparatePorts {
  std::map<size_t, ir::PortLayout> inputs{};
  std::map<size_t, ir::PortLayout> outputs{};
};

Plan make_plan(const ir::Graph& graph, const kernels::Target& target, bool fusion,
               const std::optional<SeparatePorts>& ports = {});

/// A plan whose run computes `graph` `times` over, so that a lone layer can be timed in a chain, as a model would hold
/// it. It has no inspection.
Plan make_repeated_plan(const ir::Graph& graph, const kernels::Target& target, int times);

}  // namespace fusecl
