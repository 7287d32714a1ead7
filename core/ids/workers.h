// Ranges of worker ids, and the pool that a host may claim them from.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace snowgun {

struct WorkerRange {
  std::uint32_t first = 0;
  std::uint32_t count = 0;

  [[nodiscard]] std::uint32_t end() const noexcept { return first + count; }
  [[nodiscard]] bool overlaps(WorkerRange other) const noexcept {
    return first < other.end() && other.first < end();
  }
  [[nodiscard]] std::string text() const;
  bool operator==(const WorkerRange&) const = default;
};

// In order, with gaps between them.
using WorkerPool = std::vector<WorkerRange>;

// Reads "0-511,768-1023". Throws ConfigError for a worker at or past `worker_count`.
WorkerPool parse_worker_pool(std::string_view text, std::uint32_t worker_count);

std::string format_worker_pool(const WorkerPool& pool);

WorkerPool without_workers(const WorkerPool& pool, WorkerRange removed);

// The first multiple of `size`, a power of two, at or after `worker`.
constexpr std::uint32_t align_up(std::uint32_t worker, std::uint32_t size) noexcept {
  return (worker + size - 1) & ~(size - 1);
}

// How many aligned ranges of `size` workers fit in the pool.
std::uint32_t count_ranges(const WorkerPool& pool, std::uint32_t size) noexcept;

}  // namespace snowgun
