#include "frontends/cli/workload.h"

#include <fmt/format.h>
#include <fusecl/npy.h>

#include <algorithm>

#include "frontends/pictures.h"
#include "frontends/ports.h"
#include "frontends/stopwatch.h"
#include "graph/random_inputs.h"
#include "utils/fail.h"
#include "utils/file.h"
#include "utils/npy.h"
#include "utils/text.h"

namespace fusecl::cli {
namespace {

/// NAME=VALUE, or a bare VALUE.
struct Assignment {
  std::optional<size_t> port;
  std::string value;
};

/// Both a name and a path may hold '=', so the text is matched against the names.
Assignment parse_assignment(const std::string& text, const std::vector<Port>& ports) {
  for (size_t port = 0; port < ports.size(); ++port) {
    if (text.starts_with(ports[port].name + '=')) return {port, text.substr(ports[port].name.size() + 1)};
  }
  std::error_code ignored;
  if (text.find('=') != std::string::npos && !std::filesystem::exists(text, ignored)) {
    fail("'{}' starts with no input's name; the model's inputs are {}", text, describe(ports));
  }
  return {std::nullopt, text};
}

Shape parse_shape(std::string_view text) {
  Shape shape;
  for (const std::string_view part : split(text, 'x')) {
    shape.push_back(parse_integer(part).value_or(-1));
    if (shape.back() < 0) fail("--shape takes dimensions such as 1x3x224x224, not '{}'", text);
  }
  return shape;
}

/// One file for each port. The named ones go first, and the others fill the gaps in order.
std::vector<std::string> assign_files(const std::vector<std::string>& arguments, const std::vector<Port>& ports) {
  if (arguments.size() != ports.size()) {
    fail("give one file for each input, not {} for {}; the model's inputs are {}", arguments.size(), ports.size(),
         describe(ports));
  }
  std::vector<std::string> files(ports.size());
  std::vector<std::string> unnamed;
  for (const std::string& argument : arguments) {
    const auto [port, file] = parse_assignment(argument, ports);
    if (port && (file.empty() || !files[*port].empty())) fail("the input {} takes one file", describe(ports[*port]));
    (port ? files[*port] : unnamed.emplace_back()) = file;
  }
  auto next = unnamed.begin();
  for (std::string& file : files) {
    if (file.empty()) file = *next++;
  }
  return files;
}

/// What one INPUT holds: an array of the input's element type, or a picture.
struct Source {
  std::string file;
  bool is_picture = false;
  Tensor tensor{};
};

Source read_source(const std::string& file, const Port& port) {
  const bool is_array =
      file.ends_with(".npy") || file.ends_with(".npz") || map_file(file).text().starts_with(kNpyMagic);
  return {file, !is_array, is_array ? load_npy(file, port.type) : load_picture(file)};
}

[[noreturn]] void refuse_shape(const Source& source, const Port& port) {
  fail("{} has the shape {}, but the model's input is {}", source.file, to_string(source.tensor.shape()),
       describe(port));
}

std::string picture_context(const Source& source, const Port& port) {
  return fmt::format("cannot use the picture {} for the input {}", source.file, describe(port));
}

/// The shape that `source` gives the input, if it sets any open dimension.
std::optional<Shape> implied_shape(const Source& source, const Port& port, std::optional<int64_t> batch) {
  Shape shape = port.type.shape;
  if (batch && !shape.empty()) shape.front() = *batch;
  if (!source.is_picture) {
    const auto fits = [](int64_t declared, int64_t given) { return declared == kOpenDimension || declared == given; };
    if (!std::ranges::equal(shape, source.tensor.shape(), fits))
      refuse_shape(source, {port.name, {port.type.data_type, shape}});
    return shape == source.tensor.shape() ? std::nullopt : std::optional(source.tensor.shape());
  }
  const PictureAxes axes = with_context(picture_context(source, port), [&] { return picture_axes(shape); });
  if (batch > 1 && shape.size() == 3)
    fail("{}: --batch would change its rows or channels", picture_context(source, port));
  if (shape[axes.height] != kOpenDimension && shape[axes.width] != kOpenDimension) return std::nullopt;
  return shape_for_picture(shape, source.tensor);
}

}  // namespace

std::vector<Tensor> Workload::given_or_random_inputs() const {
  return inputs.empty() ? random_inputs(graph.inputs()) : inputs;
}

void ModelFlags::declare(Flags& flags) {
  flags.add_text({"MODEL", "", "The model file", true}, path_);
  flags.add_count({"--batch", "N", "The first dimension of every input"}, batch_);
  flags.add_repeated({"--shape", "NAME=1x3x224x224", "One input's whole shape; may be repeated"}, shapes_);
}

GraphOptions ModelFlags::graph_options(const Model& model) const {
  const std::vector<Port> ports = model.inputs();
  GraphOptions options{.batch = batch_};
  for (const std::string& text : shapes_) {
    const auto [port, dimensions] = parse_assignment(text, ports);
    if (!port && ports.size() != 1) fail("--shape needs a NAME=; the model's inputs are {}", describe(ports));
    options.shapes[ports[port.value_or(0)].name] = parse_shape(dimensions);
  }
  return options;
}

void WorkloadFlags::declare(Flags& flags, Inputs inputs) {
  model_.declare(flags);
  const bool required = inputs == Inputs::required;
  const std::string help = "A .npy file or a picture for each input, in order or as NAME=FILE";
  flags.add_list({"INPUT", "", required ? help + "; or one folder of pictures" : help + " (default: random)", required},
                 files_);
  flags.add_numbers({"--mean", "M|R,G,B", "What to subtract from pixels of 0 to 255"}, mean_);
  flags.add_numbers({"--std", "S|R,G,B", "What to divide them by then"}, deviation_);
  flags.add_choice("--resize", "How a picture is fitted to its input (default: stretch)", resize_,
                   {{"stretch", Resize::stretch}, {"crop", Resize::crop}, {"letterbox", Resize::letterbox}});
}

Workload WorkloadFlags::load() const {
  const Stopwatch opening;
  Workload workload{.model = model_.load(), .import_ms = opening.elapsed_ms()};
  const std::vector<Port> declared = workload.model.inputs();
  GraphOptions options = model_.graph_options(workload.model);

  // The files come before the graph, because they set its open dimensions and the inputs that decide a shape.
  std::vector<Source> sources;
  for (const std::string& file : files_.empty() ? files_ : assign_files(files_, declared)) {
    const Port& port = declared[sources.size()];
    const Source& source = sources.emplace_back(read_source(file, port));
    if (!source.is_picture) options.values[port.name] = source.tensor;
    if (options.shapes.contains(port.name)) continue;
    if (const auto shape = implied_shape(source, port, options.batch)) options.shapes[port.name] = *shape;
  }
  const Stopwatch translating;
  workload.graph = workload.model.graph(options);
  workload.import_ms += translating.elapsed_ms();

  for (const Port& port : sources.empty() ? std::vector<Port>() : workload.graph.inputs()) {
    // An input that decides a shape is the model's but not the graph's.
    const size_t index = std::ranges::find(declared, port.name, &Port::name) - declared.begin();
    if (const Source& source = sources.at(index); source.is_picture) {
      workload.inputs.push_back(with_context(picture_context(source, port),
                                             [&] { return prepare_picture(source.tensor, port, index, workload); }));
    } else {
      if (source.tensor.shape() != port.type.shape) refuse_shape(source, port);
      workload.inputs.push_back(source.tensor);
    }
  }
  if (!workload.picture && !(mean_.empty() && deviation_.empty())) {
    workload.notes.emplace_back("--mean and --std were not applied: they are for pictures only");
  }
  return workload;
}

bool WorkloadFlags::names_a_folder() const {
  return std::ranges::any_of(files_, [](const std::string& argument) {
    std::error_code ignored;
    const bool is_path = std::filesystem::exists(argument, ignored);
    return std::filesystem::is_directory(is_path ? argument : argument.substr(argument.find('=') + 1), ignored);
  });
}

FolderWorkload WorkloadFlags::load_folder() const {
  FolderWorkload workload{model_.load()};
  const std::vector<Port> ports = workload.model.inputs();
  if (ports.size() != 1) fail("a folder needs a model with one input; this one's are {}", describe(ports));
  workload.folder = assign_files(files_, ports).front();
  workload.port = ports.front();
  with_context("cannot use a folder of pictures for the input " + describe(ports),
               [&] { picture_axes(workload.port.type.shape); });
  workload.options = model_.graph_options(workload.model);
  workload.picture_options = picture_options(workload.model, workload.port, 0, workload.notes);
  return workload;
}

PictureOptions WorkloadFlags::picture_options(const Model& model, const Port& port, size_t input,
                                              std::vector<std::string>& notes) const {
  const bool floats = is_float(port.type.data_type);
  PictureOptions options{.resize = resize_};
  if (!mean_.empty() || !deviation_.empty()) {
    options.normalization.emplace();
    if (!mean_.empty()) options.normalization->mean = mean_;
    if (!deviation_.empty()) options.normalization->deviation = deviation_;
  } else {
    options.normalization = normalization_to_apply(model, input);
  }
  if (floats && !options.normalization) {
    notes.push_back(
        fmt::format("the model gives no normalisation for '{}', so --mean 0 --std 255 (pixels from 0 to 1) was assumed",
                    printable(port.name)));
  }
  return options;
}

Tensor WorkloadFlags::prepare_picture(const Tensor& picture, const Port& port, size_t input, Workload& workload) const {
  const PictureOptions options = picture_options(workload.model, port, input, workload.notes);
  if (!workload.picture)
    workload.picture = {picture, picture_size(picture), visible_region(picture, port.type.shape, resize_),
                        port.type.shape};
  return picture_to_input(picture, port.type, options);
}

}  // namespace fusecl::cli
