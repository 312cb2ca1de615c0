// The flags that say where and how a graph is compiled.
#pragma once

#include <fusecl/session.h>

#include "frontends/cli/command.h"

namespace fusecl::cli {

class TargetFlags {
 public:
  void declare(Flags& flags);
  /// Only those that do not concern a graph.
  void declare_for_operator(Flags& flags);

  Device device() const;
  CompileOptions options() const;

 private:
  std::string device_;
  Precision precision_ = Precision::f32;
  std::vector<std::string> keep_f32_;
  bool no_fusion_ = false;
  std::optional<KernelClass> kernels_;
  std::string tuning_;
};

}  // namespace fusecl::cli
