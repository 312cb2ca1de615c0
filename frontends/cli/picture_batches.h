// Running pictures through a model several at a time, each with outputs of its own.
#pragma once

#include <fusecl/session.h>

#include <list>

#include "frontends/cli/workload.h"

namespace fusecl::cli {

class PictureBatches {
 public:
  /// There are at most `count` pictures. Throws `InvalidError` if the model's input or its options suit no picture.
  PictureBatches(FolderWorkload workload, Device device, CompileOptions options, size_t count);

  /// The pictures in one run.
  size_t size() const { return size_; }
  /// Whether each picture goes in at its own size, so that the model may refuse one and take the next.
  bool takes_any_size() const;
  /// `picture` as a batch of one. It may be called from several threads.
  Tensor prepare(const Tensor& picture) const;

  /// The outputs of one prepared picture of `shape`. Compiles for such pictures, unless that was done lately.
  const std::vector<Port>& outputs_for(const Shape& shape) { return compilation_for(shape).outputs; }
  /// The outputs for each of `inputs`: up to `size()` prepared pictures of one shape.
  std::vector<std::vector<Tensor>> run(const std::vector<Tensor>& inputs);

 private:
  struct Compilation {
    Shape shape;
    Session session;
    /// Of one picture.
    std::vector<Port> outputs;
  };

  Compilation compile_for(const Shape& shape) const;
  Compilation& compilation_for(const Shape& shape);

  FolderWorkload workload_;
  Device device_;
  CompileOptions options_;
  /// The input for one picture. Its height and its width may be open.
  TensorType item_;
  size_t size_ = 1;
  /// The most recently used first.
  std::list<Compilation> compilations_;
};

}  // namespace fusecl::cli
