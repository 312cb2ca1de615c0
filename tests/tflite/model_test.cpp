#include <fusecl/fusecl.h>
#include <gmock/gmock.h>

#include <random>
#include <thread>

#include "frontends/tflite/format.h"
#include "tests/support/device_check.h"
#include "tests/support/plans.h"
#include "tests/support/scratch_folder.h"
#include "utils/text.h"

namespace fusecl {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

const std::filesystem::path kRepository = FUSECL_SOURCE_DIR;

std::filesystem::path fixture(const std::string& name) {
  return kRepository / "tests/tflite/fixtures" / (name + ".tflite");
}

TEST(TfliteModel, NamesComeFromTheSignature) {
  const Graph graph = load_model(fixture("one_item_f32")).graph();
  EXPECT_EQ(graph.inputs().at(0).name, "x");
  EXPECT_THAT(graph.outputs(), testing::UnorderedElementsAre(testing::Field(&Port::name, "scores"),
                                                             testing::Field(&Port::name, "rows")));
}

TEST(TfliteModel, OptionsSetOpenDimensions) {
  const Model model = load_model(fixture("open_shapes_f32"));
  const auto shape_for = [&](const GraphOptions& options) { return model.graph(options).inputs().at(0).type.shape; };
  EXPECT_THAT(model.inputs().at(0).type.shape, ElementsAre(kOpenDimension, kOpenDimension, kOpenDimension, 3));
  EXPECT_THAT(shape_for({}), ElementsAre(1, 1, 1, 3));
  EXPECT_THAT(shape_for({.batch = 4}), ElementsAre(4, 1, 1, 3));
  EXPECT_THAT(shape_for({.batch = 4, .shapes = {{"x", {2, 5, 6, 3}}}}), ElementsAre(2, 5, 6, 3));
}

TEST(TfliteModel, WrongOptionsAreNamed) {
  const auto refused = [](const std::string& name, const GraphOptions& options, const std::string& message) {
    EXPECT_THAT([&] { load_model(fixture(name)).graph(options); }, ThrowsMessage<InvalidError>(HasSubstr(message)));
  };
  refused("open_shapes_f32", {.shapes = {{"x", {1, 5, 6, 4}}}}, "'x' has the shape [?, ?, ?, 3], not [1, 5, 6, 4]");
  refused("open_shapes_f32", {.shapes = {{"x", {5, 6, 3}}}}, "not [5, 6, 3]");
  refused("open_shapes_f32", {.shapes = {{"y", {1}}}}, "no input 'y', only 'x'");
  refused("open_shapes_f32", {.batch = 0}, "at least 1");
  refused("pictures_f32", {.batch = 3}, "[2, 7, 6, 5], not [3, 7, 6, 5]");
}

TEST(TfliteModel, ABatchSharesTheLayersOfAModelForOneItem) {
  const Model model = load_model(fixture("one_item_f32"));
  EXPECT_EQ(weight_types(model.graph({.batch = 5})).size(), 2);
}

TEST(TfliteModel, EightBitWeightsStayEightBit) {
  EXPECT_THAT(weight_types(load_model(fixture("stored_weights_hybrid")).graph()),
              ElementsAre(DataType::i8, DataType::i8, DataType::i8));
}

TEST(TfliteModel, GraphsShareTheWeightsInTheFile) {
  const Model model = load_model(fixture("one_item_f32"));
  const auto conv_weights = [](const Graph& graph) {
    const ir::Graph& nodes = *graph.ir();
    ir::NodeId id = 0;
    while (!nodes[id].is<ir::Conv>()) ++id;
    return nodes[nodes[id].operands[1]].as<ir::Constant>()->tensor.bytes().data();
  };
  EXPECT_EQ(conv_weights(model.graph()), conv_weights(model.graph({.batch = 2})));
}

TEST(TfliteModel, ThreadsShareAModelAndRunsLeaveNothingBehind) {
  const Model model = load_model(fixture("one_item_int8"));
  const TensorType type = model.inputs().at(0).type;
  const auto scores = [&](Session& session, uint32_t seed) {
    const Tensor output = session.run({random_tensor(type, seed)}).at(0);
    return std::vector(output.data<float>().begin(), output.data<float>().end());
  };
  Session first = compile(model.graph(), test_device());
  const std::vector<float> a = scores(first, 1);
  std::vector<std::jthread> threads;
  for (uint32_t other = 2; other < 10; ++other) {
    threads.emplace_back([&, other] {
      Session session = compile(model.graph(), test_device());
      EXPECT_EQ(scores(session, 1), a);
      EXPECT_NE(scores(session, other), a);
      EXPECT_EQ(scores(session, 1), a);
    });
  }
}

TEST(TfliteModel, ADamagedFileGivesAnErrorOrAGraph) {
  const ScratchFolder folder;
  std::mt19937 random(1);
  for (const std::string name : {"movement_int8", "convolutions_int8", "pruned_sparse"}) {
    const std::string whole(map_file(fixture(name)).text());
    EXPECT_THAT([&] { load_model(folder.write(whole.substr(0, whole.size() / 2))); },
                ThrowsMessage<InvalidError>(HasSubstr("cut off")));
    int refused = 0;
    for (int trial = 0; trial < 200; ++trial) {
      std::string damaged = whole;
      damaged[random() % damaged.size()] = static_cast<char>(random() % 8);
      try {
        load_model(folder.write(damaged)).graph();
      } catch (const Error&) {
        ++refused;
      }
    }
    EXPECT_GT(refused, 10) << name;
  }
}

TEST(TfliteModel, MetadataGivesNormalizationAndLabels) {
  const char* data = std::getenv("FUSECL_TEST_DATA");
  if (data == nullptr) GTEST_SKIP() << "FUSECL_TEST_DATA is not set";
  const Model model = load_model(std::filesystem::path(data) / "models/deeplabv3_f32.tflite");
  const Normalization normalization = model.normalization(0).value_or(Normalization{});
  EXPECT_THAT(normalization.mean, ElementsAre(127.5));
  EXPECT_THAT(normalization.deviation, ElementsAre(127.5));
  EXPECT_FALSE(model.normalization(1));
  EXPECT_EQ(model.labels().size(), 21);
  EXPECT_EQ(model.labels().at(8), "cat");
}

TEST(TfliteModel, TheManualListsExactlyTheSupportedOperators) {
  const MappedFile page = map_file(kRepository / "docs/tflite.md");
  std::vector<std::string_view> listed;
  for (const std::string_view line : split(page.text(), '\n')) {
    if (!line.starts_with("| `")) continue;
    const std::vector<std::string_view> pieces = split(split(line, '|')[1], '`');
    for (size_t quoted = 1; quoted < pieces.size(); quoted += 2) listed.push_back(pieces[quoted]);
  }
  std::vector<std::string_view> supported;
  for (const std::string_view name : tflite::operator_names()) supported.push_back(split(name, ' ').back());
  EXPECT_THAT(listed, testing::UnorderedElementsAreArray(supported));
}

}  // namespace
}  // namespace fusecl
