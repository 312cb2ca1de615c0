// Times calls of the C++ API for the benchmarks that are written in Python. Each line of standard input is a request,
// with tabs between its words, and is answered with a line that holds the median time in milliseconds.
//
//     run MODEL OUTPUT.npy INPUT.npy...   a run in place; the first output is saved
//     open MODEL INPUT.npy...             prepares the session for `repeat`; the answer is its one run's time
//     repeat MILLISECONDS                 runs it for that long; the answer is the mean, not the median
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

std::vector<Tensor> load_all(std::span<const std::string_view> files) {
  std::vector<Tensor> tensors;
  for (const std::string_view file : files) tensors.push_back(load_npy(file));
  return tensors;
}

double time_run(const Device& device, const std::vector<std::string_view>& words) {
  Session session = compile(load_model(words.at(1)).graph(), device);
  save_npy(words.at(2), session.run(load_all(std::span(words).subspan(3))).front());
  return median_ms([&] { session.run_in_place(); });
}

double mean_ms(Session& session, double duration_ms) {
  const std::vector<double> times = repeat({.ms = duration_ms}, [&] { session.run_in_place(); });
  return std::reduce(times.begin(), times.end()) / static_cast<double>(times.size());
}

double answer(const Device& device, const std::vector<std::string_view>& words, std::optional<Session>& opened) {
  const std::string_view request = words.at(0);
  const std::string_view file = words.at(1);
  if (request == "run") return time_run(device, words);
  if (request == "open") {
    opened = compile(load_model(file).graph(), device);
    return repeat({}, [&, inputs = load_all(std::span(words).subspan(2))] { opened->run(inputs); }).front();
  }
  if (request == "repeat") return mean_ms(opened.value(), std::stod(std::string(file)));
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
