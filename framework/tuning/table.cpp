#include "framework/tuning/table.h"

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "kernels/gemm/legality.h"
#include "utils/fail.h"
#include "utils/text.h"

namespace fusecl::tuning {
namespace {

using kernels::GemmConfig;
using kernels::GemmLoop;

constexpr std::string_view kSignature = "fusecl tuning ";
constexpr std::string_view kVersion = "1";
constexpr std::string_view kArrow = " -> ";
/// Ends every entry, so that one that was cut short is known.
constexpr std::string_view kLastField = "microseconds=";
/// The checksum hangs on the last field, where the first release, which does not know it, passes over it.
constexpr char kChecksumMark = '#';
constexpr std::array kLoops{GemmLoop::registers, GemmLoop::local, GemmLoop::skinny, GemmLoop::matrix};

/// Calls `visit(name, member)` for each number of `config`. The names belong to the format. A member that is added
/// later goes here with a default that means what the entries without it meant.
template <class Config, class Visit>
void for_each_number(Config& config, const Visit& visit) {
  visit("width", config.width);
  visit("tile_m", config.tile_m);
  visit("vectors", config.vectors);
  visit("block_m", config.block_m);
  visit("block_n", config.block_n);
  visit("piece_words", config.piece_words);
  visit("chunk_pieces", config.chunk_pieces);
  visit("group_size", config.group_size);
  visit("stages", config.stages);
  visit("parts", config.parts);
}

/// Sets the member that "name=value" names. False if there is none such, or the value is none for it.
bool set_field(GemmConfig& config, std::string_view field) {
  const std::vector<std::string_view> parts = split(field, '=');
  if (parts.size() != 2) return false;
  if (parts[0] == "loop") {
    const auto* loop = std::ranges::find(kLoops, parts[1], [](GemmLoop each) { return kernels::to_string(each); });
    if (loop != kLoops.end()) config.loop = *loop;
    return loop != kLoops.end();
  }
  const std::optional<int64_t> number = parse_integer(parts[1]);
  bool is_set = false;
  for_each_number(config, [&]<class Member>(std::string_view name, Member& member) {
    if (name != parts[0] || !number || !std::in_range<Member>(*number)) return;
    member = static_cast<Member>(*number);
    is_set = true;
  });
  return is_set;
}

std::optional<GemmConfig> parse_config(std::string_view text) {
  std::vector<std::string_view> fields = split(text, ' ');
  if (!fields.back().starts_with(kLastField)) return std::nullopt;
  fields.pop_back();
  GemmConfig config;
  const bool is_understood =
      std::ranges::all_of(fields, [&](std::string_view field) { return set_field(config, field); });
  return is_understood && !fields.empty() ? std::optional(config) : std::nullopt;
}

}  // namespace

std::string key_of(const kernels::Target& target, const kernels::GemmProblem& problem) {
  constexpr std::array kPrecisions{"f32", "tf32", "f16"};
  const char* arithmetic = problem.needs_row_sums ? "int8_with_zero_point"
                           : problem.is_integer   ? "int8"
                                                  : kPrecisions.at(static_cast<size_t>(target.precision));
  return fmt::format("gemm kernels={} type={} batches={} m={} n={} runs={} run_length={}",
                     fusecl::to_string(target.kernel_class), arithmetic, problem.batches, problem.m, problem.n,
                     problem.runs, problem.run_length);
}

std::string to_string(const GemmConfig& config) {
  std::string text = fmt::format("loop={}", kernels::to_string(config.loop));
  for_each_number(config, [&](std::string_view name, int64_t number) { text += fmt::format(" {}={}", name, number); });
  return text;
}

/// FNV-1a, which any one changed byte changes.
std::string Table::Entry::checksum() const {
  uint32_t hash = 2166136261;
  for (const char byte : fmt::format("{}\n{}\n{}\n{}", section.first, section.second, key, choice))
    hash = (hash ^ static_cast<uint8_t>(byte)) * 16777619;
  return fmt::format("{}{:08x}", kChecksumMark, hash);
}

void Table::add(Entry entry) {
  const int64_t number = entries_.empty() ? 1 : entries_.rbegin()->first + 1;
  entries_.erase(std::exchange(numbers_[entry.key][entry.section], number));
  entries_.emplace(number, std::move(entry));
}

Table Table::parse(std::string_view text, Checksums checksums) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  const std::vector<std::string_view> lines = split(text, '\n');
  const std::string_view first = trim(lines.front());
  if (!first.starts_with(kSignature)) fail("it is not a tuning file, whose first line is '{}{}'", kSignature, kVersion);
  if (first.substr(kSignature.size()) != kVersion)
    fail<UnsupportedError>("it is a tuning file of another version than {}", kVersion);

