// All of fusecl's public interface, except for opencl.h, which needs the OpenCL headers.
#pragma once

#include <fusecl/device.h>
#include <fusecl/embed.h>
#include <fusecl/error.h>
#include <fusecl/frame.h>
#include <fusecl/gemm.h>
#include <fusecl/graph.h>
#include <fusecl/labels.h>
#include <fusecl/model.h>
#include <fusecl/npy.h>
#include <fusecl/ops.h>
#include <fusecl/picture.h>
#include <fusecl/quantized.h>
#include <fusecl/session.h>
#include <fusecl/softmax.h>
#include <fusecl/tensor.h>
#include <fusecl/tune.h>
#include <fusecl/validate.h>
