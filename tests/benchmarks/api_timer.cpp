// Times calls of the C++ API for the benchmarks that are written in Python. Each line of standard input is a request,
// with tabs between its words, and is answered with a line that holds the median time in milliseconds.
//
//     run MODEL OUTPUT.npy INPUT.npy...   a run in place; the first output is saved
//     open MODEL INPUT.npy...             compiles the model for those inputs, and times its second run
//     median MILLISECONDS                 runs the opened model in place for that long
//     mean MILLISECONDS                   the same, answered with the mean
//     import MODEL                        from the file to a graph
//     decode PICTURE
//     prepare PICTURE                     from decoded pixels to an input of f32[1, 224, 224, 3]
//     load_npy FILE.npy
//     save_npy FILE.npy TARGET.npy
#include <fmt/core.h>
#include <fusecl/fusecl.h>

#include <iostream>
#include <numeric>
#include <optional>

#include "frontends/timing.h"
#include "utils/text.h"

namespace {

using namespace fusecl;  // NOLINT(google-build-using-namespace)

double median_ms(const std::function<void()>& action) {
  action();
  return percentile(repeat({.runs = 5, .ms = 15}, action), 50);
}

/// A session for the shapes of the inputs in `files`, which has run on them.
Session open(const Device& device, std::string_view model_file, std::span<const std::string_view> files) {
  const Model model = load_model(model_file);
  std::vector<Tensor> inputs;
  GraphOptions options;
  for (const std::string_view file : files) {
    const std::string name = model.inputs().at(inputs.size()).name;
    options.shapes[name] = inputs.emplace_back(load_npy(file)).shape();
  }
  Session session = compile(model.graph(options), device);
  session.run(inputs);
  return session;
}

double time_run(const Device& device, const std::vector<std::string_view>& words) {
  Session session = open(device, words.at(1), std::span(words).subspan(3));
  save_npy(words.at(2), session.output(0));
  return median_ms([&] { session.run_in_place(); });
}

double time_opened(Session& session, std::string_view summary, double duration_ms) {
  const std::vector<double> times = repeat({.ms = duration_ms}, [&] { session.run_in_place(); });
  if (summary == "median") return percentile(times, 50);
  return std::reduce(times.begin(), times.end()) / static_cast<double>(times.size());
}

double answer(const Device& device, const std::vector<std::string_view>& words, std::optional<Session>& opened) {
  const std::string_view request = words.at(0);
  const std::string_view file = words.at(1);
  if (request == "run") return time_run(device, words);
  if (request == "open") return time_opened(opened.emplace(open(device, file, std::span(words).subspan(2))), "mean", 0);
  if (request == "median" || request == "mean")
    return time_opened(opened.value(), request, std::stod(std::string(file)));
  if (request == "import") return median_ms([&] { load_model(file).graph(); });
  if (request == "decode") return median_ms([&] { load_picture(file); });
  if (request == "load_npy") return median_ms([&] { load_npy(file); });
  if (request == "save_npy") return median_ms([&, array = load_npy(file)] { save_npy(words.at(2), array); });
  if (request != "prepare") throw Error("there is no such request");
  return median_ms([picture = load_picture(file)] { picture_to_input(picture, {DataType::f32, {1, 224, 224, 3}}); });
}

}  // namespace

int main() try {
  const Device device = Device::select("cpu");
  std::optional<Session> opened;
  for (std::string line; std::getline(std::cin, line); std::fflush(stdout))
    fmt::print("{}\n", answer(device, split(line, '\t'), opened));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
