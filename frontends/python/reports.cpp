#include "frontends/python/reports.h"

#include <fusecl/tune.h>

#include "framework/kernel_names.h"
#include "frontends/profile.h"
#include "graph/ir.h"

namespace fusecl::python {
namespace {

ValidationReport validate_graph(const Target& target, const Graph& graph, const Arrays& inputs, const Arrays& expected,
                                std::optional<double> tolerance) {
  return validate_with(target, snapshot(graph),
                       inputs.is_none() ? std::vector<Tensor>{} : to_tensors(inputs, graph.inputs()), expected,
                       tolerance);
}

Inspection inspect_graph(const Target& target, const Graph& graph) {
  const Graph fixed = snapshot(graph);
  const UsingDevice using_device;
  return inspect(fixed, target.device, target.options);
}

TuningReport tune_graph(const Target& target, const Graph& graph, double budget_seconds,
                        const Hinted<"collections.abc.Callable[[float], object]">& on_progress) {
  const Graph fixed = snapshot(graph);
  const auto report_progress = [&](double done) {
    const nb::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();  // Ctrl-C
    if (!on_progress.is_none()) on_progress(done);
  };
  const UsingDevice using_device;
  return tune(fixed, target.device, {target.options, budget_seconds, report_progress});
}

void add_inspection(nb::module_& module) {
  nb::class_<KernelSummary>(module, "KernelSummary", "One fused group of nodes, which is one kernel.")
      .def_ro("kind", &KernelSummary::kind, "The loop that it runs.")
      .def_ro("layers", &KernelSummary::layers)
      .def_ro("operators", &KernelSummary::operators)
      .def_ro("stop_reason", &KernelSummary::stop_reason, "Why the node behind it was not fused in as well.")
      .def_ro("producers", &KernelSummary::producers, "The kernels whose results it reads, by index.")
      .def_ro("flops", &KernelSummary::flops)
      .def_ro("bytes", &KernelSummary::bytes)
      .def_prop_ro("shape", [](const KernelSummary& self) { return to_tuple(self.result.shape); })
      .def("__repr__", [](const KernelSummary& self) {
        return fmt::format("<KernelSummary {} {}: {}>", self.kind, to_string(self.result), operators_of(self));
      });

  nb::class_<Inspection>(module, "Inspection", "What the compiler makes of a graph.")
      .def_ro("nodes", &Inspection::nodes)
      .def_ro("kernels", &Inspection::kernels)
      .def_ro("launches", &Inspection::launches)
      .def_ro("arena_bytes", &Inspection::arena_bytes)
      .def_ro("arena_lower_bound_bytes", &Inspection::arena_lower_bound_bytes)
      .def_ro("arena_no_reuse_bytes", &Inspection::arena_no_reuse_bytes)
      .def_ro("constant_bytes", &Inspection::constant_bytes)
      .def_ro("source", &Inspection::source, "The whole OpenCL C program.")
      .def("__repr__", [](const Inspection& self) {
        return fmt::format("<Inspection: {} nodes, {} kernels, {} launches, an arena of {} bytes>", self.nodes,
                           self.kernels.size(), self.launches, self.arena_bytes);
      });
  def_with_target(module, "inspect", inspect_graph, "graph"_a, nb::kw_only(),
                  "Plans `graph` as `compile` would, without building or allocating anything.");
}

void add_validation(nb::module_& module) {
  nb::class_<Comparison>(module, "Comparison", "How far one tensor is from another.")
      .def_ro("error", &Comparison::error, "Relative in the Euclidean norm for floats, and in steps for integers.")
      .def_ro("tolerance", &Comparison::tolerance)
      .def_ro("worst_index", &Comparison::worst_index, "The element that differs most, in row-major order.")
      .def_ro("worst_got", &Comparison::worst_got)
      .def_ro("worst_want", &Comparison::worst_want)
      .def_ro("passed", &Comparison::passed)
      .def("__repr__", [](const Comparison& self) {
        return fmt::format("<Comparison {}: error {:.2g}, tolerance {:.2g}>", self.passed ? "passed" : "failed",
                           self.error, self.tolerance);
      });
  nb::class_<GroupReport>(module, "GroupReport", "One fused group against the host reference, on the same inputs.")
      .def_ro("kernel", &GroupReport::kernel)
      .def_ro("comparison", &GroupReport::comparison);
  nb::class_<OutputReport>(module, "OutputReport", "One output of the fused graph, end to end.")
      .def_ro("name", &OutputReport::name)
      .def_ro("against_reference", &OutputReport::against_reference)
      .def_ro("against_unfused", &OutputReport::against_unfused)
      .def_ro("against_expected", &OutputReport::against_expected)
      .def_prop_ro("passed", &OutputReport::passed);
  nb::class_<ValidationReport>(module, "ValidationReport", "It is true if it passed, and prints as a table.")
      .def_ro("groups", &ValidationReport::groups)
      .def_ro("outputs", &ValidationReport::outputs)
      .def_ro("layers_beyond_half", &ValidationReport::layers_beyond_half, "What `keep_f32` needs in addition.")
      .def_prop_ro("passed", &ValidationReport::passed)
      .def_prop_ro("first_mismatch", &ValidationReport::first_mismatch, "The index of the first group that goes wrong.")
      .def("__bool__", &ValidationReport::passed)
      .def("__repr__", [](const ValidationReport& self) { return printable_lines(trim(to_string(self))); });
  def_with_target(module, "validate", validate_graph, "graph"_a, "inputs"_a = nb::none(), nb::kw_only(),
                  "expected"_a = nb::none(), "tolerance"_a = nb::none(),
                  "Compares the fused graph with the unfused one, the host reference and any `expected` outputs. "
                  "Without `inputs` it draws seeded random ones.");
}

void add_profiles(nb::module_& module) {
  nb::class_<KernelProfile>(module, "KernelProfile", "A kernel and its median time.")
      .def_ro("kernel", &KernelProfile::kernel)
      .def_ro("ms", &KernelProfile::ms)
      .def_ro("share", &KernelProfile::share, "Of the time of all kernels, from 0 to 1.")
      .def_prop_ro("gflop_per_s", &KernelProfile::gflop_per_s)
      .def_prop_ro("gb_per_s", &KernelProfile::gb_per_s);
  nb::class_<Profile>(module, "Profile", "The kernels in the order they run, each timed alone. It prints as a table.")
      .def_ro("kernels", &Profile::kernels)
      .def("__repr__", [](const Profile& self) { return std::string(trim(to_string(self))); });
}

void add_tuning(nb::module_& module) {
  nb::class_<TunedLayer>(module, "TunedLayer", "One product or convolution, which stands for all those of its size.")
      .def_ro("name", &TunedLayer::name)
      .def_ro("count", &TunedLayer::count)
      .def_ro("problem", &TunedLayer::problem)
      .def_ro("choice", &TunedLayer::choice)
      .def_ro("built_in_ms", &TunedLayer::built_in_ms)
      .def_ro("tuned_ms", &TunedLayer::tuned_ms);
  nb::class_<TuningReport>(module, "TuningReport")
      .def_ro("layers", &TuningReport::layers, "The layers that the budget reached.")
      .def_ro("layers_left", &TuningReport::layers_left)
      .def_ro("file", &TuningReport::file);
  def_with_target(module, "tune", tune_graph, "graph"_a, nb::kw_only(), "budget_seconds"_a = 60.0,
                  "on_progress"_a = nb::none(),
                  "Searches for the fastest kernels of `graph`, and stores them for later compilations.");
}

}  // namespace

Graph snapshot(const Graph& graph) {
  return Graph(std::make_shared<ir::Graph>(*graph.ir()));
}

ValidationReport validate_with(const Target& target, const Graph& graph, const std::vector<Tensor>& inputs,
                               const Arrays& expected, std::optional<double> tolerance) {
  ValidationOptions options{.compile = target.options, .tolerance = tolerance};
  if (!expected.is_none()) options.expected = to_tensors(expected, graph.outputs(), "output");
  const UsingDevice using_device;
  return validate(graph, target.device, inputs, options);
}

void add_reports(nb::module_& module) {
  add_inspection(module);
  add_validation(module);
  add_profiles(module);
  add_tuning(module);
}

}  // namespace fusecl::python
