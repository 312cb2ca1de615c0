#include "frontends/tflite/metadata.h"

#include <zip.h>

#include <algorithm>
#include <cmath>

#include "frontends/tflite/metadata_generated.h"
#include "utils/labels.h"
#include "utils/text.h"

namespace fusecl::tflite {
namespace {

constexpr size_t kMaxLabelBytes = size_t{64} << 20;

/// The description of the main subgraph, or null if the file has none.
const metadata::SubGraph* find_metadata(const File& file) {
  for (const schema::Metadata* item : entries(file.model().metadata())) {
    if (text(item->name()) != "TFLITE_METADATA") continue;
    const auto* model = verified_root<metadata::Model>(file.buffer(item->buffer()), metadata::ModelIdentifier());
    if (model == nullptr) fail("the model's metadata is damaged");
    if (length(model->subgraphs()) > 0) return model->subgraphs()->Get(0);
  }
  return nullptr;
}

/// A member of the ZIP archive that ends the file. Tools that rewrite a model drop the archive, so it may be missing.
std::optional<std::string> unzip(const File& file, const std::string& name) {
  const std::unique_ptr<zip_source_t, decltype(&zip_source_free)> source(
      zip_source_buffer_create(file.bytes().data(), file.bytes().size(), 0, nullptr), zip_source_free);
  const std::unique_ptr<zip_t, decltype(&zip_discard)> archive(zip_open_from_source(source.get(), ZIP_RDONLY, nullptr),
                                                               zip_discard);
  if (!archive) return std::nullopt;
  zip_source_keep(source.get());  // The archive has taken a reference over.
  zip_stat_t member;
  if (zip_stat(archive.get(), name.c_str(), 0, &member) != 0) return std::nullopt;
  if (member.size > kMaxLabelBytes) {
    fail<UnsupportedError>("the model's file '{}' is past the limit of {} bytes", printable(name), kMaxLabelBytes);
  }

  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> reader(zip_fopen(archive.get(), name.c_str(), 0),
                                                                  zip_fclose);
  std::string contents(member.size, '\0');
  // Reading on at the end makes libzip compare the checksum.
  char beyond = 0;
  if (!reader || zip_fread(reader.get(), contents.data(), contents.size()) != std::ssize(contents) ||
      zip_fread(reader.get(), &beyond, 1) != 0) {
    fail("the model's file '{}' is damaged", printable(name));
  }
  return contents;
}

}  // namespace

std::optional<Normalization> read_normalization(const File& file, size_t input) {
  const metadata::SubGraph* described = find_metadata(file);
  if (described == nullptr || input >= length(described->inputs())) return std::nullopt;
  for (const metadata::ProcessUnit* unit : entries(entries(described->inputs())[input]->process_units())) {
    const metadata::NormalizationOptions* options = unit->options_as_NormalizationOptions();
    if (options == nullptr) continue;
    Normalization normalization{numbers(options->mean()), numbers(options->deviation())};
    if (normalization.mean.empty() || normalization.deviation.empty() ||
        !std::ranges::all_of(normalization.deviation, [](float value) { return std::isnormal(value); })) {
      fail("the model's metadata has no usable mean and standard deviation for input {}", input);
    }
    return normalization;
  }
  return std::nullopt;
}

std::vector<std::string> read_labels(const File& file) {
  const metadata::SubGraph* described = find_metadata(file);
  if (described == nullptr) return {};
  for (const metadata::Tensor* output : entries(described->outputs())) {
    for (const metadata::AssociatedFile* member : entries(output->associated_files())) {
      const metadata::FileKind kind = member->kind();
      if (kind != metadata::FileKind::TENSOR_AXIS_LABELS && kind != metadata::FileKind::TENSOR_VALUE_LABELS) continue;
      if (const auto contents = unzip(file, std::string(text(member->name())))) return label_lines(*contents);
    }
  }
  return {};
}

}  // namespace fusecl::tflite
