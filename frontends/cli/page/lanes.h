// Laying a graph out as version control draws a history: a row for each node, and a lane for each value that is alive.
// It keeps the order of the run, and its width does not grow with the length of the graph.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

namespace fusecl::cli::page {

/// The lane of each row, given the earlier rows that it reads. A value keeps its row's lane down to its last reader.
inline std::vector<size_t> assign_lanes(const std::vector<std::vector<size_t>>& sources) {
  std::vector<size_t> last_reader(sources.size());
  for (size_t row = 0; row < sources.size(); ++row) {
    for (const size_t source : sources[row]) last_reader[source] = row;
  }
  std::vector<size_t> lanes;
  std::vector<size_t> taken_until;
  for (size_t row = 0; row < sources.size(); ++row) {
    // A row goes on in the lane of a value that it ends. Any other lane must not have an edge arriving in this row.
    size_t lane = taken_until.size();
    for (const size_t source : sources[row]) {
      if (last_reader[source] == row) lane = std::min(lane, lanes[source]);
    }
    if (lane == taken_until.size())
      lane = std::ranges::find_if(taken_until, [&](size_t until) { return until < row; }) - taken_until.begin();
    if (lane == taken_until.size()) taken_until.emplace_back();
    taken_until[lane] = std::max(last_reader[row], row);
    lanes.push_back(lane);
  }
  return lanes;
}

}  // namespace fusecl::cli::page
