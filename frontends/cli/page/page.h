// What `inspect` finds, as one HTML page that needs no other file.
#pragma once

#include <fusecl/session.h>

namespace fusecl::cli {

struct PageContents {
  std::string title;
  /// The device and the options, a phrase each.
  std::vector<std::string> settings;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  Inspection inspection;
  /// Each kernel's time, or none.
  std::vector<double> milliseconds{};
};

std::string to_html(const PageContents& contents);

}  // namespace fusecl::cli
