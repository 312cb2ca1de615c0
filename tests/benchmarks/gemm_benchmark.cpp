// f32 GEMM beside CLBlast on the same device, and beside OpenBLAS where that device is the CPU. Prints Markdown.
#include <cblas.h>
#include <fmt/core.h>
#include <fusecl/fusecl.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <functional>
#include <thread>

#include "framework/context.h"
#include "frontends/timing.h"
// After the bindings, which choose the OpenCL version.
#include <clblast.h>

namespace {

using namespace fusecl;  // NOLINT(google-build-using-namespace)

struct Size {
  const char* kind;
  int m;
  int n;
  int k;
};

double median_seconds(const std::function<void()>& job) {
  job();
  return percentile(repeat({.ms = 30}, job), 50) / 1000;
}

/// The jobs take turns for several rounds. Each gets the lowest of its medians, so that none pays for a noisy moment.
std::vector<double> race(const std::vector<std::function<void()>>& jobs, bool rests) {
  constexpr int kRounds = 7;
  std::vector<double> seconds(jobs.size(), HUGE_VAL);
  for (int round = 0; round < kRounds; ++round) {
    for (size_t index = 0; index < jobs.size(); ++index)
      seconds[index] = std::min(seconds[index], median_seconds(jobs[index]));
    // OpenBLAS comes last, and its threads spin for a while after their work.
    if (rests) std::this_thread::sleep_for(std::chrono::milliseconds(150));
  }
  return seconds;
}

enum class Form : uint8_t { packed, run_time, fused, unfused };

/// A session that has run once, and whose result has been checked against OpenBLAS's `product`.
Session prepare(const Device& device, Form form, const Tensor& lhs, const Tensor& rhs, const Tensor& product) {
  Graph graph;
  std::vector inputs{lhs};
  const Value left = graph.input("lhs", lhs.shape());
  if (form == Form::run_time) inputs.push_back(rhs);
  Value result = matmul(left, form == Form::run_time ? graph.input("rhs", rhs.shape()) : graph.constant(rhs));
  Tensor expected = product.clone();
  if (form == Form::fused || form == Form::unfused) {
    const Tensor bias = random_tensor({DataType::f32, {result.dim(1)}}, 3);
    inputs.push_back(random_tensor(product.type(), 4));
    result = relu(result + graph.constant(bias) + graph.input("residual", product.shape()));
    for (int64_t index = 0; index < expected.size(); ++index) {
      expected.set(index, std::max(product.at(index) + bias.at(index % bias.size()) + inputs[1].at(index), 0.0));
    }
  }
  graph.output("result", result);
  Session session = compile(graph, device, {.fusion = form != Form::unfused});
  if (!compare(session.run(inputs)[0], expected, 1e-5).passed) throw Error("the result differs from OpenBLAS's");
  return session;
}

void measure(const Device& device, const Size& size) {
  const int m = size.m;
  const int n = size.n;
  const int k = size.k;
  Tensor lhs = random_tensor({DataType::f32, {m, k}}, 1);
  Tensor rhs = random_tensor({DataType::f32, {k, n}}, 2);
  Tensor product(TensorType{DataType::f32, {m, n}});
  const auto openblas = [&] {
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, m, n, k, 1, lhs.data<float>().data(), k,
                rhs.data<float>().data(), n, 0, product.data<float>().data(), n);
  };
  openblas();

  std::vector<Session> sessions;
  std::vector<std::function<void()>> jobs;
  for (const Form form : {Form::packed, Form::run_time, Form::fused, Form::unfused}) {
    jobs.emplace_back([&sessions, index = sessions.size()] { sessions[index].run_on_device(); });
    sessions.push_back(prepare(device, form, lhs, rhs, product));
  }

  const cl::Context& context = device.context().context();
  cl::CommandQueue queue(context, device.context().device());
  const auto upload = [&](Tensor& tensor) {
    return cl::Buffer(context, CL_MEM_COPY_HOST_PTR, tensor.bytes().size(), tensor.bytes().data());
  };
  const std::array buffers{upload(lhs), upload(rhs), upload(product)};
  jobs.emplace_back([&] {
    using clblast::Transpose;
    const auto status = clblast::Gemm<float>(clblast::Layout::kRowMajor, Transpose::kNo, Transpose::kNo, m, n, k, 1,
                                             buffers[0](), 0, k, buffers[1](), 0, n, 0, buffers[2](), 0, n, &queue());
    if (status != clblast::StatusCode::kSuccess) throw Error("CLBlast failed");
    queue.finish();
  });
  const bool on_cpu = !device.info().is_gpu;
  if (on_cpu) jobs.emplace_back(openblas);

  const std::vector<double> seconds = race(jobs, on_cpu);
  const auto rate = [&](size_t job) {
    return job < seconds.size() ? fmt::format("{:.0f}", 2e-9 * m * n * k / seconds[job]) : "-";
  };
  const auto extra = [&](size_t job) { return fmt::format("{:+.1f}%", 100 * (seconds[job] / seconds[0] - 1)); };
  fmt::print("| {} | {} x {} x {} | {} | {} | {} | {} | {} | {} |\n", size.kind, m, n, k, rate(0), rate(1), rate(5),
             rate(4), extra(2), extra(3));
  std::fflush(stdout);
}

}  // namespace

int main() try {
  const Device device = Device::best();
  std::vector<Size> sizes{{"square", 512, 512, 512},      {"square", 1024, 1024, 1024},  {"odd", 1001, 777, 555},
                          {"skinny", 1, 4096, 4096},      {"skinny", 16, 2048, 1024},    {"convolution", 3136, 64, 576},
                          {"convolution", 784, 512, 128}, {"convolution", 49, 512, 4608}};
  if (device.info().is_gpu) sizes.insert(sizes.begin() + 2, {"square", 4096, 4096, 4096});
  fmt::print("{}; OpenBLAS kernels: {}. Rates are in GFLOP/s.\n\n", device.info().name, openblas_get_corename());
  fmt::print(
      "| shape | M x N x K | packed weights | run-time RHS | OpenBLAS | CLBlast | epilogue, fused | epilogue, unfused "
      "|\n");
  fmt::print("|---|---|---|---|---|---|---|---|\n");
  for (const Size& size : sizes) measure(device, size);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
