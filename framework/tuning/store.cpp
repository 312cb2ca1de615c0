#include "framework/tuning/store.h"

#include "utils/fail.h"
#include "utils/file.h"

namespace fusecl::tuning {
namespace {

namespace fs = std::filesystem;

/// About a megabyte, and the layers of a hundred models.
constexpr size_t kMostStoredEntries = 4096;

/// Each version of the format has a file of its own, so that releases can share the folder.
fs::path store_path() {
  const fs::path name = "tuning-1.txt";
  if (const fs::path own = path_from_environment("FUSECL_CACHE_DIR"); !own.empty()) return own / name;
  if (const fs::path cache = user_cache_folder(); !cache.empty()) return cache / "fusecl" / name;
  fail("there is no cache folder for the tuning results: set FUSECL_CACHE_DIR");
}

Table read_table(const fs::path& path, Checksums checksums = Checksums::off) {
  const MappedFile file = map_file(path);
  return with_context(path.string(), [&] { return Table::parse(file.text(), checksums); });
}

Table read_store() {
  try {
    return read_table(store_path(), Checksums::on);
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

void use_results(kernels::Target& target, const fs::path& file) {
  const auto table = std::make_shared<const Table>(file.empty() ? read_store() : read_table(file));
  const Table::Match match = file.empty() ? Table::Match::exact : Table::Match::closest;
  target.tuned_gemm = [table, match, target](const kernels::GemmProblem& problem) {
    return table->find(target, problem, match);
  };
}

fs::path save_results(const Table& results, const fs::path& file) {
  fs::path path = file.empty() ? store_path() : file;
  const fs::path folder = fs::absolute(path).parent_path();
  if (file.empty()) create_folder(folder, Readers::owner);
  // The file itself is replaced, so it is its folder that writers take turns on.
  const std::shared_ptr<void> lock = lock_folder(folder);
  std::error_code ignored;
  const bool is_new = !fs::exists(path, ignored) || fs::file_size(path, ignored) == 0;
  Table table = is_new ? Table() : file.empty() ? read_store() : read_table(file);
  table.merge(results);
  if (file.empty()) table.keep_newest(kMostStoredEntries);
  write_file(path, table.text(file.empty() ? Checksums::on : Checksums::off), Readers::owner);
  return path;
}

}  // namespace fusecl::tuning
