// JSON output. The library behind it is slow to compile, so only json.cpp includes it.
#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace fusecl::cli {

// NOLINTBEGIN(google-explicit-constructor)
/// An immutable JSON value. Infinities and NaN, which JSON lacks, become null.
class Json {
 public:
  using Members = std::vector<std::pair<std::string, Json>>;

  Json();
  Json(bool value);
  Json(int64_t value);
  Json(double value);
  Json(const char* text);
  Json(const std::string& text);
  Json(std::string_view text);
  Json(const std::vector<Json>& items);
  template <std::integral T>
  Json(T value) : Json(static_cast<int64_t>(value)) {}
  template <class T>
  Json(const std::vector<T>& items) : Json(std::vector<Json>(items.begin(), items.end())) {}
  static Json object(const Members& members);

  /// One line of ASCII, which is as safe on a terminal as in a file.
  std::string dump() const;

 private:
  std::shared_ptr<nlohmann::ordered_json> value_;
};
// NOLINTEND(google-explicit-constructor)

}  // namespace fusecl::cli
