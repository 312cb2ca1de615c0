// Running a batch through a model that was written for one item.
#pragma once

#include "frontends/tflite/translation.h"

namespace fusecl::tflite {

/// A graph with its inputs declared, and its outputs computed but not yet declared.
struct Body {
  Graph graph;
  std::vector<Value> inputs;
  std::vector<Value> outputs;
};

/// The model as the file has it, on inputs of the given types.
Body translate(const File& file, const std::vector<Port>& inputs, Translation::Step step = {});

/// The model on `items` items at once, each with its own results. `inputs` are the types of one item, with a first
/// dimension of 1.
Body translate_batch(const File& file, const std::vector<Port>& inputs, int64_t items);

}  // namespace fusecl::tflite
