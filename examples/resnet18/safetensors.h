// Reads the f32 tensors of a safetensors file: the length of a JSON index, the index, and then the elements.
#pragma once

#include <fusecl/fusecl.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>

inline std::map<std::string, fusecl::Tensor> load_safetensors(const std::filesystem::path& path) {
  const uintmax_t file_size = std::filesystem::file_size(path);
  std::ifstream file(path, std::ios::binary);
  const auto check = [&](bool holds) {
    if (!holds || !file) throw fusecl::InvalidError(path.string() + " is cut off, or is no safetensors file");
  };
  uint64_t index_size = 0;
  file.read(reinterpret_cast<char*>(&index_size), sizeof(index_size));
  check(index_size < file_size);
  std::string text(index_size, ' ');
  file.read(text.data(), std::ssize(text));
  const nlohmann::json index = nlohmann::json::parse(text, nullptr, false);
  check(index.is_object());

  std::map<std::string, fusecl::Tensor> tensors;
  for (const auto& [name, entry] : index.items()) {
    if (entry.value("dtype", "") != "F32") continue;
    const fusecl::TensorType type{fusecl::DataType::f32, entry.at("shape").get<fusecl::Shape>()};
    const auto [begin, end] = entry.at("data_offsets").get<std::pair<uint64_t, uint64_t>>();
    check(begin <= end && end <= file_size && end - begin == type.byte_size());
    const std::span<std::byte> bytes = tensors.emplace(name, fusecl::Tensor(type)).first->second.bytes();
    file.seekg(static_cast<std::streamoff>(sizeof(index_size) + index_size + begin));
    file.read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes));
    check(file.gcount() == std::ssize(bytes));
  }
  return tensors;
}
