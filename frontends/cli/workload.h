// From the MODEL and INPUT arguments to a graph with fixed shapes and the tensors to run it on.
#pragma once

#include <fusecl/model.h>
#include <fusecl/picture.h>

#include "frontends/cli/command.h"
#include "utils/picture.h"

namespace fusecl::cli {

/// A picture as its file holds it, and how an input shows it.
struct SourcePicture {
  /// Only a drawing needs them.
  Tensor pixels;
  PictureSize size;
  Region visible;
  Shape input_shape;
};

struct Workload {
  Model model;
  Graph graph{};
  /// None without files. Random ones can wait until the model is known to fit the device.
  std::vector<Tensor> inputs{};
  /// The first picture among the inputs.
  std::optional<SourcePicture> picture{};
  std::vector<std::string> notes{};
  /// The time to open the model and make its graph, without reading the inputs.
  double import_ms = 0;

  std::vector<Tensor> given_or_random_inputs() const;
};

/// A model with one input, and a folder of pictures for it.
struct FolderWorkload {
  Model model;
  std::filesystem::path folder{};
  Port port{};
  GraphOptions options{};
  PictureOptions picture_options{};
  std::vector<std::string> notes{};
};

/// MODEL, --batch and --shape.
class ModelFlags {
 public:
  void declare(Flags& flags);

  std::filesystem::path path() const { return path_; }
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
  bool names_a_folder() const;
  FolderWorkload load_folder() const;

 private:
  PictureOptions picture_options(const Model& model, const Port& port, size_t input,
                                 std::vector<std::string>& notes) const;
  Tensor prepare_picture(const Tensor& picture, const Port& port, size_t input, Workload& workload) const;

  ModelFlags model_;
  std::vector<std::string> files_;
  std::vector<float> mean_;
  std::vector<float> deviation_;
  Resize resize_ = Resize::stretch;
};

}  // namespace fusecl::cli
