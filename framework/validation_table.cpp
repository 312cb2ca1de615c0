// A validation report as text.
#include <fmt/format.h>
#include <fusecl/validate.h>

#include <cmath>

#include "framework/kernel_names.h"
#include "utils/text.h"

namespace fusecl {
namespace {

std::string header(std::string_view first, std::string_view last) {
  return fmt::format("{:<22}{:>10}{:>10}  {:<40}{:<6}{}\n", first, "error", "limit", "worst element: got, want", "",
                     last);
}

std::string row(std::string_view label, const Comparison& comparison, std::string_view description) {
  return fmt::format(
      "{:<22}{:>10.2g}{:>10}  {:<40}{:<6}{}\n", label, comparison.error,
      std::isinf(comparison.tolerance) ? "none" : fmt::format("{:.2g}", comparison.tolerance),
      fmt::format("[{}] {:.7g}, {:.7g}", comparison.worst_index, comparison.worst_got, comparison.worst_want),
      comparison.passed ? "ok" : "FAIL", description);
}

/// `text` as a shell takes it back whole, and runs none of it.
std::string shell_word(std::string_view text) {
  return fmt::format("'{}'", fmt::join(split(printable(text), '\''), R"('\'')"));
}

std::string verdict(const ValidationReport& report) {
  if (const std::optional<size_t> index = report.first_mismatch()) {
    const auto& [kernel, comparison] = report.groups[*index];
    const bool overflows = std::isinf(comparison.worst_got) && std::isfinite(comparison.worst_want);
    return fmt::format("FAILED: group {} is the first that goes wrong{}.\n  layers:    {}\n  operators: {}\n", *index,
                       overflows ? ": its result leaves the range of its type" : "",
                       printable(layers_of(kernel, SIZE_MAX)), fmt::join(kernel.operators, ", "));
  }
  if (!report.passed()) return "FAILED: every group matches its reference, but the outputs differ end to end.\n";
  return "PASSED: every group and every output matches.\n";
}

}  // namespace

std::string to_string(const ValidationReport& report) {
  std::string text = header("group", "layers");
  for (size_t index = 0; index < report.groups.size(); ++index) {
    const auto& [kernel, comparison] = report.groups[index];
    // A lone name stays whole, so that it can be copied into a flag.
    const std::string layers = kernel.layers.size() == 1 ? kernel.layers[0] : layers_of(kernel);
    text += row(fmt::format("{:>4} {}", index, kernel.kind), comparison, printable(layers));
  }
  text += "\n" + header("output against", "name");
  for (size_t index = 0; index < report.outputs.size(); ++index) {
    const OutputReport& output = report.outputs[index];
    const std::string name = printable(output.name);
    text += row(fmt::format("{:>4} reference", index), output.against_reference, name);
    text += row(fmt::format("{:>4} unfused", index), output.against_unfused, name);
    if (output.against_expected) text += row(fmt::format("{:>4} expected", index), *output.against_expected, name);
  }
  text += "\n" + verdict(report);
  if (!report.layers_beyond_half.empty()) text += "Half cannot hold the results of these layers. Keep them in f32:\n";
  for (const std::string& layer : report.layers_beyond_half) text += "  --keep-f32=" + shell_word(layer) + '\n';
  return text;
}

}  // namespace fusecl
