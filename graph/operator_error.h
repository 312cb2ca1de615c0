// Errors that name the operator they arose in.
#pragma once

#include <fusecl/error.h>

#include <string>
#include <utility>

namespace fusecl {

/// Why an operator refused its operands, without the operator's name.
struct Refusal {
  std::string reason;
};

template <class Base>
struct OperatorError : Base, Refusal {
  OperatorError(const std::string& call, const std::string& why) : Base(call + ": " + why), Refusal{why} {}
};

/// Runs `body`, and puts `describe_call()` in front of any error. Where operators are composed of others, the
/// outermost is the one that the caller wrote, so its name replaces theirs.
template <class Describe, class Body>
auto naming_errors(const Describe& describe_call, const Body& body) {
  const auto reason_of = [](const Error& error) {
    const auto* refusal = dynamic_cast<const Refusal*>(&error);
    return refusal != nullptr ? refusal->reason : error.what();
  };
  try {
    return body();
  } catch (const InvalidError& error) {
    throw OperatorError<InvalidError>(describe_call(), reason_of(error));
  } catch (const UnsupportedError& error) {
    throw OperatorError<UnsupportedError>(describe_call(), reason_of(error));
  }
}

}  // namespace fusecl
