// The tuner, and the file of its results.
#include <gmock/gmock.h>

#include <thread>

#include "framework/plan.h"
#include "framework/tuning/search.h"
#include "framework/tuning/store.h"
#include "graph/reference/reference.h"
#include "tests/support/device_check.h"
#include "tests/support/scratch_folder.h"

namespace fusecl::tuning {
namespace {

namespace fs = std::filesystem;
using enum Table::Match;
using kernels::GemmConfig;
using kernels::GemmLoop;
using kernels::GemmProblem;
using kernels::Target;

const fs::path kSample = FUSECL_SOURCE_DIR "/tests/framework/tuning/version_1.txt";
constexpr GemmProblem kProblem{.m = 49, .n = 64, .runs = 9, .run_length = 32};

Target sample_target(KernelClass kernel_class) {
  return {{.name = kernel_class == KernelClass::cpu ? "Sample CPU" : "Sample GPU",
           .platform = "Sample Platform",
           .driver_version = "1.0",
           .compute_units = 8,
           .vector_width = 8,
           .local_memory_bytes = 48 << 10},
          kernel_class};
}

std::string sample_with(const std::string& old_text, const std::string& new_text) {
  std::string text(map_file(kSample).text());
  return text.replace(text.find(old_text), old_text.size(), new_text);
}

TEST(TuningFile, Version1StillOpens) {
  const std::string text(map_file(kSample).text());
  const Table table = Table::parse(text);
  EXPECT_EQ(table.find(sample_target(KernelClass::cpu), kProblem, exact),
            (GemmConfig{GemmLoop::registers, 8, 5, 2, 25, 32, 8, 18, 1}));
  EXPECT_EQ(table.find(sample_target(KernelClass::desktop), kProblem, exact),
            (GemmConfig{GemmLoop::local, 4, 4, 1, 64, 64, 4, 4, 256}));
  EXPECT_EQ(table.text(), text);
  // As an editor on another system saves it.
  std::string saved = "\xef\xbb\xbf";
  for (const char character : text) saved += character == '\n' ? "\r\n" : std::string(1, character);
  EXPECT_EQ(Table::parse(saved).text(), text);
}

TEST(TuningFile, ItsChoicesReachTheKernelsOfAnotherMachine) {
  for (const KernelClass kernel_class : {KernelClass::cpu, KernelClass::mobile}) {
    TestGraph graph;
    graph.out(conv(graph.in({1, 15, 15, 32}), graph.weights({64, 3, 3, 32}), {}, {.stride = {2, 2}}));
    const Target target = make_target(test_device().info(), {.kernels = kernel_class, .tuning = kSample});
    EXPECT_THAT(make_plan(*graph.ir(), target, true).program.source,
                testing::HasSubstr(kernel_class == KernelClass::cpu ? "#define BLOCK_M 25\n" : "#define BLOCK_M 3\n"));
    EXPECT_TRUE(matches_reference(graph, target));
  }
}

TEST(TuningFile, StoredResultsServeOnlyTheirDeviceAndDriver) {
  const Table table = Table::parse(map_file(kSample).text());
  Target target = sample_target(KernelClass::desktop);
  target.device.driver_version = "1.1";
  EXPECT_FALSE(table.find(target, kProblem, exact));
  EXPECT_TRUE(table.find(target, kProblem, closest));
  target.device.max_group_size = 128;
  EXPECT_FALSE(table.find(target, kProblem, closest));
  target.device.max_group_size = 256;
  target.device.local_memory_bytes = 4096;
  EXPECT_FALSE(table.find(target, kProblem, closest));
}

TEST(TuningFile, ADamagedEntryCostsOnlyItself) {
  for (const auto& [good, bad] :
       std::vector<std::pair<std::string, std::string>>{{"tile_m=5", "tile_m=0"},
                                                        {"tile_m=5", "tile_m=4294967301"},
                                                        {"tile_m=5", "tile_m=five"},
                                                        {"tile_m=5", "tile_m=5 stages=3"},
                                                        {"width=8", "width=5"},
                                                        {"block_m=25", "block_m=26"},
                                                        {"block_n=32", "block_n=-32"},
                                                        {"block_n=32", "block_n=4611686018427387904"},
                                                        {"group_size=1", "group_size=2"},
                                                        {"gemm_register", "gemm_local"},
                                                        {"gemm_register", "\xff\x01"},
                                                        {" microseconds=14.2", ""},
                                                        {"device Sample CPU", "devi"}}) {
    const Table table = Table::parse(sample_with(good, bad));
    EXPECT_FALSE(table.find(sample_target(KernelClass::cpu), kProblem, exact)) << bad;
    EXPECT_TRUE(table.find(sample_target(KernelClass::desktop), kProblem, exact)) << bad;
  }
  EXPECT_THROW(Table::parse(sample_with("tuning 1", "tuning 2")), UnsupportedError);
}

TEST(TuningFile, ChecksumsLetNoChangedChoiceThrough) {
  const std::string old_store(map_file(kSample).text());
  const std::string store = Table::parse(old_store, Checksums::on).text(Checksums::on);
  EXPECT_EQ(Table::parse(store, Checksums::on).text(), old_store);
  // All that the first release asks of the last field is its name.
  EXPECT_THAT(store, testing::ContainsRegex("group_size=1 microseconds=14.2#[0-9a-f]{8}\n"));

  const Target target = sample_target(KernelClass::cpu);
  const std::optional<GemmConfig> right = Table::parse(old_store).find(target, kProblem, exact);
  std::map<Checksums, int> wrong;
  for (size_t bit = 8 * store.find("device"); bit < 8 * store.size(); ++bit) {
    std::string flipped = store;
    flipped[bit / 8] = static_cast<char>(flipped[bit / 8] ^ 1 << bit % 8);
    for (const Checksums checksums : {Checksums::off, Checksums::on}) {
      const std::optional<GemmConfig> found = Table::parse(flipped, checksums).find(target, kProblem, closest);
      wrong[checksums] += static_cast<int>(found && found != right);
    }
  }
  EXPECT_GT(wrong[Checksums::off], 0);
  EXPECT_EQ(wrong[Checksums::on], 0);
}

TEST(TuningFile, EveryCandidateIsLegalAndSurvivesTheFile) {
  for (const KernelClass kernel_class : {KernelClass::cpu, KernelClass::mobile, KernelClass::desktop}) {
    Target target = sample_target(kernel_class);
    for (const GemmProblem& problem :
         {kProblem, GemmProblem{}, GemmProblem{2, 4096, 4096, 1, 4096}, GemmProblem{1, 500, 7, 9, 3, true, true}}) {
      target.device.vector_registers = problem.batches == 2 ? 32 : 16;
      for (const GemmConfig& config : kernels::gemm_candidates(target, problem)) {
        Table table;
        table.set(target, problem, config, 1);
        ASSERT_EQ(Table::parse(table.text()).find(target, problem, exact), config) << to_string(config);
      }
    }
  }
}

TEST(TuningFile, WritersMergeAndNothingElseIsReplaced) {
  const ScratchFolder folder;
  const fs::path file = folder.write(sample_with("tile_m=5", "tile_m=5 stages=3"));
  const Target target = sample_target(KernelClass::mobile);
  const auto problem_of = [](int64_t number) { return GemmProblem{.m = 4, .n = number + 1}; };
  std::vector<std::jthread> writers;
  writers.reserve(8);
  for (int writer = 0; writer < 8; ++writer) {
    writers.emplace_back([&, writer] {
      for (int number = writer; number < 80; number += 8) {
        Table table;
        table.set(target, problem_of(number), {}, 1);
        save_results(table, file);
      }
    });
  }
  writers.clear();
  const Table merged = Table::parse(map_file(file).text());
  for (int number = 0; number < 80; ++number) EXPECT_TRUE(merged.find(target, problem_of(number), exact)) << number;
  EXPECT_THAT(merged.text(), testing::HasSubstr("stages=3"));
  EXPECT_EQ(fs::status(file).permissions(), fs::perms::owner_read | fs::perms::owner_write);

  const fs::path other = folder.write("a model", "other");
  EXPECT_THROW(save_results(merged, other), InvalidError);
  EXPECT_EQ(map_file(other).text(), "a model");
}

TEST(Tuner, AWrongResultNeverWins) {
  TestGraph graph;
  graph.out(matmul(graph.in({16, 64}), graph.weights({64, 32})));
  const auto search = [&](const Tensor& expected) {
    return Search(*graph.ir(), {.m = 16, .n = 32, .run_length = 64}, test_target(KernelClass::cpu), test_device(),
                  {graph.draw_inputs(), expected}, std::nullopt);
  };
  Tensor expected = reference::run(*graph.ir(), graph.draw_inputs()).front();
  Search right = search(expected);
  ASSERT_TRUE(right.has_winner());
  // The search shares these elements, so from here on each candidate is wrong in one of them.
  expected.set(5, expected.at(5) + 0.1);
  const GemmConfig best = right.best();
  right.step();
  EXPECT_EQ(right.result().candidates_rejected, 1);
  EXPECT_EQ(right.best(), best);
  EXPECT_FALSE(search(expected).has_winner());
}

}  // namespace
}  // namespace fusecl::tuning
