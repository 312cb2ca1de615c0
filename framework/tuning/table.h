// Tuning results, and their file. docs/tuning.md describes the format, which is a promise to users.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "kernels/target.h"

namespace fusecl::tuning {

/// What a choice is stored under, as in "gemm kernels=cpu type=f32 batches=1 m=49 n=64 ...".
std::string key_of(const kernels::Target& target, const kernels::GemmProblem& problem);
/// As in "loop=gemm_register width=8 tile_m=6 ...".
std::string to_string(const kernels::GemmConfig& config);

/// Whether each entry of a file carries a checksum. The store's do; a user's own file is theirs to edit.
enum class Checksums : uint8_t { off, on };

/// Entries stay text until they are asked for, so that those of a later release pass through a merge unharmed.
class Table {
 public:
  /// Skips the lines that are damaged. An entry without a checksum always counts. Throws `InvalidError` if `text` is no
  /// tuning file, and `UnsupportedError` if it is of another version.
  static Table parse(std::string_view text, Checksums checksums = Checksums::off);
  /// The oldest entry comes first.
  std::string text(Checksums checksums = Checksums::off) const;

  /// Which entries may serve a device.
  enum class Match : uint8_t {
    exact,   ///< those of the same device and driver
    closest  ///< those, else those of the same device, else any
  };
  /// The stored choice, if there is one that is legal on the target.
  std::optional<kernels::GemmConfig> find(const kernels::Target& target, const kernels::GemmProblem& problem,
                                          Match match) const;

  void set(const kernels::Target& target, const kernels::GemmProblem& problem, const kernels::GemmConfig& config,
           double microseconds);
  /// The entries of `newer` replace those with the same key.
  void merge(const Table& newer);
  /// Drops the oldest entries until at most `count` are left.
  void keep_newest(size_t count);

 private:
  /// A device's name, and its driver's.
  using Section = std::pair<std::string, std::string>;
  static Section section_of(const DeviceInfo& device);

  struct Entry {
    Section section;
    std::string key;
    std::string choice;

    std::string checksum() const;
  };
  void add(Entry entry);

  /// By the order of their adding.
  std::map<int64_t, Entry> entries_;
  /// For each key, the number of its entry in each section.
  std::map<std::string, std::map<Section, int64_t>> numbers_;
};

}  // namespace fusecl::tuning
