// What the manual's C++ fragments take for granted. A page's fragments run in a member of the struct that has the
// page's name, or else in one of `AnyPage`.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <fusecl/fusecl.h>
#include <fusecl/opencl.h>

#include <iostream>

namespace fusecl::manual {

inline Tensor floats(Shape shape) {
  return random_tensor({DataType::f32, std::move(shape)}, 1);
}

struct AnyPage {
  Device device = Device::best();
  Graph graph = load_model("model.tflite").graph();
  Tensor image = floats({1, 28, 28, 1});
};

/// An application's own OpenCL objects.
struct WithOpenCl : AnyPage {
  cl_mem new_buffer() const { return clCreateBuffer(context, CL_MEM_READ_WRITE, 1 << 24, nullptr, nullptr); }
  cl_event new_event() const {
    cl_event marker = nullptr;
    clEnqueueMarkerWithWaitList(queue, 0, nullptr, &marker);
    return marker;
  }

  cl_device_id device_id = opencl::handle(device);
  cl_context context = opencl::context_of(device);
  cl_command_queue queue = clCreateCommandQueue(context, device_id, 0, nullptr);
};

struct Readme : AnyPage {
  Tensor w1 = floats({8, 3, 3, 1}), b1 = floats({8});
  Tensor w2 = floats({8, 3, 3, 8}), b2 = floats({8});
  Tensor w3 = floats({10, 14 * 14 * 8}), b3 = floats({10});
};

struct GraphApi : AnyPage {
  Tensor w1 = floats({8, 3, 3, 1}), b1 = floats({8});
  Tensor w2 = floats({10, 14 * 14 * 8}), b2 = floats({10});
};

struct OperatorApi : WithOpenCl {
  cl_mem a = new_buffer(), b = new_buffer(), bias = new_buffer(), c = new_buffer();
  cl_event uploaded = new_event();
};

struct Camera : WithOpenCl {
  cl_mem frame_memory = new_buffer(), result_memory = new_buffer();
  cl_event uploaded = new_event();
};

struct Quantization : AnyPage {
  Tensor weights = random_tensor({DataType::i8, {8, 3, 3, 8}, {{0.01F}, {0}}}, 1);
  Tensor bias = random_tensor({DataType::i32, {8}}, 1);
};

struct Tuning : AnyPage {
  /// With no product in the graph, the search ends at once.
  Tuning() {
    graph = {};
    graph.output("y", relu(graph.input("x", {4})));
  }
  static void show(double /*done*/) {}
};

}  // namespace fusecl::manual
