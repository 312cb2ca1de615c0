#include "frontends/ports.h"

#include <fmt/format.h>

#include <algorithm>

#include "utils/text.h"

namespace fusecl {
namespace {

std::string quoted_name(const Port& port) {
  return fmt::format("'{}'", printable(port.name));
}

std::string list_ports(const std::vector<Port>& ports, std::string (*text_of)(const Port&)) {
  std::vector<std::string> texts(ports.size());
  std::ranges::transform(ports, texts.begin(), text_of);
  return ports.empty() ? "none" : fmt::format("{}", fmt::join(texts, ", "));
}

}  // namespace

std::string describe(const Shape& shape) {
  std::vector<std::string> sizes;
  sizes.reserve(shape.size());
  for (const int64_t size : shape) sizes.push_back(size == kOpenDimension ? "?" : std::to_string(size));
  return fmt::format("[{}]", fmt::join(sizes, ", "));
}

std::string describe(const Port& port) {
  return fmt::format("{} {}{}", quoted_name(port), to_string(port.type.data_type), describe(port.type.shape));
}

std::string describe(const std::vector<Port>& ports) {
  return list_ports(ports, describe);
}

std::string quoted_names(const std::vector<Port>& ports) {
  return list_ports(ports, quoted_name);
}

bool has_port(const std::vector<Port>& ports, std::string_view name) {
  return std::ranges::any_of(ports, [&](const Port& port) { return port.name == name; });
}

}  // namespace fusecl
