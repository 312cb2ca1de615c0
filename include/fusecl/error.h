// The exceptions that fusecl throws.
#pragma once

#include <stdexcept>

namespace fusecl {

/// The base of every exception that fusecl throws. `what()` is a complete message for a person.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The request is wrong: shapes that do not fit, a damaged file, an option out of range.
class InvalidError : public Error {
 public:
  using Error::Error;
};

/// The request is well formed, but fusecl does not implement it or it is past a stated limit.
class UnsupportedError : public Error {
 public:
  using Error::Error;
};

/// There is no usable OpenCL device, or the device failed.
class DeviceError : public Error {
 public:
  using Error::Error;
};

}  // namespace fusecl
