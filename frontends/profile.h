// Timing each kernel of a session, for the command line and for Python.
#pragma once

#include <fusecl/session.h>

namespace fusecl {

/// Each kernel's median time in milliseconds, on the inputs that the last run left.
std::vector<double> profile_kernels(Session& session);

struct KernelProfile {
  KernelSummary kernel;
  double ms = 0;
  /// Of the time of all kernels, from 0 to 1.
  double share = 0;

  double gflop_per_s() const { return kernel.flops / ms / 1e6; }
  double gb_per_s() const { return kernel.bytes / ms / 1e6; }
};

struct Profile {
  /// In the order they run.
  std::vector<KernelProfile> kernels;
};

/// `profile_kernels`, with each time beside its kernel.
Profile make_profile(Session& session);
/// The profile as a table for a terminal.
std::string to_string(const Profile& profile);

}  // namespace fusecl
