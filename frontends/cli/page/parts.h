// The parts of the page, and the words that they share.
//
// An element that stands for a kernel has its number in `data-kernel`, which is all that page.js goes by.
#pragma once

#include "frontends/cli/page/page.h"

namespace fusecl::cli::page {

/// `text` as it stands between tags or in a quoted attribute. Every name from a model file passes through here.
std::string escaped(std::string_view text);
/// As in "4.22 MiB".
std::string bytes_text(double bytes);
inline std::string bytes_text(size_t bytes) {
  return bytes_text(static_cast<double>(bytes));
}
/// As in "1.25 GFLOP".
std::string flops_text(double flops);
/// As in "310 µs".
std::string time_text(double milliseconds);
/// The numbers of `kernels`, as links to their rows.
std::string links_to(const std::vector<size_t>& kernels);
/// The class in page.css that gives a kernel its colour.
std::string_view family_of(const KernelSummary& kernel);

/// What each kernel costs: its time if there is one, else its arithmetic.
struct Costs {
  explicit Costs(const PageContents& contents);

  std::string text(double cost) const { return is_time ? time_text(cost) : flops_text(cost); }
  /// From 0 to 1.
  double beside_largest(size_t kernel) const { return largest > 0 ? each[kernel] / largest : 0; }

  bool is_time;
  std::vector<double> each;
  double largest = 0;
  double total = 0;
};

/// A row for each kernel and port, beside a drawing of the tensors that join them.
std::string graph_section(const PageContents& contents, const Costs& costs);
/// The kernels' costs and the memory plan, over one axis.
std::string timeline_section(const Inspection& inspection, const Costs& costs);

}  // namespace fusecl::cli::page
