#include "frontends/cli/folder_run.h"

#include <fmt/format.h>

#include <algorithm>

#include "frontends/cli/folder_listing.h"
#include "frontends/cli/picture_batches.h"
#include "frontends/cli/read_ahead.h"
#include "frontends/cli/terminal.h"
#include "utils/file.h"
#include "utils/text.h"

namespace fusecl::cli {
namespace {

namespace fs = std::filesystem;

/// Names up to this long get their results in one column.
constexpr size_t kWidestAligned = 48;

/// A picture that is ready to run. Its pixels are gone, because a batch of photographs would take gigabytes.
struct Prepared {
  const ListedFile* file = nullptr;
  Tensor input;
  SourcePicture source;
};

class FolderRun {
 public:
  FolderRun(const FolderWorkload& workload, const Device& device, const CompileOptions& options,
            const ResultOptions& results, bool as_json)
      : workload_(workload),
        destinations_(results.destinations),
        files_(list_folder(workload.folder, {destinations_.outputs, destinations_.drawing})),
        batches_(workload, device, options, files_.size()),
        results_(workload.model, results),
        precision_(options.precision),
        as_json_(as_json) {
    for (const ListedFile& file : files_) {
      const size_t width = printable(file.name.string()).size();
      if (file.is_named_as_picture() && width <= kWidestAligned) name_width_ = std::max(name_width_, width);
    }
  }

  Report run() {
    ReadAhead<Prepared> pictures(files_.size(), 2 * batches_.size(),
                                 [this](size_t index) { return read(files_[index]); });
    for (size_t index = 0; index < files_.size(); ++index) {
      progress_.show(static_cast<double>(index) / static_cast<double>(files_.size()),
                     fmt::format("{} of {} files", index, files_.size()));
      std::optional<Prepared> picture = take(pictures, files_[index]);
      if (!picture) continue;
      if (!waiting_.empty() && waiting_.front().input.shape() != picture->input.shape()) run_waiting();
      waiting_.push_back(std::move(*picture));
      if (waiting_.size() == batches_.size()) run_waiting();
    }
    if (!waiting_.empty()) run_waiting();
    return report();
  }

 private:
  Prepared read(const ListedFile& file) const {
    if (!file.error.empty()) throw InvalidError(file.error);
    const Tensor pixels = load_picture(workload_.folder / file.name);
    const Tensor input = with_context(file.name.string(), [&] { return batches_.prepare(pixels); });
    const Region visible = visible_region(pixels, input.shape(), workload_.picture_options.resize);
    return {&file, input, {{}, picture_size(pixels), visible, input.shape()}};
  }

  /// The next picture, or nothing if `file` is none that the model can take.
  std::optional<Prepared> take(ReadAhead<Prepared>& pictures, const ListedFile& file) {
    bool is_picture = file.is_named_as_picture() || !file.error.empty();
    try {
      Prepared picture = pictures.next();
      is_picture = true;
      if (batches_.takes_any_size())
        with_context(file.name.string(), [&] { batches_.outputs_for(picture.input.shape()); });
      return picture;
    } catch (const DeviceError&) {
      throw;
    } catch (const std::bad_alloc&) {
      add_failure(file, file.name.string() + ": it is too large for this machine's memory");
    } catch (const Error& error) {
      if (is_picture) add_failure(file, error.what());
      if (!is_picture) skipped_.push_back(file.name.string());
    }
    return std::nullopt;
  }

  void add_failure(const ListedFile& file, const std::string& message) {
    progress_.hide();
    print(stderr, "fusecl: " + printable(message) + '\n');
    failures_.push_back(Json::object({{"file", file.name.string()}, {"error", message}}));
  }

  void run_waiting() {
    std::vector<Tensor> inputs(waiting_.size());
    std::ranges::transform(waiting_, inputs.begin(), &Prepared::input);
    const std::vector<std::vector<Tensor>> outputs = batches_.run(inputs);
    const std::vector<Port>& ports = batches_.outputs_for(inputs.front().shape());
    for (size_t item = 0; item < waiting_.size(); ++item) show(waiting_[item], ports, outputs[item]);
    waiting_.clear();
  }

  void show(Prepared& picture, const std::vector<Port>& ports, const std::vector<Tensor>& outputs) {
    // The extension stays in the name, since a.jpg may lie beside a.png.
    const fs::path& name = picture.file->name;
    Destinations destinations;
    if (!destinations_.outputs.empty()) destinations.outputs = fs::path(destinations_.outputs) / name;
    if (!destinations_.drawing.empty()) {
      destinations.drawing = (fs::path(destinations_.drawing) / name).concat(".png");
      create_folder(fs::path(destinations.drawing).parent_path());
      picture.source.pixels = load_picture(workload_.folder / name);
    }
    Report shown = results_.show(ports, outputs, picture.source, destinations);
    picture.source.pixels = {};
    ++done_;
    if (as_json_) {
      shown.json.emplace(shown.json.begin(), "file", name.string());
      listed_.push_back(Json::object(shown.json));
      return;
    }
    std::vector<std::string_view> lines = split(shown.text, '\n');
    lines.pop_back();
    progress_.hide();
    print(stdout, lines.size() == 1 ? fmt::format("{:<{}}  {}\n", printable(name.string()), name_width_, lines.front())
                                    : fmt::format("{}\n  {}\n", printable(name.string()), fmt::join(lines, "\n  ")));
  }

  Report report() const {
    if (done_ == 0 && failures_.empty()) fail("there is no picture in {}", workload_.folder.string());
    Report report{
        .json = {{"pictures", listed_}, {"failures", failures_}, {"skipped", skipped_}, {"batch", batches_.size()}},
        .notes = workload_.notes,
        .status = failures_.empty() ? ExitStatus::done : ExitStatus::bad_input};
    results_.add_notes(precision_, report.notes);
    if (!skipped_.empty()) {
      report.notes.push_back(fmt::format("skipped as no picture: {}{}", printable(skipped_.front()),
                                         skipped_.size() > 1 ? fmt::format(" and {} more", skipped_.size() - 1) : ""));
    }
    if (!failures_.empty()) report.notes.push_back(fmt::format("{} done, {} failed", done_, failures_.size()));
    return report;
  }

  const FolderWorkload& workload_;
  Destinations destinations_;
  std::vector<ListedFile> files_;
  PictureBatches batches_;
  Results results_;
  Precision precision_;
  bool as_json_;
  size_t name_width_ = 1;
  ProgressBar progress_{"running"};

  std::vector<Prepared> waiting_;
  size_t done_ = 0;
  std::vector<Json> listed_;
  std::vector<Json> failures_;
  std::vector<std::string> skipped_;
};

}  // namespace

Report run_folder(const FolderWorkload& workload, const Device& device, const CompileOptions& options,
                  ResultOptions results, bool as_json) {
  results.default_top = 1;
  // The next run would take the drawings for pictures.
  std::error_code ignored;
  if (fs::equivalent(results.destinations.drawing, workload.folder, ignored) ||
      fs::equivalent(results.destinations.outputs, workload.folder, ignored)) {
    fail("--draw and --output each need another folder than the pictures'");
  }
  return FolderRun(workload, device, options, results, as_json).run();
}

}  // namespace fusecl::cli
