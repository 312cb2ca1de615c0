// Compiling a graph for a device, and running it.
#pragma once

#include <fusecl/device.h>
#include <fusecl/graph.h>

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace fusecl {

struct CompileOptions {
  Precision precision = Precision::f32;
  /// Without it, each node of the graph as written is a kernel of its own.
  bool fusion = true;
  /// Forces one class of kernels instead of the device's own.
  std::optional<KernelClass> kernels{};
  /// Tuning results to use instead of those stored for the device.
  std::filesystem::path tuning{};
  /// Layers whose weights and results stay f32 under `Precision::f16`, by the names that the graph, `inspect` or
  /// `validate` gives them. A name that no layer has is an `InvalidError`.
  std::vector<std::string> keep_f32{};
};

/// One fused group of nodes, which is one kernel.
struct KernelSummary {
  /// The loop that it runs, such as "gemm_register" or "elementwise".
  std::string kind;
  /// The layers that it computes, by their names in the graph or the model file.
  std::vector<std::string> layers;
  /// Its operators, in order.
  std::vector<std::string> operators;
  /// Why the node behind it was not fused in as well. Empty if there is no such node.
  std::string stop_reason;
  TensorType result;
  /// The kernels whose results it reads, by index.
  std::vector<size_t> producers;
  double flops = 0;
  /// The bytes that it must read and write.
  double bytes = 0;
  /// The graph's inputs that it reads and the outputs that it writes, by index.
  std::vector<size_t> inputs{};
  std::vector<size_t> outputs{};
  /// The launch that runs it.
  size_t launch = 0;
};

/// A tensor between kernels, and its place in the arena.
struct ArenaTensor {
  size_t offset = 0;
  size_t bytes = 0;
  /// The kernel that first writes it, and the last that uses it. One that overwrites its operand is the last of the
  /// one tensor and the first of the next.
  size_t first_kernel = 0;
  size_t last_kernel = 0;
  /// As it is stored, which under `Precision::f16` is not the graph's type.
  DataType data_type = DataType::f32;
};

/// What the compiler makes of a graph.
struct Inspection {
  /// The nodes of the graph as written, without inputs and constants.
  size_t nodes = 0;
  /// In the order they run.
  std::vector<KernelSummary> kernels;
  size_t launches = 0;
  size_t arena_bytes = 0;
  /// The most bytes alive at once, with aliases counted once.
  size_t arena_lower_bound_bytes = 0;
  size_t arena_no_reuse_bytes = 0;
  size_t constant_bytes = 0;
  /// The whole OpenCL C program.
  std::string source;
  /// In the order they are first written.
  std::vector<ArenaTensor> arena_tensors{};
};

/// Plans `graph` as `compile` would, without building or allocating anything.
Inspection inspect(const Graph& graph, const Device& device, const CompileOptions& options = {});

/// When one kernel ran, from the start of the run.
struct KernelTime {
  double start_ms = 0;
  double duration_ms = 0;
};

/// A compiled graph with its queue and its memory. Running allocates no device memory and builds nothing.
/// One thread at a time may use a session; different sessions are independent.
class Session {
 public:
  class State;
  explicit Session(std::unique_ptr<State> state);
  Session(Session&& other) noexcept;
  Session& operator=(Session&& other) noexcept;
  ~Session();

  const std::vector<Port>& inputs() const;   ///< The graph's, in its order. Valid while the session lives.
  const std::vector<Port>& outputs() const;  ///< Likewise.

  /// Runs on one tensor for each input, and returns copies of the outputs. Throws `InvalidError`, naming the input,
  /// if a type or a shape is not the graph's.
  std::vector<Tensor> run(const std::vector<Tensor>& inputs);

  /// A view of an input, to fill in place. It keeps its contents across runs, and is valid while the session lives.
  Tensor input(size_t index);
  /// Runs on what the views from `input` hold, and waits until the views from `output` hold the results.
  void run_in_place();
  /// A view of an output, which the next run overwrites. It is valid while the session lives.
  Tensor output(size_t index);

  /// Runs on the inputs that the last run left on the device, waits for the device, and leaves the outputs there.
  void run_on_device();
  /// Like `run_on_device`, one kernel at a time. The times are in the order of `inspection().kernels`.
  std::vector<KernelTime> profile();

  const Inspection& inspection() const;  ///< What was compiled. Valid while the session lives.

 private:
  std::unique_ptr<State> state_;
};

/// Fuses, plans and builds `graph`, and puts its weights on the device. Later changes to `graph` have no effect.
Session compile(const Graph& graph, const Device& device, const CompileOptions& options = {});

}  // namespace fusecl
