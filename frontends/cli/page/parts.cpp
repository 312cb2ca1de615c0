#include "frontends/cli/page/parts.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "utils/text.h"

namespace fusecl::cli::page {
namespace {

/// Three digits of `value`, in the largest of `units` that leaves a whole part. Each is `step` of the one before.
std::string scaled_text(double value, std::span<const char* const> units, double step = 1000) {
  for (; value >= 999.5 && units.size() > 1; value /= step) units = units.subspan(1);
  return fmt::format("{:.{}f} {}", value,
                     value >= 99.95 || value == std::floor(value) ? 0
                     : value >= 9.995                             ? 1
                                                                  : 2,
                     units.front());
}

}  // namespace

std::string escaped(std::string_view text) {
  std::string result;
  for (const char letter : printable(text)) {
    const bool is_markup = std::string_view("<>&\"'").find(letter) != std::string_view::npos;
    result += is_markup ? fmt::format("&#{};", int{letter}) : std::string(1, letter);
  }
  return result;
}

std::string bytes_text(double bytes) {
  return scaled_text(bytes, std::array{"B", "KiB", "MiB", "GiB"}, 1024);
}

std::string flops_text(double flops) {
  return scaled_text(flops, std::array{"FLOP", "kFLOP", "MFLOP", "GFLOP", "TFLOP"});
}

std::string time_text(double milliseconds) {
  return scaled_text(1000 * milliseconds, std::array{"µs", "ms", "s"});
}

std::string links_to(const std::vector<size_t>& kernels) {
  std::string links;
  for (const size_t kernel : kernels) links += fmt::format(R"(<a href="#kernel-{0}">{0}</a> )", kernel);
  return links;
}

std::string_view family_of(const KernelSummary& kernel) {
  const std::string& kind = kernel.kind;
  if (kind.starts_with("attention")) return "attention";
  if (kind == "copy" || kind == "pack" || kind == "gather") return "movement";
  if (kind == "elementwise") return "elementwise";
  if (kind == "rows" || kind == "column_sums" || kind == "running_sum" || kind == "top_k") return "reduction";
  return kind.starts_with("gemm") || kind.starts_with("product") ? "product" : "window";
}

Costs::Costs(const PageContents& contents) : is_time(!contents.milliseconds.empty()) {
  for (const KernelSummary& kernel : contents.inspection.kernels) {
    const double cost = each.emplace_back(is_time ? contents.milliseconds.at(each.size()) : kernel.flops);
    largest = std::max(largest, cost);
    total += cost;
  }
}

}  // namespace fusecl::cli::page
