#include <fmt/format.h>

#include <optional>

#include "framework/kernel_names.h"
#include "frontends/cli/page/lanes.h"
#include "frontends/cli/page/parts.h"

namespace fusecl::cli::page {
namespace {

/// In pixels, as in page.css.
constexpr double kRowHeight = 52;
constexpr double kLaneWidth = 20;
constexpr double kWidestDrawing = 180;
constexpr size_t kOperatorsShown = 7;

/// A kernel or a port.
struct Row {
  std::optional<size_t> kernel;
  const Port* port = nullptr;
  std::string_view role{};
};

/// The kernels in the order they run, with each input before its first reader and each output behind its last writer.
class Rows {
 public:
  explicit Rows(const PageContents& contents) {
    const std::vector<KernelSummary>& kernels = contents.inspection.kernels;
    std::vector<std::vector<size_t>> writers(contents.outputs.size());
    for (size_t index = 0; index < kernels.size(); ++index) {
      for (const size_t output : kernels[index].outputs) writers[output].push_back(index);
    }
    std::vector<std::optional<size_t>> input_rows(contents.inputs.size());
    const auto row_of_input = [&](size_t input) {
      if (!input_rows[input]) input_rows[input] = add({{}, &contents.inputs[input], "input"}, {});
      return *input_rows[input];
    };
    const auto add_output = [&](size_t output) {
      add({{}, &contents.outputs[output], "output"}, rows_of(writers[output]));
    };
    for (size_t index = 0; index < kernels.size(); ++index) {
      std::vector<size_t> its_sources = rows_of(kernels[index].producers);
      for (const size_t input : kernels[index].inputs) its_sources.push_back(row_of_input(input));
      kernel_rows_.push_back(add({index}, std::move(its_sources)));
      for (const size_t output : kernels[index].outputs) {
        if (writers[output].back() == index) add_output(output);
      }
    }
    for (size_t input = 0; input < input_rows.size(); ++input) row_of_input(input);
    for (size_t output = 0; output < writers.size(); ++output) {
      if (writers[output].empty()) add_output(output);
    }
  }

  std::vector<Row> all;
  /// For each row, those that it reads.
  std::vector<std::vector<size_t>> sources;

 private:
  size_t add(const Row& row, std::vector<size_t> its_sources) {
    all.push_back(row);
    sources.push_back(std::move(its_sources));
    return all.size() - 1;
  }

  std::vector<size_t> rows_of(std::vector<size_t> kernels) const {
    for (size_t& kernel : kernels) kernel = kernel_rows_[kernel];
    return kernels;
  }

