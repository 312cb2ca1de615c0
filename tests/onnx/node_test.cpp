// The ONNX project's own operator tests, through the importer, the mutators and the reference.
#include <fusecl/fusecl.h>
#include <gmock/gmock.h>

#include <cmath>
#include <iterator>
#include <sstream>

#include "frontends/onnx/file.h"
#include "frontends/onnx/format.h"
#include "graph/mutators/simplify.h"
#include "graph/reference/reference.h"
#include "utils/file.h"

namespace fusecl::onnx {
namespace {

namespace fs = std::filesystem;

fs::path test_data() {
  return "/usr/share/libonnx-testdata/data";
}

std::vector<Tensor> read_tensors(const fs::path& test, const std::string& prefix) {
  std::vector<Tensor> tensors;
  while (true) {
    const fs::path file = test / "test_data_set_0" / (prefix + std::to_string(tensors.size()) + ".pb");
    if (!fs::exists(file)) return tensors;
    tensors.push_back(read_tensor_file(file));
  }
}

void expect_near(const std::vector<Tensor>& got, const std::vector<Tensor>& want) {
  ASSERT_EQ(got.size(), want.size());
  for (size_t output = 0; output < want.size(); ++output) {
    ASSERT_EQ(to_string(got[output].type()), to_string(want[output].type()));
    const double tolerance = is_float(want[output].data_type()) ? 1e-3 : 0;
    for (int64_t index = 0; index < want[output].size(); ++index) {
      const double actual = got[output].at(index);
      const double expected = want[output].at(index);
      if (actual == expected || (std::isnan(actual) && std::isnan(expected))) continue;
      ASSERT_NEAR(actual, expected, tolerance * (std::abs(expected) + 1e-2)) << "output " << output << " at " << index;
    }
  }
}

/// Throws `UnsupportedError` if the model is refused.
void check(const fs::path& test) {
  const Model model = load_model(test / "model.onnx");
  const std::vector<Tensor> given = read_tensors(test, "input_");
  GraphOptions options;
  for (size_t index = 0; index < given.size(); ++index) {
    const std::string name = model.inputs().at(index).name;
    options.shapes[name] = given[index].shape();
    options.values[name] = given[index];
  }
  const Graph graph = model.graph(options);
  std::vector<Tensor> inputs;
  for (const Port& port : graph.inputs()) inputs.push_back(options.values.at(port.name));
  const std::vector<Tensor> expected = read_tensors(test, "output_");
  expect_near(reference::run(*graph.ir(), inputs), expected);
  expect_near(reference::run(ir::simplify(*graph.ir()), inputs), expected);
}

TEST(OnnxNodeTests, AreRightOrRefusedByName) {
  if (!fs::exists(test_data())) GTEST_SKIP() << "libonnx-testdata is not installed";
  int right = 0;
  int refused_with_known_operators = 0;
  for (const char* suite : {"node", "pytorch-converted", "pytorch-operator", "simple"}) {
    for (const fs::directory_entry& test : fs::directory_iterator(test_data() / suite)) {
      SCOPED_TRACE(test.path().filename());
      try {
        check(test);
        ++right;
      } catch (const UnsupportedError& error) {
        const std::string_view message = error.what();
        const bool known =
            !message.starts_with("cannot load") && message.find("the operator is not") == std::string::npos;
        refused_with_known_operators += known ? 1 : 0;
      } catch (const Error& error) {
        ADD_FAILURE() << error.what();
      }
    }
  }
  EXPECT_GE(right, 717);
  EXPECT_LE(refused_with_known_operators * 10, right);
}

TEST(OnnxDocs, ListEveryOperator) {
  const MappedFile page = map_file(fs::path(FUSECL_SOURCE_DIR) / "docs" / "onnx.md");
  const size_t begin = page.text().find("## Operators\n\n") + std::string_view("## Operators\n\n").size();
  std::istringstream paragraph(std::string(page.text().substr(begin, page.text().find("\n\n", begin) - begin)));
  const std::vector<std::string> listed{std::istream_iterator<std::string>(paragraph), {}};
  EXPECT_THAT(listed, testing::ElementsAreArray(operator_names()));
}

}  // namespace
}  // namespace fusecl::onnx
