// Classifies a picture with a model file, float or quantized.
#include <fusecl/fusecl.h>

#include <algorithm>
#include <iostream>

using namespace fusecl;

int main(int argc, char** argv) try {
  if (argc < 3 || argc > 4) {
    std::cerr << "usage: classify_picture MODEL PICTURE [LABELS]\n";
    return 2;
  }
  const Model model = load_model(argv[1]);
  Session session = compile(model.graph(), Device::best());

  const Tensor input =
      picture_to_input(load_picture(argv[2]), session.inputs().at(0).type, {.normalization = model.normalization(0)});
  const Tensor output = session.run({input}).at(0).dequantized();

  const std::span<const float> scores = output.data<float>();
  const size_t best = std::ranges::max_element(scores) - scores.begin();
  const std::vector<std::string> labels = argc == 4 ? load_labels(argv[3], scores.size()) : model.labels();
  std::cout << (best < labels.size() ? labels[best] : "class " + std::to_string(best)) << ": " << scores[best] << '\n';
} catch (const Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
