// Writing to the terminal.
#pragma once

#include <cstdio>
#include <string>
#include <string_view>

namespace fusecl::cli {

/// All text leaves through here, so nothing that a file holds can command the terminal. Throws `InvalidError` if
/// standard output does not take it.
void print(std::FILE* stream, std::string_view text);

/// A line on standard error, if that is a terminal, which is gone again with this object.
class ProgressBar {
 public:
  explicit ProgressBar(std::string activity);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { hide(); }

  /// `done` is from 0 to 1.
  void show(double done, std::string_view detail = {}) const;
  /// Clears the line for other text, until the next `show`.
  void hide() const;

 private:
  std::string activity_;
  bool is_terminal_;
};

}  // namespace fusecl::cli
