#include "framework/pocl/pinning.h"

#include <sched.h>

#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <set>
#include <string_view>
#include <thread>

namespace fusecl::pocl {
namespace {

/// Where the workers meet. Each waits for the others, so that no worker takes two of the native kernels.
struct Meeting {
  std::vector<int> processors;
  size_t expected = 0;
  std::thread::id caller = std::this_thread::get_id();
  std::mutex mutex;
  std::condition_variable changed;
  std::set<std::thread::id> arrived;
};

void CL_CALLBACK pin_this_worker(void* argument) {
  Meeting& meeting = **static_cast<Meeting**>(argument);
  std::unique_lock lock(meeting.mutex);
  if (std::this_thread::get_id() == meeting.caller || !meeting.arrived.insert(std::this_thread::get_id()).second)
    return;
  cpu_set_t processor;
  CPU_ZERO(&processor);
  CPU_SET(meeting.processors[(meeting.arrived.size() - 1) % meeting.processors.size()], &processor);
  sched_setaffinity(0, sizeof(processor), &processor);
  meeting.changed.notify_all();
  meeting.changed.wait_for(lock, std::chrono::milliseconds(50),
                           [&] { return meeting.arrived.size() >= meeting.expected; });
}

void pin(const cl::Context& context, const cl::Device& device) {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) != 0) return;
  Meeting meeting;
  for (int processor = 0; processor < CPU_SETSIZE; ++processor) {
    if (CPU_ISSET(processor, &allowed)) meeting.processors.push_back(processor);
  }
  meeting.expected = device.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>();
  // With processors to spare, every such process would crowd onto the same first few.
  if (meeting.expected < meeting.processors.size()) return;

  // A native kernel is a host function that runs on one of the driver's own threads.
  const std::vector<cl::CommandQueue> queues = [&] {
    std::vector<cl::CommandQueue> created;
    while (created.size() < meeting.expected) created.emplace_back(context, device);
    return created;
  }();
  Meeting* argument = &meeting;
  for (const cl::CommandQueue& queue : queues) {
    // A failure only costs speed, and `meeting` must outlive whatever was queued, so nothing throws from here on.
    clEnqueueNativeKernel(queue(), pin_this_worker, static_cast<void*>(&argument), sizeof(void*), 0, nullptr, nullptr,
                          0, nullptr, nullptr);
    clFlush(queue());
  }
  for (const cl::CommandQueue& queue : queues) clFinish(queue());
}

}  // namespace

void pin_driver_threads(const cl::Context& context, const cl::Device& device) {
  const char* setting = std::getenv("FUSECL_PIN_THREADS");
  if (setting != nullptr && std::string_view(setting) == "0") return;
  static std::once_flag once;
  std::call_once(once, pin, context, device);
}

}  // namespace fusecl::pocl
