// The tenants of one counter on one core. Control enters each before it sends the first block, so
// memory follows the tenants in use and the core allocates nothing. Control alone writes the index,
// and the core alone writes a cache once it has been entered.
#pragma once

#include <atomic>
#include <deque>
#include <vector>

#include "core/serve/block_cache.h"
#include "core/sync/ring.h"

namespace snowgun {

class TenantTable {
 public:
  // Requests that may await their refills at once.
  static constexpr std::size_t most_awaited = 1024;

  // One with no cache that has been asked about, or turned away.
  struct Newcomer {
    std::uint64_t tenant = 0;
    std::uint32_t refused_under = 0;  // that `max_tenants`; 0 while its answer is awaited
  };

  // The most memory that a table of this many takes.
  static std::size_t bytes_for(std::uint64_t tenants) noexcept;

  explicit TenantTable(std::uint64_t seed);

  // For either thread. A tenant that size() has counted is found.
  [[nodiscard]] std::size_t size() const noexcept { return size_.load(std::memory_order_acquire); }
  [[nodiscard]] BlockCache* find(std::uint64_t tenant) const noexcept;

  // For control. Throws std::bad_alloc, and has then not entered it.
  void enter(std::uint64_t tenant, const BlockCache& cache);
  template <class Visit>
  void for_each(Visit visit) {
    for (Entry& entry : entries_) visit(entry.tenant, entry.cache);
  }

  // For the core. Newer ones replace older.
  Newcomer& newcomer(std::uint64_t tenant) noexcept;

  Ring<Refill> refills{most_awaited};

 private:
  struct Entry {
    const std::uint64_t tenant;
    BlockCache cache;
  };
  // Open addressing, never more than half full. Its size is a power of two.
  using Index = std::vector<std::atomic<Entry*>>;

  [[nodiscard]] std::size_t hash(std::uint64_t tenant) const noexcept;
  void link(Index& index, Entry& entry) const noexcept;

  const std::uint64_t seed_;
  std::atomic<const Index*> index_;
  std::atomic<std::size_t> size_{0};
  std::deque<Entry> entries_;
  std::deque<Index> indexes_;  // the core may still be reading one that has been outgrown
  std::vector<Newcomer> newcomers_;
};

}  // namespace snowgun
