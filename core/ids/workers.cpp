#include "core/ids/workers.h"

#include <algorithm>

#include "core/base/errors.h"
#include "core/base/text.h"

namespace snowgun {

std::string WorkerRange::text() const {
  return count == 1 ? std::to_string(first) : fmt::format("{}-{}", first, end() - 1);
}

WorkerPool parse_worker_pool(std::string_view text, std::uint32_t worker_count) {
  WorkerPool listed;
  for (const std::string_view piece : split(text, ",")) {
    const std::size_t dash = piece.find('-');
    const auto first = to_unsigned(trim(piece.substr(0, dash)));
    const auto last =
        dash == std::string_view::npos ? first : to_unsigned(trim(piece.substr(dash + 1)));
    if (!first || !last || *first > *last) {
      throw ConfigError("{} is not a range of workers; write them like \"0-511,768-1023\"",
                        quote(piece));
    }
    if (*last >= worker_count) {
      throw ConfigError("worker {} does not fit the layout; use workers from 0 to {}", *last,
                        worker_count - 1);
    }
    listed.push_back(
        {static_cast<std::uint32_t>(*first), static_cast<std::uint32_t>(*last - *first + 1)});
  }
  if (listed.empty()) throw ConfigError("no worker is listed; write them like \"0-511,768-1023\"");

  std::ranges::sort(listed, {}, &WorkerRange::first);
  WorkerPool pool;
  for (const WorkerRange range : listed) {
    if (pool.empty() || range.first > pool.back().end()) {
      pool.push_back(range);
    } else {
      pool.back().count = std::max(pool.back().end(), range.end()) - pool.back().first;
    }
  }
  return pool;
}

std::string format_worker_pool(const WorkerPool& pool) {
  std::vector<std::string> pieces;
  for (const WorkerRange range : pool) pieces.push_back(range.text());
  return join(pieces, ",");
}

WorkerPool without_workers(const WorkerPool& pool, WorkerRange removed) {
  WorkerPool rest;
  for (const WorkerRange range : pool) {
    if (!range.overlaps(removed)) {
      rest.push_back(range);
      continue;
    }
    if (range.first < removed.first) rest.push_back({range.first, removed.first - range.first});
    if (range.end() > removed.end()) rest.push_back({removed.end(), range.end() - removed.end()});
  }
  return rest;
}

std::uint32_t count_ranges(const WorkerPool& pool, std::uint32_t size) noexcept {
  std::uint32_t total = 0;
  for (const WorkerRange range : pool) {
    const std::uint32_t first = align_up(range.first, size);
    if (first < range.end()) total += (range.end() - first) / size;
  }
  return total;
}

}  // namespace snowgun
