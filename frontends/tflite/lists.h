// Reading FlatBuffers lists and strings, any of which a file may leave out.
#pragma once

#include <flatbuffers/flatbuffers.h>

#include <cstring>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "utils/fail.h"

namespace fusecl::tflite {

template <class T>
size_t length(const flatbuffers::Vector<T>* list) {
  return list != nullptr ? list->size() : 0;
}

/// The table at an index that came from the file. `what` names such a table in the error.
template <class T>
const T& entry(const flatbuffers::Vector<flatbuffers::Offset<T>>* list, int64_t index, std::string_view what) {
  if (index < 0 || static_cast<size_t>(index) >= length(list)) fail("the model has no {} {}", what, index);
  return *list->Get(static_cast<flatbuffers::uoffset_t>(index));
}

template <class T>
std::vector<const T*> entries(const flatbuffers::Vector<flatbuffers::Offset<T>>* list) {
  std::vector<const T*> tables(length(list));
  for (flatbuffers::uoffset_t index = 0; index < tables.size(); ++index) tables[index] = list->Get(index);
  return tables;
}

/// A list of numbers as i64 or f32. Their bytes are copied, since the verifier lets misaligned 64-bit numbers pass.
template <class T>
auto numbers(const flatbuffers::Vector<T>* list) {
  std::vector<T> stored(length(list));
  if (!stored.empty()) std::memcpy(stored.data(), list->Data(), stored.size() * sizeof(T));
  return std::vector<std::conditional_t<std::is_integral_v<T>, int64_t, float>>(stored.begin(), stored.end());
}

inline std::string_view text(const flatbuffers::String* string) {
  return string != nullptr ? std::string_view(string->c_str(), string->size()) : std::string_view();
}

/// The root table of the FlatBuffer at the start of `bytes`, or null if it does not pass the verifier.
template <class Root>
const Root* verified_root(std::span<const uint8_t> bytes, const char* identifier) {
  // A larger file keeps its weights behind the FlatBuffer.
  const size_t size = std::min<size_t>(bytes.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1);
  flatbuffers::Verifier verifier(bytes.data(), size);
  return verifier.VerifyBuffer<Root>(identifier) ? flatbuffers::GetRoot<Root>(bytes.data()) : nullptr;
}

}  // namespace fusecl::tflite
