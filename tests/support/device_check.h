// The one harness for kernels: a test case only builds a graph.
#pragma once

#include <fusecl/fusecl.h>
#include <gtest/gtest.h>

#include <map>

#include "kernels/target.h"

namespace fusecl {

/// The device that `FUSECL_DEVICE` selects, shared by all tests so that they share its built programs.
const Device& test_device();

/// Whether `FUSECL_FULL_SWEEP` asks for every case instead of a seeded sample.
bool is_full_sweep();

inline bool has_matrix_units() {
  return test_device().info().matrix_units != MatrixUnits::none;
}

kernels::Target test_target(KernelClass kernel_class, Precision precision = Precision::f32);

/// A graph with operands on demand, each with elements of its own.
class TestGraph : public Graph {
 public:
  Value in(Shape shape, DataType type = DataType::f32, Quantization quantization = {});
  /// Random, as `random_tensor` draws them; floats are multiplied by `scale`.
  Value weights(Shape shape, DataType type = DataType::f32, double scale = 1);
  void out(const Value& value) { output("out" + std::to_string(outputs().size()), value); }

  /// One seeded tensor for each input.
  std::vector<Tensor> draw_inputs(uint32_t seed = 0) const;

 private:
  uint32_t seed_ = 1000;
};

/// Runs `graph` step by step over an arena of NaN. Each step may change only the elements of its own result, so every
/// other tensor is a guard band; and each output must match the reference. Draws inputs if none are given.
testing::AssertionResult matches_reference(const TestGraph& graph, const kernels::Target& target,
                                           std::vector<Tensor> inputs = {});

/// A CPU of `cores` cores that wake quickly, so that even small graphs are cut into bands.
kernels::Target eager_cpu(int cores);

/// Whether a whole run over an arena of NaN gives the very bits that the steps give when launched one by one. Adds the
/// steps that ran in bands to `banded`, by their kind.
testing::AssertionResult launches_match_steps(const TestGraph& graph, const kernels::Target& target,
                                              std::map<std::string, int>& banded);

/// A suite whose tests run once with each class of kernels.
class KernelTest : public testing::TestWithParam<KernelClass> {
 protected:
  void SetUp() override {
    if (GetParam() == KernelClass::matrix && !has_matrix_units()) GTEST_SKIP() << "the device has no matrix units";
  }

  testing::AssertionResult matches(std::vector<Tensor> inputs = {}, Precision precision = Precision::f32) const {
    return matches_reference(graph_, test_target(GetParam(), precision), std::move(inputs));
  }

  TestGraph graph_;
};

#define FUSECL_FOR_KERNEL_CLASSES(Suite, ...)                         \
  INSTANTIATE_TEST_SUITE_P(Each, Suite, testing::Values(__VA_ARGS__), \
                           [](const auto& test) { return std::string(to_string(test.param)); })

}  // namespace fusecl
