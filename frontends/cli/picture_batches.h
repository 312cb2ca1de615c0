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

  /// Compiles for prepared pictures of `shape`, unless that was done lately.
  Session& session_for(const Shape& shape);
  /// The outputs for each of `inputs`: up to `size()` prepared pictures of one shape.
  std::vector<std::vector<Tensor>> run(const std::vector<Tensor>& inputs);

 private:
  Graph graph_for(Shape shape, size_t items) const;
  /// Throws `InvalidError` unless `items` pictures of `shape` in one run get the outputs that each would alone.
  Graph batched_graph(const Shape& shape, size_t items) const;

  FolderWorkload workload_;
  Device device_;
  CompileOptions options_;
  /// The input for one picture. Its height and its width may be open.
  TensorType item_;
  PictureAxes axes_;
  size_t size_ = 1;
  /// The most recently used first.
  std::list<std::pair<Shape, Session>> sessions_;
};

}  // namespace fusecl::cli
