// Putting kernel bodies into one OpenCL program, behind `__kernel` entry points.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kernels/kernel.h"

namespace fusecl::kernels {

/// A place in one of a plan's buffers.
struct Address {
  size_t buffer = 0;
  size_t offset = 0;
};

/// `address` as an expression inside the dispatcher.
std::string to_source(const Address& address);
/// The parameters of an entry point that takes `count` buffers, each with a byte offset.
std::string buffer_parameters(size_t count);
/// A statement that declares `operands` for the body number `body`. `address` is a pattern for each one's address, in
/// which {0} stands for its number.
std::string declare_operands(const Kernel& kernel, size_t body, std::string_view address);

/// A kernel with the addresses of its operands.
struct Call {
  const Kernel* kernel = nullptr;
  std::vector<Address> addresses{};
  /// Whether the dispatcher runs it, instead of an entry point of its own.
  bool is_dispatched = false;
  /// Which dispatcher, on a GPU.
  int dispatcher = 0;
  /// Whether a GPU takes its tiles from the last to the first.
  bool is_backwards = false;
  /// If not empty, the call computes only this band. Such calls come last, and are on a CPU only.
  Range rows{};
};

/// An expression for the tile that `call` takes in place number `place`.
std::string tile_in_place(const Call& call, std::string_view place);

/// The name of an entry point that runs the calls [first, end). Before those two it takes a buffer and a byte offset
/// for each of the plan's buffers. On a CPU it is the only one: drivers compile and load each entry point on its own,
/// and one for all halves the time to start. On a GPU it runs chains.
inline std::string dispatcher_name(int dispatcher) {
  return dispatcher == 0 ? "dispatch" : "dispatch_" + std::to_string(dispatcher);
}

struct Program {
  std::string source;
  /// For each call, a dispatcher or an entry point of its own. That takes a buffer and a byte offset for each operand,
  /// and runs one tile in each work-group.
  std::vector<std::string> entries;
};

/// The ints of the `Claims` in dispatch.cl.
inline int64_t claim_words(const Target& target) {
  return 1 + 2 * int64_t{target.device.compute_units};
}

/// Calls with the same body share it. `chain_state` is needed if any call on a GPU is dispatched, and `band_claims` if
/// any call has rows.
Program assemble_program(const Target& target, const std::vector<Call>& calls, size_t buffer_count,
                         const std::optional<Address>& chain_state = {}, const Address& band_claims = {});

}  // namespace fusecl::kernels
