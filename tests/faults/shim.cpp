#include "tests/faults/shim.h"

#define CL_TARGET_OPENCL_VERSION 200
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <dlfcn.h>

#include <cstring>

namespace fusecl::shim {
namespace {

int64_t reference_count = 0;

bool fails_now(const char* function) {
  called().insert(function);
  if (settings().failing != function || settings().calls_to_pass-- > 0) return false;
  settings().failing.clear();
  return true;
}

template <class Handle>
Handle counted(Handle handle) {
  reference_count += handle != nullptr ? 1 : 0;
  return handle;
}

/// The `status` of a command, which has made an event if one was asked for.
cl_int queued(cl_int status, const cl_event* event) {
  reference_count += status == CL_SUCCESS && event != nullptr ? 1 : 0;
  return status;
}

std::nullptr_t refuse(cl_int* status, cl_int code) {
  if (status != nullptr) *status = code;
  return nullptr;
}

cl_int answer(const void* value, size_t bytes, void* target, size_t* needed) {
  if (target != nullptr) std::memcpy(target, value, bytes);
  if (needed != nullptr) *needed = bytes;
  return CL_SUCCESS;
}

}  // namespace

Settings& settings() {
  static Settings current;
  return current;
}

std::set<std::string>& called() {
  static std::set<std::string> functions;
  return functions;
}

int64_t references() {
  return reference_count;
}

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name,
// bugprone-macro-parentheses): OpenCL's names
#define REAL(function) reinterpret_cast<decltype(&::function)>(dlsym(RTLD_NEXT, #function))

// Each of these takes a function's parameters and then their names, without those that its whole kind ends with.
#define UNWRAPPED(...) __VA_ARGS__
#define CREATES(Handle, function, code, parameters, names)                                                 \
  extern "C" Handle function(UNWRAPPED parameters, cl_int* status) {                                       \
    return fails_now(#function) ? refuse(status, code) : counted(REAL(function)(UNWRAPPED names, status)); \
  }
#define QUEUES(function, parameters, names)                                                                      \
  extern "C" cl_int function(cl_command_queue queue, UNWRAPPED parameters, cl_uint count, const cl_event* after, \
                             cl_event* event) {                                                                  \
    return fails_now(#function) ? CL_OUT_OF_RESOURCES                                                            \
                                : queued(REAL(function)(queue, UNWRAPPED names, count, after, event), event);    \
  }
#define COUNTS(Handle, Name)                         \
  extern "C" cl_int clRetain##Name(Handle handle) {  \
    ++reference_count;                               \
    return REAL(clRetain##Name)(handle);             \
  }                                                  \
  extern "C" cl_int clRelease##Name(Handle handle) { \
    --reference_count;                               \
    return REAL(clRelease##Name)(handle);            \
  }

// clang-format off
COUNTS(cl_context, Context)
COUNTS(cl_command_queue, CommandQueue)
COUNTS(cl_mem, MemObject)
COUNTS(cl_program, Program)
COUNTS(cl_kernel, Kernel)
COUNTS(cl_event, Event)

using ContextCallback = void(CL_CALLBACK*)(const char*, const void*, size_t, void*);
using BuildCallback = void(CL_CALLBACK*)(cl_program, void*);

CREATES(cl_context, clCreateContext, CL_DEVICE_NOT_AVAILABLE,
        (const cl_context_properties* a, cl_uint b, const cl_device_id* c, ContextCallback d, void* e), (a, b, c, d, e))
CREATES(cl_command_queue, clCreateCommandQueue, CL_OUT_OF_HOST_MEMORY,
        (cl_context a, cl_device_id b, cl_command_queue_properties c), (a, b, c))
CREATES(cl_mem, clCreateBuffer, CL_MEM_OBJECT_ALLOCATION_FAILURE,
        (cl_context a, cl_mem_flags b, size_t c, void* d), (a, b, c, d))
CREATES(cl_mem, clCreateImage, CL_MEM_OBJECT_ALLOCATION_FAILURE,
        (cl_context a, cl_mem_flags b, const cl_image_format* c, const cl_image_desc* d, void* e), (a, b, c, d, e))
CREATES(cl_program, clCreateProgramWithSource, CL_OUT_OF_HOST_MEMORY,
        (cl_context a, cl_uint b, const char** c, const size_t* d), (a, b, c, d))
CREATES(cl_program, clCreateProgramWithBinary, CL_INVALID_BINARY,
        (cl_context a, cl_uint b, const cl_device_id* c, const size_t* d, const unsigned char** e, cl_int* f),
        (a, b, c, d, e, f))
CREATES(cl_kernel, clCreateKernel, CL_OUT_OF_RESOURCES, (cl_program a, const char* b), (a, b))

QUEUES(clEnqueueWriteBuffer, (cl_mem a, cl_bool b, size_t c, size_t d, const void* e), (a, b, c, d, e))
QUEUES(clEnqueueReadBuffer, (cl_mem a, cl_bool b, size_t c, size_t d, void* e), (a, b, c, d, e))
QUEUES(clEnqueueCopyBufferToImage, (cl_mem a, cl_mem b, size_t c, const size_t* d, const size_t* e), (a, b, c, d, e))
// clang-format on

extern "C" cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id* devices, const char* options,
                                 BuildCallback callback, void* user) {
  // The driver's own compiler refuses it, so that there is a log.
  return REAL(clBuildProgram)(program, count, devices, fails_now(__func__) ? "-D Operands=0" : options, callback, user);
}

extern "C" cl_int clSetKernelArg(cl_kernel kernel, cl_uint index, size_t bytes, const void* value) {
  return fails_now(__func__) ? CL_OUT_OF_RESOURCES : REAL(clSetKernelArg)(kernel, index, bytes, value);
}

extern "C" cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint axes, const size_t* offset,
                                         const size_t* items, const size_t* group, cl_uint count, const cl_event* after,
                                         cl_event* event) {
  if (fails_now(__func__)) return CL_OUT_OF_RESOURCES;
  if (*group > settings().kernel_group_size.value_or(*group)) return CL_INVALID_WORK_GROUP_SIZE;
  return queued(REAL(clEnqueueNDRangeKernel)(queue, kernel, axes, offset, items, group, count, after, event), event);
}

extern "C" cl_int clEnqueueMarkerWithWaitList(cl_command_queue queue, cl_uint count, const cl_event* after,
                                              cl_event* event) {
  return queued(REAL(clEnqueueMarkerWithWaitList)(queue, count, after, event), event);
}

extern "C" void* clEnqueueMapBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, cl_map_flags flags,
                                    size_t offset, size_t bytes, cl_uint count, const cl_event* after, cl_event* event,
                                    cl_int* status) {
  if (fails_now(__func__)) return refuse(status, CL_MAP_FAILURE);
  return REAL(clEnqueueMapBuffer)(queue, buffer, blocks, flags, offset, bytes, count, after, event, status);
}

