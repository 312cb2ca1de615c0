// Classifies a camera's frames inside an application that has its own OpenCL context, queues and buffers.
//
// Resizing, normalising, the model and the choice of the best class are one graph. Each frame goes up while the one
// before it is computed, and four bytes come back. Pictures from files stand in for the camera.
#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#define CL_HPP_ENABLE_EXCEPTIONS
#include <CL/opencl.hpp>
// The bindings come first, since they set the OpenCL version.
#include <fusecl/fusecl.h>
#include <fusecl/opencl.h>

#include <array>
#include <iostream>

using namespace fusecl;

namespace {

const FrameFormat kCamera{.width = 640, .height = 480, .pixels = PixelFormat::rgb};

Tensor capture(const char* picture_file) {
  return picture_to_input(load_picture(picture_file), {DataType::u8, kCamera.shape()}, {.resize = Resize::letterbox});
}

/// From a frame to the index of its class.
Graph pipeline(const Model& model) {
  const Graph network = model.graph();
  Graph graph;
  const Value frame = graph.input("frame", kCamera.shape(), DataType::u8);
  const Value input = frame_to_input(frame, kCamera, network.inputs().at(0).type,
                                     {.resize = Resize::crop, .normalization = model.normalization(0)});
  graph.output("class", arg_max(flatten(embed(graph, network, {input}).at(0)), 1));
  return graph;
}

/// What one frame in flight needs.
struct Slot {  // NOLINT(bugprone-exception-escape): the bindings throw only on releasing an invalid handle
  cl::Buffer frame;
  cl::Buffer best;
  int32_t best_on_host = 0;
  cl::Event arrived{};
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 3) {
    std::cerr << "usage: camera_loop MODEL PICTURE...\n";
    return 2;
  }
  const cl::Device id(opencl::handle(Device::best()), true);
  const cl::Context context(id);
  const cl::CommandQueue uploads(context, id);
  const cl::CommandQueue work(context, id);

  const Model model = load_model(argv[1]);
  const std::vector<std::string> labels = model.labels();
  auto network = operators::Network::configure(opencl::device(context(), id()), pipeline(model));
  const size_t frame_bytes = network.inputs()[0].type.byte_size();
  std::array<Slot, 2> slots;
  for (Slot& slot : slots) {
    slot.frame = cl::Buffer(context, CL_MEM_READ_ONLY, frame_bytes);
    slot.best = cl::Buffer(context, CL_MEM_WRITE_ONLY, sizeof(int32_t));
  }

  const auto start = [&](Slot& slot, const Tensor& pixels) {
    cl::Event uploaded;
    uploads.enqueueWriteBuffer(slot.frame, CL_FALSE, 0, frame_bytes, pixels.bytes().data(), nullptr, &uploaded);
    const Event done = network.run(opencl::queue(work()), {opencl::buffer(slot.frame())}, {opencl::buffer(slot.best())},
                                   {opencl::event(uploaded())});
    const std::vector after{cl::Event(opencl::handle(done), true)};
    work.enqueueReadBuffer(slot.best, CL_FALSE, 0, sizeof(int32_t), &slot.best_on_host, &after, &slot.arrived);
  };
  const auto finish = [&](const Slot& slot) {
    slot.arrived.wait();
    const size_t best = slot.best_on_host;
    std::cout << (best < labels.size() ? labels[best] : "class " + std::to_string(best)) << '\n';
  };

  std::vector<Tensor> film;
  for (int index = 2; index < argc; ++index) film.push_back(capture(argv[index]));
  for (size_t frame = 0; frame <= film.size(); ++frame) {
    if (frame < film.size()) start(slots[frame % 2], film[frame]);
    if (frame > 0) finish(slots[(frame - 1) % 2]);
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
