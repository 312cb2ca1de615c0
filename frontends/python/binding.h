// What the parts of the extension module share: argument types that carry their own hints for the stubs.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "utils/fail.h"
#include "utils/text.h"

namespace fusecl::python {

namespace nb = nanobind;
using namespace nb::literals;

/// A string literal as a template argument.
template <size_t kSize>
struct Literal {
  constexpr Literal(const char (&literal)[kSize]) {  // NOLINT(google-explicit-constructor)
    std::copy_n(literal, kSize, text);
  }
  char text[kSize]{};
};

/// Any Python object, whose type the stubs give as `kHint`. The function that takes it checks it, and so can say more
/// than that no signature fits.
template <Literal kHint>
class Hinted : public nb::object {
 public:
  using nb::object::object;
  explicit Hinted(nb::object value) : nb::object(std::move(value)) {}

  static constexpr auto Name = nb::detail::const_name(kHint.text);
  static bool check_(nb::handle) { return true; }
};

/// An enumerator, given as one of the quoted `kWords`, which are in the order of the enumeration.
template <class Enum, Literal kWords>
class Choice : public nb::object {
 public:
  using nb::object::object;

  static constexpr auto Name =
      nb::detail::const_name("typing.Literal[") + nb::detail::const_name(kWords.text) + nb::detail::const_name("]");
  static bool check_(nb::handle) { return true; }

  Enum operator*() const {
    const std::string given = nb::repr(nb::str(*this)).c_str();
    const std::vector<std::string_view> words = split(kWords.text, ',');
    const auto found = std::ranges::find(words, given, trim);
    if (found == words.end()) fail("{} is not one of {}", nb::repr(*this).c_str(), kWords.text);
    return static_cast<Enum>(found - words.begin());
  }
};

/// An argument that is one item or a sequence of them.
template <class T>
using OneOrMany = std::variant<T, std::vector<T>>;

template <class T>
std::vector<T> to_list(const OneOrMany<T>& items) {
  const T* one = std::get_if<T>(&items);
  return one != nullptr ? std::vector{*one} : std::get<std::vector<T>>(items);
}

/// `items` as a tuple, which is how NumPy gives shapes.
template <class Items>
Hinted<"tuple[int, ...]"> to_tuple(const Items& items) {
  return Hinted<"tuple[int, ...]">(nb::tuple(nb::cast(items)));
}

// Each adds one part of the interface. A type must be added before a signature names it.
void add_devices(nb::module_& module);
void add_graphs(nb::module_& module);
void add_operators(nb::module_& module);
void add_pictures(nb::module_& module);
void add_reports(nb::module_& module);
void add_sessions(nb::module_& module);

}  // namespace fusecl::python
