#include "frontends/profile.h"

#include <fmt/format.h>

#include <numeric>

#include "framework/kernel_names.h"
#include "frontends/timing.h"
#include "utils/text.h"

namespace fusecl {

std::vector<double> profile_kernels(Session& session) {
  constexpr Duration kProfiling{.runs = 5, .ms = 100};
  std::vector<std::vector<double>> samples(session.inspection().kernels.size());
  repeat(kProfiling, [&] {
    const std::vector<KernelTime> times = session.profile();
    for (size_t index = 0; index < samples.size(); ++index) samples[index].push_back(times.at(index).duration_ms);
  });
  std::vector<double> medians(samples.size());
  std::ranges::transform(samples, medians.begin(), [](const auto& times) { return percentile(times, 50); });
  return medians;
}

Profile make_profile(Session& session) {
  const std::vector<double> medians = profile_kernels(session);
  const double total_ms = std::accumulate(medians.begin(), medians.end(), 0.0);
  Profile profile;
  for (const double ms : medians)
    profile.kernels.push_back({session.inspection().kernels[profile.kernels.size()], ms, ms / total_ms});
  return profile;
}

std::string to_string(const Profile& profile) {
  Table rows{{"kernel", "ms", "share", "GFLOP/s", "GB/s", "kind", "result", "layers"}};
  for (const KernelProfile& row : profile.kernels) {
    rows.push_back({std::to_string(rows.size() - 1), fmt::format("{:.4f}", row.ms),
                    fmt::format("{:.1f}%", 100 * row.share), fmt::format("{:.1f}", row.gflop_per_s()),
                    fmt::format("{:.1f}", row.gb_per_s()), row.kernel.kind, to_string(row.kernel.result),
                    layers_of(row.kernel)});
  }
  return format_table(rows, ">>>>><<<");
}

}  // namespace fusecl
