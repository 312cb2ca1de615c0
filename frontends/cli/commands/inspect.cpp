// fusecl inspect
#include <array>

#include "framework/kernel_names.h"
#include "frontends/cli/kernel_summary.h"
#include "frontends/cli/page/page.h"
#include "frontends/cli/target.h"
#include "frontends/cli/workload.h"
#include "frontends/profile.h"
#include "graph/random_inputs.h"
#include "utils/file.h"
#include "utils/text.h"

namespace fusecl::cli {
namespace {

std::string size_text(size_t bytes) {
  const double kibibytes = static_cast<double>(bytes) / 1024;
  return kibibytes < 10240 ? fmt::format("{:.1f} KiB", kibibytes) : fmt::format("{:.1f} MiB", kibibytes / 1024);
}

std::string to_text(const Inspection& inspection, const Graph& graph, const Device& device) {
  Table ports;
  for (const Port& port : graph.inputs()) ports.push_back({"input", to_string(port.type), port.name});
  for (const Port& port : graph.outputs()) ports.push_back({"output", to_string(port.type), port.name});

  Table kernels{{"kernel", "kind", "result", "operators", "layers"}};
  Table reasons{{"kernel", "why it fused no further"}};
  for (const KernelSummary& kernel : inspection.kernels) {
    const std::string index = std::to_string(kernels.size() - 1);
    kernels.push_back({index, kernel.kind, to_string(kernel.result), operators_of(kernel), layers_of(kernel)});
    if (!kernel.stop_reason.empty()) reasons.push_back({index, kernel.stop_reason});
  }

  const Table totals{
      {"device", device.info().name},
      {"nodes", std::to_string(inspection.nodes)},
      {"kernels", std::to_string(inspection.kernels.size())},
      {"launches", std::to_string(inspection.launches)},
      {"arena", fmt::format("{} (lower bound {}, without reuse {})", size_text(inspection.arena_bytes),
                            size_text(inspection.arena_lower_bound_bytes), size_text(inspection.arena_no_reuse_bytes))},
      {"constants", size_text(inspection.constant_bytes)}};
  return format_table(ports, "<<<") + '\n' + format_table(kernels, "><<<<") + '\n' +
         (reasons.size() > 1 ? format_table(reasons, "><") + '\n' : "") + format_table(totals, "<<");
}

Json::Members to_json(const Inspection& inspection, const Graph& graph, const Device& device) {
  const auto list_ports = [](const std::vector<Port>& ports) {
    std::vector<Json> list;
    list.reserve(ports.size());
    for (const auto& [name, type] : ports) {
      list.push_back(Json::object({{"name", name}, {"type", to_string(type.data_type)}, {"shape", type.shape}}));
    }
    return list;
  };
  std::vector<Json> groups;
  for (const KernelSummary& kernel : inspection.kernels) groups.push_back(Json::object(cli::to_json(kernel)));
  std::vector<Json> tensors;
  for (const ArenaTensor& tensor : inspection.arena_tensors) {
    tensors.push_back(Json::object({{"offset", tensor.offset},
                                    {"bytes", tensor.bytes},
                                    {"first_kernel", tensor.first_kernel},
                                    {"last_kernel", tensor.last_kernel},
                                    {"type", to_string(tensor.data_type)}}));
  }
  return {{"nodes", inspection.nodes},
          {"kernels", inspection.kernels.size()},
          {"launches", inspection.launches},
          {"arena_bytes", inspection.arena_bytes},
          {"arena_lower_bound_bytes", inspection.arena_lower_bound_bytes},
          {"arena_no_reuse_bytes", inspection.arena_no_reuse_bytes},
          {"constant_bytes", inspection.constant_bytes},
          {"device", device.info().name},
          {"inputs", list_ports(graph.inputs())},
          {"outputs", list_ports(graph.outputs())},
          {"groups", groups},
          {"arena_tensors", tensors}};
}

/// `text` as it stands between Graphviz's quotes, where backslashes and entities have meanings.
std::string dot_escaped(std::string_view text) {
  std::string escaped;
  for (const char letter : printable(text)) {
    if (letter == '"' || letter == '\\') escaped += '\\';
    escaped += letter;
    if (letter == '&') escaped += "amp;";
  }
  return escaped;
}

std::string to_dot(const Inspection& inspection) {
  std::string dot =
      "digraph kernels {\n  node [shape=box, style=rounded, fontname=Helvetica, fontsize=11];\n"
      "  edge [fontname=Helvetica, fontsize=9];\n";
  for (size_t index = 0; index < inspection.kernels.size(); ++index) {
    const KernelSummary& kernel = inspection.kernels[index];
    dot +=
        fmt::format("  k{0} [label=\"{0}: {1}\\n{2}\\n{3}\", tooltip=\"{4}\"];\n", index, kernel.kind,
                    dot_escaped(operators_of(kernel)), dot_escaped(layers_of(kernel)), dot_escaped(kernel.stop_reason));
    for (const size_t producer : kernel.producers) {
      dot += fmt::format("  k{} -> k{} [label=\" {}\"];\n", producer, index,
                         to_string(inspection.kernels.at(producer).result));
    }
  }
  return dot + "}\n";
}

class Inspect : public Command {
 public:
  void declare(Flags& flags) override {
    model_.declare(flags);
    flags.add_text({"--dot", "FILE", "Write the fused graph for Graphviz"}, dot_file_);
    flags.add_text({"--html", "FILE", "Write a page with the fused graph and the memory plan"}, html_file_);
    flags.add_switch("--profile", "Run the model, and put each kernel's time on that page", profile_);
    flags.add_text({"--source", "DIR", "Write the generated OpenCL C there, as program.cl"}, source_folder_);
    target_.declare(flags);
  }

  Report execute() override {
    if (profile_ && html_file_.empty()) fail("--profile is for the page of --html; bench --profile prints the times");
    const Model model = model_.load();
    const Graph graph = model.graph(model_.graph_options(model));
    const Device device = target_.device();
    const Inspection inspection = inspect(graph, device, target_.options());
    if (!dot_file_.empty()) write_file(dot_file_, to_dot(inspection));
    if (!html_file_.empty()) write_file(html_file_, to_html(page_contents(graph, device, inspection)));
    if (!source_folder_.empty()) {
      create_folder(source_folder_);
      write_file(source_folder_ + "/program.cl", inspection.source);
    }
    return {to_text(inspection, graph, device), to_json(inspection, graph, device)};
  }

 private:
  PageContents page_contents(const Graph& graph, const Device& device, const Inspection& inspection) const {
    constexpr std::array kPrecisions{"f32", "tf32", "f16"};
    const CompileOptions options = target_.options();
    const std::string kernels(to_string(options.kernels.value_or(device.info().kernel_class)));
    PageContents contents{model_.path().filename(),
                          {device.info().name, kernels + " kernels",
                           kPrecisions.at(static_cast<size_t>(options.precision)), "fusecl " FUSECL_VERSION},
                          graph.inputs(),
                          graph.outputs(),
                          inspection};
    if (profile_) {
      Session session = compile(graph, device, options);
      session.run(random_inputs(session.inputs()));
      contents.inspection = session.inspection();
      contents.milliseconds = profile_kernels(session);
    }
    return contents;
  }

  ModelFlags model_;
  TargetFlags target_;
  std::string dot_file_;
  std::string html_file_;
  bool profile_ = false;
  std::string source_folder_;
};

const Registration kInspect("inspect", "Show what was fused, why the rest was not, and the memory plan",
                            std::make_unique<Inspect>());

}  // namespace
}  // namespace fusecl::cli
