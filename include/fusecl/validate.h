// Proving a compiled graph against unfused references.
#pragma once

#include <fusecl/session.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace fusecl {

/// How far one tensor is from another.
struct Comparison {
  /// |got - want| / |want| in the Euclidean norm for floats, and the largest difference in steps for integers.
  /// Infinite where NaN or infinity stands against anything but itself.
  double error = 0;
  /// The largest error that passes. Infinite where the error is only reported.
  double tolerance = 0;
  /// The element that differs most, in row-major order, and its two values.
  int64_t worst_index = 0;
  double worst_got = 0;
  double worst_want = 0;
  /// False if the error is above the tolerance, or the worst element alone is far outside it.
  bool passed = true;
};

/// Compares two tensors of one shape. Throws `InvalidError` if the shapes differ.
Comparison compare(const Tensor& got, const Tensor& want, double tolerance);

struct ValidationOptions {
  CompileOptions compile{};
  /// Replaces the default tolerance of every float comparison.
  std::optional<double> tolerance{};
  /// Outputs from elsewhere to compare with as well: none, or one for each output.
  std::vector<Tensor> expected{};
  /// Sees each fused group's result as the device computed it, before it is compared. It may alter the tensor,
  /// which plants a fault.
  std::function<void(size_t group, Tensor& result)> on_group{};
};

/// One fused group against the host reference, both given the same inputs.
struct GroupReport {
  KernelSummary kernel;
  Comparison comparison;
};

/// One output of the fused graph, end to end.
struct OutputReport {
  std::string name;
  Comparison against_reference;
  Comparison against_unfused;
  std::optional<Comparison> against_expected;

  bool passed() const;  ///< Whether each comparison passed.
};

struct ValidationReport {
  std::vector<GroupReport> groups;
  std::vector<OutputReport> outputs;
  /// If a group fails under `Precision::f16`: the layers whose results, for these inputs, half cannot hold. They are
  /// in the order they run, and are what `CompileOptions::keep_f32` needs in addition.
  std::vector<std::string> layers_beyond_half{};

  bool passed() const;  ///< Whether every group and every output passed.
  /// The index of the first group that goes wrong.
  std::optional<size_t> first_mismatch() const;
};

/// The report as a table for a terminal, ending with the verdict.
std::string to_string(const ValidationReport& report);

/// Runs the fused graph on the device, the unfused graph on the device and the reference on the host, and compares
/// them. Without `inputs` it draws seeded random ones.
ValidationReport validate(const Graph& graph, const Device& device, const std::vector<Tensor>& inputs = {},
                          const ValidationOptions& options = {});

}  // namespace fusecl
