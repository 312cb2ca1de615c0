#include "framework/pocl/cache_entry.h"

#include <map>
#include <random>
#include <vector>

#include "framework/pocl/cache_files.h"
#include "framework/pocl/eviction.h"
#include "utils/fail.h"
#include "utils/file.h"

namespace fusecl::pocl {

namespace fs = std::filesystem;

namespace {

/// Some file systems round times to this.
constexpr std::chrono::seconds kTimeStep{2};

bool try_to_write(const fs::path& path, std::string_view text) {
  try {
    create_folder(path.parent_path(), Readers::owner);
    write_file(path, text, Readers::owner);
    return true;
  } catch (const Error&) {
    return false;
  }
}

size_t checksum_of(std::string_view bytes) {
  return std::hash<std::string_view>()(bytes);
}

/// The folders in `cache`, those that last gained an entry first.
std::vector<fs::path> by_latest_change(const fs::path& cache) {
  std::multimap<fs::file_time_type, fs::path, std::greater<>> folders;
  std::error_code error;
  for (fs::directory_iterator entry(cache, error), end; entry != end; entry.increment(error)) {
    if (entry->is_directory(error)) folders.emplace(entry->last_write_time(error), entry->path());
  }
  std::vector<fs::path> paths;
  for (auto& [time, path] : folders) paths.push_back(std::move(path));
  return paths;
}

}  // namespace

CacheEntry::CacheEntry(std::string_view identity)
    : start_(fs::file_time_type::clock::now() - kTimeStep),
      cache_(cache_folder()),
      record_(cache_ / "fusecl-1" / fmt::format("{:016x}", checksum_of(identity))),
      recorded_(contents_of(record_)) {
  const RecordedEntry entry(recorded_);
  salt_ = entry.salt;
  folder_ = entry.folder;
  add_new_files();
  if (text() == recorded_) return;

  folder_.clear();
  checksums_.clear();
  recorded_.clear();
  // A mark that no record keeps would make every start a cold one.
  std::random_device random;
  salt_ = try_to_write(record_, recorded_) ? std::uniform_int_distribution<uint64_t>()(random) : 0;
  drop_old_entries(cache_, record_.parent_path());
}

std::string CacheEntry::mark() const {
  return fmt::format("\n__kernel void {}(void) {{}}\n", marking_kernel(salt_));
}

bool CacheEntry::was_just_used(const fs::path& folder) const {
  return last_use(folder) >= start_;
}

void CacheEntry::locate() {
  // Another build of PoCL, or other settings, give the same source another entry.
  if (!folder_.empty() && was_just_used(cache_ / folder_)) return;
  folder_.clear();
  checksums_.clear();
  for (const fs::path& parent : by_latest_change(cache_)) {
    for (const fs::path& folder : listing(parent, 1)) {
      if (!was_just_used(folder) || !has_mark(folder, salt_)) continue;
      folder_ = folder.lexically_relative(cache_);
      // Another process may replace the first record, and this one then leads to the entry when it is old.
      try_to_write(record_.parent_path() / marking_kernel(salt_), text());
      return;
    }
  }
}

void CacheEntry::record() {
  const std::scoped_lock lock(mutex_);
  add_new_files();
  if (std::string now = text(); now != recorded_ && try_to_write(record_, now)) recorded_ = std::move(now);
}

void CacheEntry::add_new_files() {
  if (folder_.empty()) return;
  // They are program.bc and KERNEL/GROUP_SIZE/KERNEL.so. A checksum is never taken again, or it would vouch for damage.
  for (const fs::path& file : listing(cache_ / folder_, 3)) {
    const std::string name = file.lexically_relative(cache_ / folder_);
    if ((name.ends_with(".bc") || name.ends_with(".so")) && !checksums_.contains(name))
      checksums_[name] = checksum_of(contents_of(file));
  }
}

std::string CacheEntry::text() const {
  std::string text = fmt::format("{} \"{}\"\n", salt_, folder_.string());
  for (const auto& [name, checksum] : checksums_) text += fmt::format("{:016x} {}\n", checksum, name);
  return text;
}

}  // namespace fusecl::pocl
