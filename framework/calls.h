// From placed steps to a program: the calls with their addresses, and what work-groups share to run them.
#pragma once

#include "framework/plan.h"

namespace fusecl {

/// Fills in the program of a plan that has its launches and its memory, to which it may add a few words.
void add_program(Plan& plan);

}  // namespace fusecl
