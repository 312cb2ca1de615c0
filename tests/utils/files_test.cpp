// Whole files, label files and .npy files. Files that NumPy itself writes are tested in tests/cli/.
#include <fusecl/error.h>
#include <fusecl/labels.h>
#include <fusecl/npy.h>
#include <gmock/gmock.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "tests/support/checks.h"
#include "tests/support/scratch_folder.h"
#include "utils/text.h"

namespace fusecl {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using namespace std::string_literals;

TEST(File, NamesWhyItCannotBeRead) {
  const ScratchFolder folder;
  EXPECT_THAT(error_of([&] { map_file(folder.path() / "absent"); }), HasSubstr("absent: No such file"));
  EXPECT_THAT(error_of([&] { map_file(folder.path()); }), HasSubstr("directory"));
  EXPECT_THAT(error_of([&] { map_file(folder.write("")); }), HasSubstr("empty"));
}

TEST(File, ReplacingLeavesAMappingAndALinkIntact) {
  const ScratchFolder folder;
  const MappedFile before = map_file(folder.write("old contents"));
  fs::create_symlink("file", folder.path() / "link");
  folder.write("new", "link");
  EXPECT_EQ(before.text(), "old contents");
  EXPECT_EQ(map_file(folder.path() / "file").text(), "new");
}

TEST(File, ReplacingKeepsThePermissions) {
  const ScratchFolder folder;
  const fs::path file = folder.write("old");
  for (const fs::perms permissions : {fs::perms{0600}, fs::perms{0664}}) {
    fs::permissions(file, permissions);
    write_file(file, "new");
    EXPECT_EQ(fs::status(file).permissions(), permissions);
  }
}

TEST(File, AFailedWriteLeavesNothingBehind) {
  const ScratchFolder folder;
  create_folder(folder.path() / "taken");
  EXPECT_THAT(error_of([&] { folder.write("text", "taken"); }), HasSubstr("cannot write"));
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 1);
}

TEST(File, AWriterThatIsKilledLeavesTheOldOne) {
  const ScratchFolder folder;
  const fs::path file = folder.write("old");
  const pid_t writer = fork();
  if (writer == 0) {
    constexpr rlimit kHalfway{4096, 4096};
    setrlimit(RLIMIT_FSIZE, &kHalfway);
    std::signal(SIGXFSZ, [](int /*signal*/) { raise(SIGKILL); });
    error_of([&] { write_file(file, std::string(8192, 'x')); });
    _exit(0);
  }
  int status = 0;
  waitpid(writer, &status, 0);
  EXPECT_TRUE(WIFSIGNALED(status));
  EXPECT_EQ(map_file(file).text(), "old");
}

TEST(Text, PrintableEscapesOnlyWhatATerminalWouldObey) {
  EXPECT_EQ(printable("caf\xC3\xA9 \"a\\b\""), "caf\xC3\xA9 \"a\\b\"");
  EXPECT_EQ(printable("\x1b[2J\n\xFF\xC2\x9B"), R"(\x1b[2J\n\xff\x9b)");
}

TEST(Text, TablesAlignTheirColumns) {
  EXPECT_EQ(format_table({{"1", "a\n", "x"}, {"100", "b", ""}}, "><<"), "  1  a\\n  x\n100  b\n");
}

TEST(Labels, EveryWayOfSavingGivesTheSameNames) {
  const ScratchFolder folder;
  for (const char* text :
       {"cat\nsea lion\n", "cat\r\nsea lion", "cat\rsea lion\r", "\xEF\xBB\xBF cat \t\nsea lion\n\n\n",
        "\ncat\nsea lion\n", "0 cat\n\n1  sea lion\n", "0:cat\n1: sea lion\n"}) {
    EXPECT_THAT(load_labels(folder.write(text)), ElementsAre("cat", "sea lion")) << text;
    EXPECT_THAT(load_labels(folder.write(text), 2), ElementsAre("cat", "sea lion")) << text;
  }
}

TEST(Labels, TheClassCountDecidesWhatABlankLineMeans) {
  const ScratchFolder folder;
  const fs::path path = folder.write("a\nb\n\nc\n");
  EXPECT_THAT(load_labels(path, 2), ElementsAre("a", "b"));
  EXPECT_THAT(load_labels(path, 3), ElementsAre("a", "b", "c"));
  EXPECT_THAT(load_labels(path, 4), ElementsAre("a", "b", "", "c"));
  EXPECT_THAT(error_of([&] { load_labels(path, 5); }), HasSubstr("3 names, but the model has 5 classes"));
  EXPECT_THAT(error_of([&] { load_labels(path); }), HasSubstr("line 3 is blank"));
}

