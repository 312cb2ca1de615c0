// A device that fails, or that is smaller than it seems. These tests are a program of their own, because of the shim.
#define CL_TARGET_OPENCL_VERSION 200
#include <CL/cl.h>
#include <fusecl/fusecl.h>
#include <fusecl/opencl.h>
#include <gmock/gmock.h>

#include "tests/faults/shim.h"

namespace fusecl {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::ThrowsMessage;

class DeviceFaults : public testing::Test {
 protected:
  DeviceFaults() {
    shim::settings() = {};
    const auto network = [&](const Value& x) {
      const auto weights = [&](uint32_t seed) { return graph_.constant(random_tensor(input_.type(), seed)); };
      return matmul(relu(matmul(x, weights(2))), weights(3));
    };
    graph_.output("y", network(graph_.input("x", input_.shape())));
    want_ = constant_value(network(graph_.constant(input_))).value();
  }

  void expect_right(const Tensor& got) const { EXPECT_TRUE(compare(got, want_, 1e-5).passed); }

  /// Fails each call that `use` makes in turn. Each failure must be an error or be got round, and must leak nothing.
  /// Returns the functions that have failed.
  static std::set<std::string> fail_every_call(const std::function<void(const Device&)>& use) {
    const Device device = Device::best();
    use(device);
    shim::called().clear();
    use(Device::best());
    std::set<std::string> functions = shim::called();
    for (const std::string& function : functions) {
      const bool needs_new_device =
          function.find("Context") != std::string::npos || function.find("Program") != std::string::npos;
      for (int call = 0; shim::settings().failing.empty(); ++call) {
        SCOPED_TRACE(function + " " + std::to_string(call));
        const int64_t references = shim::references();
        shim::settings().failing = function;
        shim::settings().calls_to_pass = call;
        try {
          use(needs_new_device ? Device::best() : device);
        } catch (const DeviceError& error) {
          EXPECT_THAT(error.what(), HasSubstr(function == "clBuildProgram" ? "could not build" : function));
        }
        EXPECT_EQ(shim::references(), references);
      }
      shim::settings().failing.clear();
    }
    return functions;
  }

  /// If `run` fails, the same object must give the right result at the next try.
  void run_twice_if_need_be(const std::function<Tensor()>& run) const {
    try {
      expect_right(run());
    } catch (const DeviceError&) {
      expect_right(run());
      throw;
    }
  }

  std::set<std::string> fail_a_session(const CompileOptions& options = {}) const {
    return fail_every_call([&](const Device& device) {
      Session session = compile(graph_, device, options);
      run_twice_if_need_be([&] { return session.run({input_}).at(0); });
      session.profile();
    });
  }

  Graph graph_;
  Tensor input_ = random_tensor({DataType::f32, {64, 64}}, 1);
  Tensor want_;
};

TEST_F(DeviceFaults, InASession) {
  EXPECT_THAT(fail_a_session(),
              IsSupersetOf({"clCreateContext", "clCreateBuffer", "clBuildProgram", "clEnqueueNDRangeKernel"}));
}

TEST_F(DeviceFaults, WithMappedMemory) {
  shim::settings().numbers = {{CL_DEVICE_SVM_CAPABILITIES, 0}, {CL_DEVICE_HOST_UNIFIED_MEMORY, CL_TRUE}};
  EXPECT_THAT(fail_a_session({.kernels = KernelClass::mobile}), testing::Contains("clEnqueueMapBuffer"));
}

TEST_F(DeviceFaults, WithMemoryOfTheDevicesOwn) {
  shim::settings().numbers = {{CL_DEVICE_HOST_UNIFIED_MEMORY, CL_FALSE}};
  EXPECT_THAT(fail_a_session(), testing::Contains("clEnqueueReadBuffer"));
}

TEST_F(DeviceFaults, InAnOperator) {
  const std::set<std::string> failed = fail_every_call([&](const Device& device) {
    auto network = operators::Network::configure(device, graph_, {.kernels = KernelClass::mobile});
    const Queue queue(device);
    const Buffer input = queue.upload(input_);
    const Buffer output(device, want_.bytes().size());
    run_twice_if_need_be([&] {
      network.run(queue, {input}, {output});
      return queue.read(output, want_.type());
    });
  });
  EXPECT_THAT(failed, testing::Contains("clEnqueueNDRangeKernel"));
}

TEST_F(DeviceFaults, KernelsThatTakeSmallerGroupsThanTheDevice) {
  shim::settings().kernel_group_size = 48;
  expect_right(compile(graph_, Device::best(), {.kernels = KernelClass::desktop}).run({input_}).at(0));
}

TEST_F(DeviceFaults, AModelTooLargeSaysWhatItNeedsAndWhatThereIs) {
  shim::settings().numbers = {{CL_DEVICE_GLOBAL_MEM_SIZE, 64 << 20}, {CL_DEVICE_MAX_MEM_ALLOC_SIZE, 16 << 20}};
  Graph graph;
  graph.output("y", graph.input("x", {5 << 20}) + 1);
  shim::called().clear();
  EXPECT_THAT(
      // The matrix kernels would first allocate for their trial.
      [&] { compile(graph, Device::best(), {.kernels = KernelClass::desktop}); },
      ThrowsMessage<UnsupportedError>(AllOf(HasSubstr("needs 40 MiB of device memory, 20 MiB of it in one piece"),
                                            HasSubstr("has 64 MiB, in pieces of up to 16 MiB"))));
  EXPECT_FALSE(shim::called().contains("clCreateBuffer"));
}

TEST_F(DeviceFaults, ADeviceBelowOpenCl12IsNotOffered) {
  shim::settings().texts = {{CL_DEVICE_VERSION, "OpenCL 1.1 Mesa"}};
  EXPECT_THAT(Device::best, ThrowsMessage<DeviceError>(HasSubstr("1.2")));
}

TEST_F(DeviceFaults, TheApplicationsOwnDeviceIsCheckedToo) {
  const Device device = Device::best();
  const auto adopt = [&] { opencl::device(opencl::context_of(device), opencl::handle(device)); };
  adopt();
  shim::settings().texts = {{CL_DEVICE_VERSION, "OpenCL 1.1 Mesa"}};
  EXPECT_THAT(adopt, ThrowsMessage<DeviceError>(HasSubstr("1.2")));
  shim::settings().texts = {{CL_DEVICE_PROFILE, "EMBEDDED_PROFILE"}, {CL_DEVICE_EXTENSIONS, "cl_khr_fp16"}};
  EXPECT_THAT(adopt, ThrowsMessage<DeviceError>(HasSubstr("64-bit integers")));
  shim::settings().texts[CL_DEVICE_EXTENSIONS] = "cl_khr_fp16 cles_khr_int64";
  adopt();
  shim::settings().numbers = {{CL_DEVICE_SINGLE_FP_CONFIG, CL_FP_ROUND_TO_ZERO}};
  EXPECT_THAT(adopt, ThrowsMessage<DeviceError>(HasSubstr("infinity")));
}

}  // namespace
}  // namespace fusecl
