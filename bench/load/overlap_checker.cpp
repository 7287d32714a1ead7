#include "bench/load/overlap_checker.h"

#include <algorithm>

namespace snowgun {

void OverlapChecker::add(const IdRun& run) {
  constexpr int track_shift = 60;
  const std::uint64_t step = std::max<std::uint64_t>(run.step, 1);
  if (run.step == 0 && run.count > 1) duplicates_ += run.count - 1;
  std::uint64_t first = run.first;
  for (std::uint64_t left = run.step == 0 ? std::min<std::uint64_t>(run.count, 1) : run.count;
       left > 0;) {
    const std::uint64_t track_end = first | ((std::uint64_t{1} << track_shift) - 1);
    const std::uint64_t count = std::min(left - 1, (track_end - first) / step) + 1;
    insert(tracks_[{first >> track_shift, first % step}], {first / step, first / step + count - 1});
    first += count * step;
    left -= count;
  }
  if (runs_ > max_runs_) forget_oldest();
}

void OverlapChecker::insert(Track& track, Span span) {
  if (span.first < track.horizon) {
    unchecked_ += std::min(span.last, track.horizon - 1) - span.first + 1;
    if (span.last < track.horizon) return;
    span.first = track.horizon;
  }
  auto& spans = track.spans;
  const auto wholly_before = [](const Span& a, const Span& b) {
    return a.last < b.first && b.first - a.last > 1;
  };
  const auto from = spans.empty() || wholly_before(spans.back(), span)
                        ? spans.end()
                        : std::lower_bound(spans.begin(), spans.end(), span, wholly_before);
  // Moving a long tail for every scattered id would take quadratic time.
  constexpr std::ptrdiff_t longest_move = 256;
  if (span.first == span.last && spans.end() - from > longest_move && wholly_before(span, *from)) {
    ++(track.strays.insert(span.first).second ? runs_ : duplicates_);
    return;
  }
  for (auto stray = track.strays.lower_bound(span.first);
       stray != track.strays.end() && *stray <= span.last; --runs_) {
    stray = track.strays.erase(stray);
    ++duplicates_;
  }
  Span joined = span;
  auto to = from;
  for (; to != spans.end() && !wholly_before(span, *to); ++to) {
    const std::uint64_t low = std::max(span.first, to->first);
    const std::uint64_t high = std::min(span.last, to->last);
    if (low <= high) duplicates_ += high - low + 1;
    joined = {std::min(joined.first, to->first), std::max(joined.last, to->last)};
  }
  runs_ = runs_ + 1 - (to - from);
  if (from == to) {
    spans.insert(from, joined);
  } else {
    *from = joined;
    spans.erase(from + 1, to);
  }
}

void OverlapChecker::forget_oldest() {
  for (auto& [key, track] : tracks_) {
    const std::size_t half = track.spans.size() / 2;
    if (half == 0) continue;
    track.horizon = track.spans[half - 1].last + 1;
    track.spans.erase(track.spans.begin(), track.spans.begin() + static_cast<std::ptrdiff_t>(half));
    const std::uint64_t horizon = track.horizon;
    runs_ -= half + std::erase_if(track.strays, [&](std::uint64_t id) { return id < horizon; });
  }
}

}  // namespace snowgun
