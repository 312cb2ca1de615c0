#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "frontends/cli/page/parts.h"
#include "page_files.inc"

namespace fusecl::cli {
namespace page {
namespace {

std::string figures(const Inspection& inspection, const Costs& costs) {
  std::string html;
  const auto add = [&](std::string_view label, std::string_view value, std::string_view remark) {
    html += fmt::format("<div><dt>{}</dt><dd>{}<small>{}</small></dd></div>", label, value, remark);
  };
  double flops = 0;
  double bytes = 0;
  for (const KernelSummary& kernel : inspection.kernels) {
    flops += kernel.flops;
    bytes += kernel.bytes;
  }
  add("Nodes → kernels", fmt::format("{} → {}", inspection.nodes, inspection.kernels.size()),
      fmt::format("in {} launch{}", inspection.launches, inspection.launches == 1 ? "" : "es"));
  add("Arena", bytes_text(inspection.arena_bytes),
      fmt::format("at least {}; {} without reuse", bytes_text(inspection.arena_lower_bound_bytes),
                  bytes_text(inspection.arena_no_reuse_bytes)));
  add("Constants", bytes_text(inspection.constant_bytes), "as packed on the device");
  add("Arithmetic", flops_text(flops), bytes_text(bytes) + " read and written");
  if (costs.is_time) add("Time", time_text(costs.total), "one kernel at a time");
  return R"(<dl id="figures">)" + html + "</dl>";
}

std::string families_section(const Inspection& inspection, const Costs& costs) {
  const std::map<std::string_view, std::string_view> names{
      {"product", "Matrix products"}, {"window", "Depthwise, pools, resizes"}, {"attention", "Attention"},
      {"reduction", "Reductions"},    {"elementwise", "Element-wise"},         {"movement", "Copies, gathers"}};
  struct Total {
    size_t kernels = 0;
    double cost = 0;
  };
  std::map<std::string_view, Total> totals;
  for (size_t index = 0; index < inspection.kernels.size(); ++index) {
    Total& total = totals[family_of(inspection.kernels[index])];
    ++total.kernels;
    total.cost += costs.each[index];
  }
  std::vector<std::pair<std::string_view, Total>> dearest_first(totals.begin(), totals.end());
  std::ranges::stable_sort(dearest_first, [](const auto& a, const auto& b) { return a.second.cost > b.second.cost; });
  std::string rows;
  for (const auto& [family, total] : dearest_first) {
    rows += fmt::format(R"(<tr class="{}"><td>{}</td><td>{}</td><td>{:.1f}%</td></tr>)", family, names.at(family),
                        total.kernels, costs.total > 0 ? 100 * total.cost / costs.total : 0);
  }
  return fmt::format(
      R"(<section id="families"><table><tr><th><h2>Kernels</h2></th><th>count</th><th>{}</th></tr>{}</table></section>)",
      costs.is_time ? "time" : "FLOP", rows);
}

/// A reason without the layer's name, which it has in quotes.
std::string cause_of(std::string reason) {
  const size_t first = reason.find('\'');
  if (first == std::string::npos) return reason;
  const bool follows_operator = first > 0 && !reason.ends_with("of the graph");
  const size_t length = reason.rfind('\'') - first + 1;
  return follows_operator ? reason.erase(first, length + 1) : reason.replace(first, length, "a value in it");
}

std::string refusals_section(const Inspection& inspection) {
  std::map<std::string, std::vector<size_t>> by_cause;
  for (size_t index = 0; index < inspection.kernels.size(); ++index) {
    const std::string& reason = inspection.kernels[index].stop_reason;
    if (!reason.empty()) by_cause[cause_of(reason)].push_back(index);
  }
  std::vector<std::pair<std::string, std::vector<size_t>>> most_first(by_cause.begin(), by_cause.end());
  std::ranges::stable_sort(most_first, [](const auto& a, const auto& b) { return a.second.size() > b.second.size(); });
  std::string list;
  for (const auto& [cause, kernels] : most_first) {
    list += fmt::format("<details><summary><b>{}×</b> {}</summary><p>{}</p></details>", kernels.size(), escaped(cause),
                        links_to(kernels));
  }
  return list.empty() ? "" : R"(<section id="refusals"><h2>Why fusion ends</h2>)" + list + "</section>";
}

}  // namespace
}  // namespace page

std::string to_html(const PageContents& contents) {
  using namespace page;
  const Inspection& inspection = contents.inspection;
  const Costs costs(contents);
  std::string settings;
  for (const std::string& setting : contents.settings) settings += "<li>" + escaped(setting) + "</li>";
  return fmt::format(
      R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>{title} · fusecl</title>
<style>{style}</style>
</head>
<body>
<header><h1>{title}</h1><ul>{settings}</ul></header>
{figures}
{timeline}
<main>
{graph}
<aside><section id="selected" hidden></section>{families}{refusals}</aside>
</main>
<script>{script}</script>
</body>
</html>
)",
      fmt::arg("title", escaped(contents.title)), fmt::arg("style", kStyle), fmt::arg("settings", settings),
      fmt::arg("figures", figures(inspection, costs)), fmt::arg("timeline", timeline_section(inspection, costs)),
      fmt::arg("graph", graph_section(contents, costs)), fmt::arg("families", families_section(inspection, costs)),
      fmt::arg("refusals", refusals_section(inspection)), fmt::arg("script", kScript));
}

}  // namespace fusecl::cli
