// The generator for resampling, which every resize becomes.
#include <fmt/core.h>

#include "kernels/generators.h"
#include "kernels/sweep.h"
#include "utils/math.h"

namespace fusecl::kernels {

Kernel generate_resample(KernelBuilder builder, const Job& job) {
  const TensorType& picture = job.operand_type(0);
  const int64_t channels = picture.shape[3];
  const int64_t taps = job.operand_type(1).shape[1] * job.operand_type(3).shape[1];
  const int64_t line = job.anchor().type.shape[2];
  const int width = width_along(builder.target(), channels);
  const int64_t vectors = builder.target().is_cpu() ? ceil_div(channels, width) : 1;
  // An enlarged line takes each column several times. Its blend lies on the stack.
  const bool blends_ahead =
      builder.target().is_cpu() && taps > 1 && line > picture.shape[2] && picture.shape[2] * vectors <= 2048;
  const int64_t strip = blends_ahead ? line : builder.target().is_cpu() ? even_part(line, 64) : 1;
  Rows rows = rows_of(job, line * channels, reach_of_resampling(job));
  rows.overreach_bytes = width * static_cast<int64_t>(size_of(picture.data_type));
  const Sweep sweep{
      job.result_type().size() / channels / line * ceil_div(line, strip), vectors > 1 ? width : channels, width,
      static_cast<double>(strip * vectors) * (static_cast<double>(4 + 3 * taps) + vector_operations(job)), rows};

  const auto add_table = [&](const std::string& axis, const std::string& name, size_t operand, int64_t input_size) {
    const Shape& shape = job.operand_type(operand).shape;
    builder.define("IN_" + axis, input_size);
    builder.define("OUT_" + axis, shape[0]);
    builder.define("TAPS_" + axis, shape[1]);
    const Coordinates at{{"i", shape[0]}, {"tap", shape[1]}};
    builder.add_reader("read_" + name + "s", job.operand(operand), at, 1);
    builder.add_reader("read_" + name + "_weights", job.operand(operand + 1), at, 1);
  };
  add_table("Y", "row", 1, picture.shape[1]);
  add_table("X", "column", 3, picture.shape[2]);
  builder.define({{"STRIP", strip}, {"VECTORS", vectors}, {"LANES", width}, {"BLENDS_AHEAD", blends_ahead}});
  builder.define("TAP_UNROLL", taps <= 16 && builder.target().is_cpu() ? "UNROLL" : "");
  builder.define("Weight", vector_name(picture.data_type));
  builder.define("Sum", vector_name(picture.data_type, sweep.width));
  const Coordinates at{{"pixel", picture.size() / channels}, {"channel", channels}};
  std::string cell = builder.read(job.operand(0), at, width);
  if (channels < width && job.operand(0).view.is_dense()) {
    // One load that runs on into the next pixel is quicker than a load for each channel.
    cell = fmt::format("pixel < {} ? {}({} + pixel * {}, 1, {}, 0) : {}", at[0].extent - 1,
                       builder.library().memory("load", builder.stored_type(job.operand(0)), width),
                       builder.pointer(job.operand(0)), channels, width, cell);
  }
  builder.add_function("Sum", "read_picture", at, cell);
  add_epilogue(builder, job, channels, sweep.width);
  builder.include("resample.cl");
  return finish_sweep(std::move(builder), "resample", sweep,
                      2.0 * static_cast<double>(taps * job.result_type().size()));
}

}  // namespace fusecl::kernels
