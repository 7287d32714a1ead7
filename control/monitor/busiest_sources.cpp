#include "control/monitor/busiest_sources.h"

#include <algorithm>
#include <functional>
#include <utility>

namespace snowgun {

void BusiestSources::add(const SourceSample& sample) {
  if (newer_.size() >= most_tracked && !newer_.contains(sample.source.bytes)) {
    std::vector<double> sizes;
    for (const auto& [address, counts] : newer_) sizes.push_back(counts.datagrams);
    const auto median = sizes.begin() + std::ssize(sizes) / 2;
    std::ranges::nth_element(sizes, median);
    std::erase_if(newer_, [&](const auto& each) { return each.second.datagrams <= *median; });
  }
  Counts& counts = newer_[sample.source.bytes];
  counts.datagrams += sample.datagrams;
  if (sample.dropped != DropReason::none) counts.dropped += sample.datagrams;
  if (sample.lacks_key || sample.dropped == DropReason::trailer)
    counts.without_key += sample.datagrams;
}

void BusiestSources::rank(BootTime now) {
  if (now - newer_since_ >= half_window) {
    older_ = std::exchange(newer_, {});
    older_since_ = std::exchange(newer_since_, now);
  }
  Table both = older_;
  for (const auto& [address, counts] : newer_) {
    Counts& sum = both[address];
    sum = {sum.datagrams + counts.datagrams, sum.dropped + counts.dropped,
           sum.without_key + counts.without_key};
  }
  const double seconds = std::max(to_seconds(now - older_since_), 1e-3);
  top_.clear();
  for (const auto& [address, counts] : both) {
    top_.push_back({IpAddress{address}, counts.datagrams / seconds, counts.dropped / seconds,
                    counts.without_key / seconds});
  }
  std::ranges::stable_sort(top_, std::greater(), &SourceSnapshot::datagrams_per_s);
  top_.resize(std::min(top_.size(), most_shown));
}

}  // namespace snowgun