  Table table;
  Section section;
  for (std::string_view line : std::span(lines).subspan(1)) {
    line = trim(line);
    const std::string_view word = line.substr(0, line.find(' '));
    const size_t arrow = line.find(kArrow);
    if (word == "device") {
      section = {std::string(trim(line.substr(word.size()))), ""};
    } else if (word == "driver") {
      section.second = trim(line.substr(word.size()));
    } else if (arrow != std::string_view::npos && !line.starts_with('#')) {
      const std::string_view rest = line.substr(arrow + kArrow.size());
      const std::string_view choice = rest.substr(0, rest.find(kChecksumMark));
      Entry entry{section, std::string(line.substr(0, arrow)), std::string(choice)};
      if (checksums == Checksums::off || choice == rest || rest.substr(choice.size()) == entry.checksum())
        table.add(std::move(entry));
    } else if (!line.empty() && !line.starts_with('#')) {
      // It may have been the start of another section, whose entries must not pass for this one's.
      section = {};
    }
  }
  return table;
}

std::string Table::text(Checksums checksums) const {
  std::string text = fmt::format("{}{}\n", kSignature, kVersion);
  const Section* section = nullptr;
  for (const auto& [number, entry] : entries_) {
    if (section == nullptr || *section != entry.section)
      text += fmt::format("\ndevice {}\ndriver {}\n", entry.section.first, entry.section.second);
    section = &entry.section;
    text +=
        fmt::format("{}{}{}{}\n", entry.key, kArrow, entry.choice, checksums == Checksums::on ? entry.checksum() : "");
  }
  return text;
}

Table::Section Table::section_of(const DeviceInfo& device) {
  return {printable(trim(device.name)), printable(trim(device.platform + " " + device.driver_version))};
}

std::optional<GemmConfig> Table::find(const kernels::Target& target, const kernels::GemmProblem& problem,
                                      Match match) const {
  const Section own = section_of(target.device);
  const auto found = numbers_.find(key_of(target, problem));
  if (found == numbers_.end()) return std::nullopt;
  std::optional<GemmConfig> best;
  int least_distance = match == Match::exact ? 1 : 3;
  for (const auto& [section, number] : found->second) {
    const int distance = section == own ? 0 : section.first == own.first ? 1 : 2;
    if (distance >= least_distance) continue;
    const std::optional<GemmConfig> config = parse_config(entries_.at(number).choice);
    if (!config || !kernels::is_legal(target, problem, *config)) continue;
    best = config;
    least_distance = distance;
  }
  return best;
}

void Table::set(const kernels::Target& target, const kernels::GemmProblem& problem, const GemmConfig& config,
                double microseconds) {
  add({section_of(target.device), key_of(target, problem),
       fmt::format("{} {}{:.1f}", to_string(config), kLastField, microseconds)});
}

void Table::merge(const Table& newer) {
  for (const auto& [number, entry] : newer.entries_) add(entry);
}

void Table::keep_newest(size_t count) {
  while (entries_.size() > count) {
    const Entry oldest = std::move(entries_.extract(entries_.begin()).mapped());
    numbers_[oldest.key].erase(oldest.section);
  }
}

}  // namespace fusecl::tuning
