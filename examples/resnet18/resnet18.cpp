// Writes ResNet-18 with the graph API, loads the weights of timm/resnet18.a1_in1k, and classifies a photograph.
// The build target resnet18_weights downloads them from huggingface.co into the folder resnet18.a1_in1k.
#include <fusecl/fusecl.h>

#include <iostream>

#include "safetensors.h"

using namespace fusecl;

namespace {

class ResNet18 {
 public:
  explicit ResNet18(const std::filesystem::path& folder) : weights_(load_safetensors(folder / "model.safetensors")) {
    Value x = relu(conv_and_norm(graph_.input("image", {1, 224, 224, 3}), "conv1", "bn1", 2));
    x = max_pool(x, {.window = {3, 3}, .stride = {2, 2}, .pad_before = {1, 1}, .pad_after = {1, 1}});
    for (const std::string stage : {"layer1", "layer2", "layer3", "layer4"}) {
      x = block(x, stage + ".0.", stage == "layer1" ? 1 : 2);
      x = block(x, stage + ".1.", 1);
    }
    graph_.set_layer_name("fc");
    const Value scores =
        softmax(fully_connected(reduce_mean(x, {.axes = {1, 2}}), parameter("fc.weight"), parameter("fc.bias")));
    graph_.output("scores", scores);
    graph_.output("best", top_k(scores, 3));
  }

  const Graph& graph() const { return graph_; }

 private:
  Value parameter(const std::string& name) {
    if (!weights_.contains(name)) throw InvalidError("the weights lack " + name);
    return graph_.constant(weights_.at(name));
  }

  // Compiling folds the batch norm into the weights, and fuses what follows into the convolution's kernel.
  Value conv_and_norm(const Value& x, const std::string& conv_name, const std::string& norm_name, int64_t stride) {
    graph_.set_layer_name(conv_name);
    // PyTorch stores [outputs, channels, height, width].
    const Value filters = transpose(parameter(conv_name + ".weight"), {0, 2, 3, 1});
    const Shape padding(2, filters.dim(1) / 2);
    const Value sums =
        conv2d(x, filters, {}, {.stride = {stride, stride}, .pad_before = padding, .pad_after = padding});
    graph_.set_layer_name(norm_name);
    return batch_norm(sums, parameter(norm_name + ".running_mean"), parameter(norm_name + ".running_var"),
                      parameter(norm_name + ".weight"), parameter(norm_name + ".bias"));
  }

  Value block(const Value& x, const std::string& name, int64_t stride) {
    const Value shortcut = stride == 1 ? x : conv_and_norm(x, name + "downsample.0", name + "downsample.1", stride);
    const Value inner = relu(conv_and_norm(x, name + "conv1", name + "bn1", stride));
    return relu(conv_and_norm(inner, name + "conv2", name + "bn2", 1) + shortcut);
  }

  std::map<std::string, Tensor> weights_;
  Graph graph_;
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 3 || argc > 4) {
    std::cerr << "usage: resnet18 WEIGHTS_FOLDER PICTURE [LABELS]\n";
    return 2;
  }
  Session session = compile(ResNet18(argv[1]).graph(), Device::best());

  const Normalization imagenet{.mean = {123.675F, 116.28F, 103.53F}, .deviation = {58.395F, 57.12F, 57.375F}};
  const Tensor image = picture_to_input(load_picture(argv[2]), session.inputs().at(0).type, {Resize::crop, imagenet});
  const std::vector<Tensor> outputs = session.run({image});

  const std::span<const float> scores = outputs[0].data<float>();
  const std::vector<std::string> labels = argc == 4 ? load_labels(argv[3], scores.size()) : std::vector<std::string>();
  for (const int32_t index : outputs[1].data<int32_t>()) {
    if (index < 0) break;  // Scores that are NaN have no rank.
    std::cout << (labels.empty() ? "class " + std::to_string(index) : labels[index]) << ": " << scores[index] << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
