#include "utils/file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <random>
#include <system_error>

#include "utils/fail.h"

namespace fusecl {
namespace {

namespace fs = std::filesystem;

std::error_code last_error() {
  return {errno, std::generic_category()};
}

/// An open file, or a negative number with the cause in `errno`.
class Descriptor {
 public:
  Descriptor(const fs::path& path, int flags, Readers readers = Readers::as_umask_allows)
      : number_(open(path.c_str(), flags | O_CLOEXEC, readers == Readers::owner ? 0600 : 0666)) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  int number() const { return number_; }

 private:
  int number_;
};

struct Unmapper {
  size_t size;

  void operator()(void* mapping) const { munmap(mapping, size); }
};

constexpr off_t kLargeFileBytes = 256 << 10;

using Parts = std::initializer_list<std::span<const std::byte>>;

std::error_code write_all(const fs::path& path, int flags, Parts parts, Readers readers) {
  const Descriptor file(path, O_WRONLY | flags, readers);
  if (file.number() < 0) return last_error();
  // Otherwise ext4 finds room page by page, and starts to write to the disk when the file is renamed over another.
  off_t size = 0;
  for (const std::span<const std::byte> bytes : parts) size += std::ssize(bytes);
  if ((flags & O_CREAT) != 0 && size >= kLargeFileBytes) fallocate(file.number(), FALLOC_FL_KEEP_SIZE, 0, size);
  for (std::span<const std::byte> bytes : parts) {
    while (!bytes.empty()) {
      const ssize_t written = write(file.number(), bytes.data(), bytes.size());
      if (written < 0 && errno != EINTR) return last_error();
      if (written > 0) bytes = bytes.subspan(written);
    }
  }
  return {};
}

std::error_code write_then_rename(const fs::path& path, Parts parts, Readers readers) {
  std::error_code error;
  const fs::path target = fs::weakly_canonical(path, error);  // a link stays a link
  if (error) return error;
  std::random_device random;
  const fs::path draft = target.parent_path() / fmt::format(".fusecl-{:08x}{:08x}", random(), random());
  // Whoever could not read the old file must not be able to read the new one.
  std::error_code absent;
  const fs::file_status old = fs::status(target, absent);
  const bool inherits = readers == Readers::as_umask_allows && fs::is_regular_file(old);
  error = write_all(draft, O_CREAT | O_EXCL, parts, inherits ? Readers::owner : readers);
  // Some file systems have no permissions to set.
  if (inherits) chmod(draft.c_str(), static_cast<mode_t>(old.permissions() & fs::perms::all));
  if (!error) fs::rename(draft, target, error);
  if (error) unlink(draft.c_str());
  return error;
}

void write_parts(const fs::path& path, Parts parts, Readers readers) {
  // A pipe or a device such as /dev/stdout must be written to, not replaced.
  std::error_code error;
  error = fs::is_other(path, error) ? write_all(path, 0, parts, readers) : write_then_rename(path, parts, readers);
  if (error) fail("cannot write {}: {}", path.string(), error.message());
}

}  // namespace

MappedFile map_file(const fs::path& path) {
  const auto refuse = [&](std::string_view cause) { fail("cannot read {}: {}", path.string(), cause); };
  const Descriptor file(path, O_RDONLY | O_NONBLOCK);  // opening a pipe would otherwise wait for a writer
  struct stat status = {};
  if (file.number() < 0 || fstat(file.number(), &status) != 0) refuse(last_error().message());
  if (S_ISDIR(status.st_mode)) refuse("it is a directory");
  if (!S_ISREG(status.st_mode)) refuse("it is not a regular file");
  if (status.st_size == 0) refuse("the file is empty");

  const auto size = static_cast<size_t>(status.st_size);
  void* address = mmap(nullptr, size, PROT_READ, MAP_SHARED, file.number(), 0);
  if (address == MAP_FAILED) refuse(last_error().message());
  return {{static_cast<const std::byte*>(address), size}, std::shared_ptr<void>(address, Unmapper{size})};
}

void release_pages(const std::shared_ptr<const void>& owner) {
  if (const auto* mapping = std::get_deleter<Unmapper>(owner))
    madvise(const_cast<void*>(owner.get()), mapping->size, MADV_DONTNEED);
}

void write_file(const fs::path& path, std::span<const std::byte> bytes, Readers readers) {
  write_parts(path, {bytes}, readers);
}

void write_file(const fs::path& path, std::string_view text, Readers readers) {
  write_file(path, std::as_bytes(std::span(text)), readers);
}

void write_file(const fs::path& path, std::string_view header, std::span<const std::byte> bytes) {
  write_parts(path, {std::as_bytes(std::span(header)), bytes}, Readers::as_umask_allows);
}

void create_folder(const fs::path& path, Readers readers) {
  std::error_code error;
  if (fs::create_directories(path, error) && readers == Readers::owner)
    fs::permissions(path, fs::perms::owner_all, error);
  if (error) fail("cannot create the folder {}: {}", path.string(), error.message());
}

fs::path path_from_environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? fs::path() : fs::path(value);
}

fs::path user_cache_folder() {
  if (fs::path cache = path_from_environment("XDG_CACHE_HOME"); cache.is_absolute()) return cache;
  const fs::path home = path_from_environment("HOME");
  return home.empty() ? home : home / ".cache";
}

std::shared_ptr<void> lock_folder(const fs::path& path) {
  const auto folder = std::make_shared<Descriptor>(path, O_RDONLY | O_DIRECTORY);
  while (folder->number() < 0 || flock(folder->number(), LOCK_EX) != 0) {
    if (folder->number() < 0 || errno != EINTR) fail("cannot write into {}: {}", path.string(), last_error().message());
  }
  return folder;
}

}  // namespace fusecl