// A kernel's fault shows here, after the work has ended.
extern "C" cl_int clFinish(cl_command_queue queue) {
  const cl_int status = REAL(clFinish)(queue);
  return fails_now(__func__) ? CL_OUT_OF_RESOURCES : status;
}

extern "C" void* clSVMAlloc(cl_context context, cl_svm_mem_flags flags, size_t bytes, cl_uint alignment) {
  return fails_now(__func__) ? nullptr : counted(REAL(clSVMAlloc)(context, flags, bytes, alignment));
}

extern "C" void clSVMFree(cl_context context, void* memory) {
  --reference_count;
  REAL(clSVMFree)(context, memory);
}

extern "C" cl_int clGetDeviceInfo(cl_device_id device, cl_device_info name, size_t bytes, void* value, size_t* needed) {
  if (const auto number = settings().numbers.find(name); number != settings().numbers.end())
    return answer(&number->second, bytes, value, needed);
  if (const auto text = settings().texts.find(name); text != settings().texts.end())
    return answer(text->second.c_str(), text->second.size() + 1, value, needed);
  return REAL(clGetDeviceInfo)(device, name, bytes, value, needed);
}

extern "C" cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info name,
                                           size_t bytes, void* value, size_t* needed) {
  const std::optional<size_t> limit = settings().kernel_group_size;
  if (name == CL_KERNEL_WORK_GROUP_SIZE && limit) return answer(&*limit, sizeof(size_t), value, needed);
  return REAL(clGetKernelWorkGroupInfo)(kernel, device, name, bytes, value, needed);
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name,
// bugprone-macro-parentheses)

}  // namespace fusecl::shim
