#include "frontends/cli/terminal.h"

#include <unistd.h>

#include "utils/fail.h"
#include "utils/text.h"

namespace fusecl::cli {

void print(std::FILE* stream, std::string_view text) {
  std::fputs(printable_lines(text).c_str(), stream);
  if (stream == stdout && (std::fflush(stdout) != 0 || std::ferror(stdout) != 0))
    fail("cannot write to standard output");
}

ProgressBar::ProgressBar(std::string activity)
    : activity_(std::move(activity)), is_terminal_(isatty(STDERR_FILENO) != 0) {}

void ProgressBar::show(double done, std::string_view detail) const {
  constexpr int kWidth = 30;
  const std::string filled(static_cast<size_t>(done * kWidth), '#');
  if (is_terminal_)
    fmt::print(stderr, "\r{} [{:.<{}}] {:3.0f}% {}\x1b[K", activity_, filled, kWidth, 100 * done, detail);
}

void ProgressBar::hide() const {
  if (is_terminal_) std::fputs("\r\x1b[K", stderr);
}

}  // namespace fusecl::cli