  std::vector<size_t> kernel_rows_;
};

std::string drawing(const Rows& rows, const std::vector<KernelSummary>& kernels) {
  const std::vector<size_t> lanes = assign_lanes(rows.sources);
  const auto lane_count = static_cast<double>(std::ranges::max(lanes) + 1);
  const double step = std::min(kLaneWidth, kWidestDrawing / lane_count);
  const auto x = [&](size_t row) { return kLaneWidth + step * static_cast<double>(lanes[row]); };
  const auto y = [](size_t row) { return kRowHeight * (static_cast<double>(row) + 0.5); };
  const auto family = [&](const Row& row) { return row.kernel ? family_of(kernels[*row.kernel]) : "port"; };
  const auto number = [](const Row& row) { return row.kernel ? std::to_string(*row.kernel) : ""; };

  std::string edges;
  std::string nodes;
  for (size_t index = 0; index < rows.all.size(); ++index) {
    const Row& row = rows.all[index];
    // An edge runs down its value's lane, and turns to its reader within the last row.
    for (const size_t source : rows.sources[index]) {
      edges += fmt::format(R"(<path class="edge" data-from="{0}" data-to="{1}" )"
                           R"(d="M{2:.1f} {3}V{4}C{2:.1f} {5} {6:.1f} {5} {6:.1f} {7}"/>)"
                           "\n",
                           number(rows.all[source]), number(row), x(source), y(source), y(index) - 0.8 * kRowHeight,
                           y(index) - 0.4 * kRowHeight, x(index), y(index));
    }
    nodes += fmt::format(R"(<circle class="node {}" cx="{:.1f}" cy="{}" r="6"/>)"
                         "\n",
                         family(row), x(index), y(index));
  }
  return fmt::format(R"(<svg class="lanes" width="{:.0f}" height="{}" aria-hidden="true">{}{}</svg>)",
                     2 * kLaneWidth + step * (lane_count - 1), kRowHeight * static_cast<double>(rows.all.size()), edges,
                     nodes);
}

std::string port_row(const Row& row) {
  return fmt::format(R"(<li class="row port"><span class="number"></span><span class="what"><span class="group">)"
                     R"(<b>{}</b></span><span class="name"><bdi>{}</bdi></span></span><code>{}</code></li>)"
                     "\n",
                     row.role, escaped(row.port->name), to_string(row.port->type));
}

std::string operator_chips(const std::vector<std::string>& operators) {
  const size_t shown = operators.size() > kOperatorsShown ? kOperatorsShown - 1 : operators.size();
  std::string chips;
  for (const std::string& name : std::span(operators).first(shown)) chips += "<b>" + escaped(name) + "</b>";
  return shown == operators.size() ? chips : chips + fmt::format("<b>+{}</b>", operators.size() - shown);
}

/// What the side panel shows of a kernel.
std::string details(const PageContents& contents, size_t index, const std::vector<size_t>& readers) {
  const KernelSummary& kernel = contents.inspection.kernels[index];
  std::string list;
  const auto add = [&](std::string_view term, std::string_view html) {
    if (!html.empty()) list += fmt::format("<dt>{}</dt><dd>{}</dd>", term, html);
  };
  const auto neighbours = [](const std::vector<size_t>& kernels, const std::vector<size_t>& indices,
                             const std::vector<Port>& ports) {
    std::string html = links_to(kernels);
    for (const size_t port : indices) html += "<p>" + escaped(ports[port].name) + "</p>";
    return html;
  };
  std::string layers;
  for (const std::string& layer : kernel.layers) layers += R"(<p class="findable">)" + escaped(layer) + "</p>";

  add("Operators", R"(<p class="findable">)" + escaped(operators_of(kernel)) + "</p>");
  add("Result", to_string(kernel.result));
  add("Fusion ends", escaped(kernel.stop_reason));
  add("Reads", neighbours(kernel.producers, kernel.inputs, contents.inputs));
  add("Feeds", neighbours(readers, kernel.outputs, contents.outputs));
  add("Work", fmt::format("{}, {} moved", flops_text(kernel.flops), bytes_text(kernel.bytes)));
  if (const double ms = contents.milliseconds.empty() ? 0 : contents.milliseconds[index]; ms > 0) {
    add("Time", fmt::format("{}: {:.1f} GFLOP/s, {:.1f} GB/s", time_text(ms), kernel.flops / ms / 1e6,
                            kernel.bytes / ms / 1e6));
  }
  add("Launch", fmt::format("{} of {}", kernel.launch + 1, contents.inspection.launches));
  add("Layers", layers);
  return fmt::format(R"(<div class="details {}"><h3>Kernel {} <code class="findable">{}</code></h3><dl>{}</dl></div>)",
                     family_of(kernel), index, escaped(kernel.kind), list);
}

std::string kernel_row(const PageContents& contents, const Costs& costs, size_t index,
                       const std::vector<size_t>& readers) {
  constexpr size_t kLongestNames = 72;
  const KernelSummary& kernel = contents.inspection.kernels[index];
  return fmt::format(
      R"(<li class="row {1}" id="kernel-{0}" data-kernel="{0}"><span class="number">{0}</span>)"
      R"(<span class="what"><span class="group">{2}</span><span class="name"><bdi>{3}</bdi></span></span>)"
      R"(<code>{4}</code><span class="cost">{5}<i style="width:{6:.1f}%"></i></span>{7}</li>)"
      "\n",
      index, family_of(kernel), operator_chips(kernel.operators), escaped(layers_of(kernel, kLongestNames)),
      to_string(kernel.result), costs.text(costs.each[index]), 100 * costs.beside_largest(index),
      details(contents, index, readers));
}

}  // namespace

std::string graph_section(const PageContents& contents, const Costs& costs) {
  const std::vector<KernelSummary>& kernels = contents.inspection.kernels;
  std::vector<std::vector<size_t>> readers(kernels.size());
  for (size_t index = 0; index < kernels.size(); ++index) {
    for (const size_t producer : kernels[index].producers) readers[producer].push_back(index);
  }
  const Rows rows(contents);
  std::string list;
  for (const Row& row : rows.all)
    list += row.kernel ? kernel_row(contents, costs, *row.kernel, readers[*row.kernel]) : port_row(row);
  return fmt::format(R"(<section id="graph"><div class="heading"><h2>Fused graph</h2><output></output>)"
                     R"(<input type="search" placeholder="Find a layer or an operator" aria-label="Find"></div>)"
                     R"(<div class="graph">{}<ol>{}</ol></div></section>)",
                     drawing(rows, kernels), list);
}

}  // namespace fusecl::cli::page
