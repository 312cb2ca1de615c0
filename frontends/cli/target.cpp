#include "frontends/cli/target.h"

namespace fusecl::cli {

void TargetFlags::declare(Flags& flags) {
  declare_for_operator(flags);
  flags.add_choice("--precision", "The arithmetic of float layers (default: f32)", precision_,
                   {{"f32", Precision::f32}, {"tf32", Precision::tf32}, {"f16", Precision::f16}});
  flags.add_repeated({"--keep-f32", "LAYER", "A layer that stays f32 under --precision f16; may be repeated"},
                     keep_f32_);
  flags.add_switch("--no-fusion", "Run each node as a kernel of its own", no_fusion_);
}

void TargetFlags::declare_for_operator(Flags& flags) {
  flags.add_text({"--device", "gpu|cpu|INDEX|NAME", "The device (default: FUSECL_DEVICE, else the strongest GPU)"},
                 device_);
  flags.add_choice("--kernels", "Force one device class's kernels", kernels_,
                   {{"cpu", KernelClass::cpu},
                    {"mobile", KernelClass::mobile},
                    {"desktop", KernelClass::desktop},
                    {"matrix", KernelClass::matrix}});
  flags.add_text({"--tuning", "FILE", "Tuning results to use instead of those stored for the device"}, tuning_);
}

Device TargetFlags::device() const {
  return device_.empty() ? Device::best() : Device::select(device_);
}

CompileOptions TargetFlags::options() const {
  return {
      .precision = precision_, .fusion = !no_fusion_, .kernels = kernels_, .tuning = tuning_, .keep_f32 = keep_f32_};
}

}  // namespace fusecl::cli
