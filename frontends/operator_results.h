// What the translator of a file's operator gives, whatever the format.
#pragma once

#include <fusecl/graph.h>

namespace fusecl {

/// A value for each of the operator's outputs. Most translators return a lone value.
struct Results : std::vector<Value> {
  Results() = default;
  Results(Value only) : vector{std::move(only)} {}                   // NOLINT(google-explicit-constructor)
  Results(std::vector<Value> values) : vector(std::move(values)) {}  // NOLINT(google-explicit-constructor)
};

}  // namespace fusecl
