// From the MODEL and INPUT arguments to a graph with fixed shapes and the tensors to run it on.
#pragma once

#include <fusecl/model.h>
#include <fusecl/picture.h>

#include "frontends/cli/command.h"

namespace fusecl::cli {

/// A picture as its file holds it, and how an input shows it.
struct SourcePicture {
  Tensor pixels;
  Region visible;
  Shape input_shape;
};

struct Workload {
  Model model;
  Graph graph{};
  std::vector<Tensor> inputs{};
  /// The first picture among the inputs.
  std::optional<SourcePicture> picture{};
  std::vector<std::string> notes{};
  /// The time to open the model and make its graph, without reading the inputs.
  double import_ms = 0;
};

/// MODEL, --batch and --shape.
class ModelFlags {
 public:
  void declare(Flags& flags);

  Model load() const { return load_model(path_); }
  GraphOptions graph_options(const Model& model) const;

 private:
  std::string path_;
  std::optional<int64_t> batch_;
  std::vector<std::string> shapes_;
};

/// The model's flags, INPUT..., and the flags for pictures.
class WorkloadFlags {
 public:
  enum class Inputs : uint8_t { required, random_by_default };
  void declare(Flags& flags, Inputs inputs);

  /// Needs no device, so that a bad file is reported as such on any machine.
  Workload load() const;

 private:
  Tensor prepare_picture(const Tensor& picture, const Port& port, size_t input, Workload& workload) const;

  ModelFlags model_;
  std::vector<std::string> files_;
  std::vector<float> mean_;
  std::vector<float> deviation_;
  Resize resize_ = Resize::stretch;
};

}  // namespace fusecl::cli
