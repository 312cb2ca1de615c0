// What the operators share, and a whole graph as an operator on the caller's queue and buffers.
//
// Each operator has three steps. `validate` says whether a description is legal, and builds nothing. `configure` builds
// the kernels, and throws what `validate` would have said. `run` queues them and returns at once.
#pragma once

#include <fusecl/queue.h>
#include <fusecl/session.h>

#include <string>
#include <vector>

namespace fusecl::operators {

/// Operands start at multiples of this many bytes in their buffers. A `Matrix` can add any offset of its own.
inline constexpr size_t kBufferAlignment = 16;

/// True if a description is legal.
struct Status {
  /// Why it is not.
  std::string reason{};
  /// Whether it is well formed, but past a limit of fusecl or of the device.
  bool is_unsupported = false;

  explicit operator bool() const { return reason.empty(); }
};

/// Built kernels, with their constants and their scratch memory. One thread at a time may use an operator. Its runs
/// take turns with the scratch memory, even on different queues.
class Operator {
 public:
  class State;
  Operator(Operator&& other) noexcept;
  Operator& operator=(Operator&& other) noexcept;
  ~Operator();

  const Inspection& inspection() const;  ///< What was built. Valid while the operator lives.

 protected:
  explicit Operator(std::unique_ptr<State> state);
  State& state() const { return *state_; }

 private:
  std::unique_ptr<State> state_;
};

/// Any graph, with each input and output dense in a buffer of the caller's.
class Network : public Operator {
 public:
  static Status validate(const Device& device, const Graph& graph, const CompileOptions& options = {});
  static Network configure(const Device& device, const Graph& graph, const CompileOptions& options = {});

  const std::vector<Port>& inputs() const { return inputs_; }    ///< In the order of `run`'s buffers.
  const std::vector<Port>& outputs() const { return outputs_; }  ///< Likewise.

  /// Queues a run behind the events `after`, and flushes the queue, so that it starts while the host goes on. As with
  /// every operator, it throws `InvalidError`, naming the operand, if a buffer is absent, too small, misaligned or of
  /// another context. It also does if an output overlaps another operand.
  Event run(const Queue& queue, const std::vector<Buffer>& inputs, const std::vector<Buffer>& outputs,
            const std::vector<Event>& after = {});

 private:
  Network(std::unique_ptr<State> state, const Graph& graph);

  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
};

}  // namespace fusecl::operators
