// Networks in model files.
#pragma once

#include <fusecl/graph.h>
#include <fusecl/picture.h>

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace fusecl {

/// What a file leaves open as a dimension's size.
inline constexpr int64_t kOpenDimension = -1;

/// Chooses among the graphs that a model with open dimensions stands for.
struct GraphOptions {
  /// The first dimension of every input that `shapes` does not name.
  std::optional<int64_t> batch{};
  /// Whole shapes, by input name. Open dimensions of one name follow each other, and one that nothing sets is 1.
  std::map<std::string, Shape> shapes{};
  /// The values of inputs, by name. Those that decide a shape, such as the target of an ONNX Reshape, become
  /// constants, and are not among the graph's inputs. The others are ignored.
  std::map<std::string, Tensor> values{};
};

/// A parsed model file. Copies share it, and so do the graphs made from it.
class Model {
 public:
  /// One file format's view of a file.
  class Format {
   public:
    virtual ~Format() = default;
    virtual std::vector<Port> inputs() const = 0;
    /// `shapes` has one fixed shape for each input, and `values` are those of `GraphOptions`.
    virtual Graph graph(const std::vector<Shape>& shapes, const std::map<std::string, Tensor>& values) const = 0;
    /// The names of an input's dimensions, with "" for one that has none.
    virtual std::vector<std::string> dimension_names(size_t /*input*/) const { return {}; }
    virtual std::optional<Normalization> normalization(size_t /*input*/) const { return std::nullopt; }
    virtual std::vector<std::string> labels() const { return {}; }
  };

  explicit Model(std::shared_ptr<const Format> format) : format_(std::move(format)) {}

  /// The inputs in the file's order. Their shapes may hold `kOpenDimension`.
  std::vector<Port> inputs() const { return format_->inputs(); }
  /// The network with fixed shapes. Throws one `UnsupportedError` that lists every node it cannot translate.
  Graph graph(const GraphOptions& options = {}) const;
  /// How pictures are prepared for an input, where the file says.
  std::optional<Normalization> normalization(size_t input) const { return format_->normalization(input); }
  /// The names of the classes, where the file carries them.
  std::vector<std::string> labels() const { return format_->labels(); }

 private:
  std::shared_ptr<const Format> format_;
};

/// Opens a TFLite or ONNX file. Throws `InvalidError` if it is missing, damaged or of an unknown format.
/// Weights are read in place, so the file must not change while the model or a graph from it is in use.
Model load_model(const std::filesystem::path& path);

}  // namespace fusecl
