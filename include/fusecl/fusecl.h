// All of fusecl's public interface.
#pragma once

#include <fusecl/device.h>
#include <fusecl/error.h>
#include <fusecl/graph.h>
#include <fusecl/labels.h>
#include <fusecl/model.h>
#include <fusecl/npy.h>
#include <fusecl/ops.h>
#include <fusecl/picture.h>
#include <fusecl/quantized.h>
#include <fusecl/session.h>
#include <fusecl/tensor.h>
#include <fusecl/validate.h>
