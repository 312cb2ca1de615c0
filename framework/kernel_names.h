// What reports call a kernel.
#pragma once

#include <fusecl/session.h>

namespace fusecl {

std::string operators_of(const KernelSummary& kernel);
/// The layers' names within `width` bytes. Converters join whole paths with ';', and the end of one tells the most.
std::string layers_of(const KernelSummary& kernel, size_t width = 60);

}  // namespace fusecl
