// Throwing fusecl's exceptions with a formatted message.
#pragma once

#include <fmt/core.h>
#include <fusecl/error.h>

#include <string_view>
#include <utility>

namespace fusecl {

/// Throws an `Exception`: by default, the caller's request is wrong.
template <class Exception = InvalidError, class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> message, Args&&... args) {
  throw Exception(fmt::format(message, std::forward<Args>(args)...));
}

/// Returns `action()`. If that finds its input invalid or unsupported, the message gains "`context`: " in front.
template <class Action>
decltype(auto) with_context(std::string_view context, const Action& action) {
  try {
    return action();
  } catch (const InvalidError& error) {
    fail("{}: {}", context, error.what());
  } catch (const UnsupportedError& error) {
    fail<UnsupportedError>("{}: {}", context, error.what());
  }
}

}  // namespace fusecl
