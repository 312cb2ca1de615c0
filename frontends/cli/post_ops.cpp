#include "frontends/cli/post_ops.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "utils/fail.h"
#include "utils/text.h"

namespace fusecl::cli {
namespace {

using operators::Activation;
using operators::Binary;

// In the order of their enumerators.
constexpr std::array<std::string_view, 16> kActivations{
    "identity",   "linear", "relu",      "bounded-relu", "lower-upper-bounded-relu",
    "leaky-relu", "elu",    "soft-relu", "logistic",     "tanh",
    "abs",        "square", "sqrt",      "hard-swish",   "silu",
    "gelu"};
constexpr std::array<std::string_view, 7> kBinaries{"add", "sub", "mul", "div", "min", "max", "prelu"};

size_t parameter_count(Activation::Kind kind) {
  using enum Activation::Kind;
  if (kind == linear || kind == lower_upper_bounded_relu) return 2;
  return kind == bounded_relu || kind == leaky_relu || kind == elu ? 1 : 0;
}

float parse_parameter(std::string_view text) {
  const std::optional<double> value = parse_real(text);
  if (!value) fail("'{}' is not a number", text);
  return static_cast<float>(*value);
}

Activation parse_activation(Activation::Kind kind, std::span<const std::string_view> parameters) {
  if (parameters.size() != parameter_count(kind))
    fail("it takes {} numbers, each behind a colon", parameter_count(kind));
  Activation activation{kind};
  if (!parameters.empty()) activation.a = parse_parameter(parameters[0]);
  if (parameters.size() > 1) activation.b = parse_parameter(parameters[1]);
  return activation;
}

Binary parse_binary(Binary::Kind kind, std::span<const std::string_view> parameters, const operators::Matrix& dst) {
  const bool result_second = !parameters.empty() && parameters.back() == "second";
  if (result_second) parameters = parameters.first(parameters.size() - 1);
  const std::string_view axes = parameters.empty() ? "bmn" : parameters[0];
  if (parameters.size() > 1 || axes.empty() ||
      (axes != "1" && axes.find_first_not_of("bmn") != std::string_view::npos)) {
    fail("it takes the operand's axes, as letters among b, m and n or as 1, and then perhaps 'second'");
  }
  const auto size = [&](char axis, int64_t whole) { return axes.find(axis) == std::string_view::npos ? 1 : whole; };
  return {kind, {dst.data_type, size('b', dst.batch), size('m', dst.rows), size('n', dst.columns)}, result_second};
}

}  // namespace

operators::PostOp parse_post_op(std::string_view text, const operators::Matrix& dst) {
  return with_context(fmt::format("--post-op {}", text), [&]() -> operators::PostOp {
    const std::vector<std::string_view> parts = split(text, ':');
    const auto parameters = std::span(parts).subspan(1);
    if (const auto* name = std::ranges::find(kActivations, parts[0]); name != kActivations.end()) {
      return parse_activation(static_cast<Activation::Kind>(name - kActivations.begin()), parameters);
    }
    if (const auto* name = std::ranges::find(kBinaries, parts[0]); name != kBinaries.end()) {
      return parse_binary(static_cast<Binary::Kind>(name - kBinaries.begin()), parameters, dst);
    }
    fail("the post-ops are {}, {}", fmt::join(kActivations, ", "), fmt::join(kBinaries, ", "));
  });
}

}  // namespace fusecl::cli
