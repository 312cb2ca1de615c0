// Throwing fusecl's exceptions with a formatted message.
#pragma once

#include <fmt/core.h>
#include <fusecl/error.h>

#include <utility>

namespace fusecl {

/// Throws an `Exception`: by default, the caller's request is wrong.
template <class Exception = InvalidError, class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> message, Args&&... args) {
  throw Exception(fmt::format(message, std::forward<Args>(args)...));
}

}  // namespace fusecl