TEST(Labels, NamesAreNeverShiftedByAGuess) {
  const ScratchFolder folder;
  EXPECT_THAT(load_labels(folder.write("background\na\nb\n"), 2), ElementsAre("a", "b"));
  EXPECT_THAT(load_labels(folder.write("0 a\n2 c\n")), ElementsAre("a", "", "c"));
  EXPECT_THAT(load_labels(folder.write("1 euro\n2 euros\n")), ElementsAre("1 euro", "2 euros"));
  EXPECT_THAT(error_of([&] { load_labels(folder.write("a\nb\n"), 3); }), HasSubstr("add a first line"));
  EXPECT_THAT(error_of([&] { load_labels(folder.write("name\na\nb\n"), 2); }), HasSubstr("3 names"));
  EXPECT_THAT(error_of([&] { load_labels(folder.write("\xFF\xFEx\0\n\0"s)); }), HasSubstr("UTF-16"));
}

template <class T>
std::string npy_file(const std::string& description, const std::string& rest_of_header, const std::vector<T>& values) {
  const std::string header = "{'descr': '" + description + "', " + rest_of_header + "}\n";
  return "\x93NUMPY\x01\0"s + static_cast<char>(header.size()) + '\0' + header +
         std::string(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T));
}

template <class T>
std::vector<double> read_as(const TensorType& wanted, const std::string& description, const std::vector<T>& values) {
  const std::string header = "'fortran_order': False, 'shape': (" + std::to_string(values.size()) + ",)";
  const Tensor tensor = load_npy(ScratchFolder().write(npy_file(description, header, values)), wanted);
  EXPECT_EQ(tensor.data_type(), wanted.data_type);
  return elements(tensor);
}

TEST(Npy, EveryTypeAndRankComesBackAsSaved) {
  const ScratchFolder folder;
  using enum DataType;
  for (const DataType type : {f32, f16, i8, u8, i32, i64, boolean}) {
    for (const Shape& shape : {Shape{}, Shape{5}, Shape{2, 0}, Shape{2, 3, 4}}) {
      const Tensor saved = random_tensor({type, shape}, 1);
      save_npy(folder.path() / "a.npy", saved);
      const Tensor loaded = load_npy(folder.path() / "a.npy");
      EXPECT_EQ(loaded.type(), saved.type());
      EXPECT_TRUE(same_bits(loaded, saved)) << to_string(saved.type());
    }
  }
}

TEST(Npy, ConvertsWhereTheMeaningIsPlain) {
  const TensorType quantized{DataType::i8, {}, {{0.5F}, {10}}};
  EXPECT_THAT(read_as<double>({DataType::f32}, "<f8", {0.1}), ElementsAre(0.1F));
  EXPECT_THAT(read_as<double>({DataType::i32}, "<f8", {16777217}), ElementsAre(16777217));
  EXPECT_THAT(read_as<int64_t>({DataType::i32}, "<i8", {-7}), ElementsAre(-7));
  EXPECT_THAT(read_as<int16_t>({DataType::f32}, ">i2", {0x0100}), ElementsAre(1));
  EXPECT_THAT(read_as<float>(quantized, "<f4", {1.3F, -1000}), ElementsAre(13, -128));
  EXPECT_THAT(read_as<int8_t>(quantized, "|i1", {-3}), ElementsAre(-3));
}

TEST(Npy, RefusesToLoseOrGuessValues) {
  const TensorType quantized{DataType::i8, {}, {{0.5F}, {10}}};
  EXPECT_THAT(error_of([] { read_as<int64_t>({DataType::i32}, "<i8", {int64_t{1} << 32}); }), HasSubstr("4294967296"));
  EXPECT_THAT(error_of([] { read_as<float>({DataType::i32}, "<f4", {1.5F}); }), HasSubstr("1.5"));
  EXPECT_THAT(error_of([] { read_as<uint8_t>({DataType::f32}, "|u1", {1}); }), HasSubstr("scale"));
  EXPECT_THAT(error_of([&] { read_as<uint8_t>(quantized, "|u1", {1}); }), HasSubstr("scale"));
  EXPECT_THAT(error_of([&] { read_as<float>(quantized, "<f4", {1, 2}); }), HasSubstr("quantized steps"));
  EXPECT_THAT(error_of([] { read_as<double>({DataType::f32}, "<c8", {1}); }), HasSubstr("'<c8'"));
}

TEST(Npy, RefusesEveryCutAndImpossibleShapes) {
  const ScratchFolder folder;
  const std::string whole = npy_file<float>("<f4", "'fortran_order': True, 'shape': (2, 3)", {1, 4, 2, 5, 3, 6});
  const Tensor tensor = load_npy(folder.write(whole));
  EXPECT_THAT(tensor.data<float>(), ElementsAre(1, 2, 3, 4, 5, 6));
  for (size_t size = 0; size < whole.size(); ++size) {
    EXPECT_THROW(load_npy(folder.write(whole.substr(0, size))), InvalidError) << size;
  }
  for (const std::string shape : {"(-1,)", "(x,)", "(1", "(2000000000,)", "(4294967296, 4294967296)"}) {
    const std::string file = npy_file<float>("<f4", "'fortran_order': False, 'shape': " + shape, {1});
    EXPECT_THROW(load_npy(folder.write(file)), Error) << shape;
  }
}

}  // namespace
}  // namespace fusecl
