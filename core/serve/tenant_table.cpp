#include "core/serve/tenant_table.h"

#include <bit>

#include "core/base/random.h"

namespace snowgun {
namespace {

constexpr std::size_t least_slots = 64;
constexpr std::size_t remembered_newcomers = 2048;

}  // namespace

std::size_t TenantTable::bytes_for(std::uint64_t tenants) noexcept {
  // The indexes that were outgrown add up to as much again. A deque adds under a tenth.
  const std::size_t slots = 2 * std::bit_ceil(std::max(2 * tenants, least_slots));
  return sizeof(TenantTable) + most_awaited * sizeof(Refill) +
         remembered_newcomers * sizeof(Newcomer) + slots * sizeof(void*) +
         tenants * sizeof(Entry) * 11 / 10;
}

TenantTable::TenantTable(std::uint64_t seed) : seed_(seed), newcomers_(remembered_newcomers) {
  index_ = &indexes_.emplace_back(least_slots);
}

std::size_t TenantTable::hash(std::uint64_t tenant) const noexcept { return mix64(tenant ^ seed_); }

BlockCache* TenantTable::find(std::uint64_t tenant) const noexcept {
  // Each acquire pairs with a release in enter or link.
  const Index& index = *index_.load(std::memory_order_acquire);
  for (std::size_t slot = hash(tenant);; ++slot) {  // ends, because the index is never full
    Entry* entry = index[slot & (index.size() - 1)].load(std::memory_order_acquire);
    if (entry == nullptr) return nullptr;
    if (entry->tenant == tenant) return &entry->cache;
  }
}

void TenantTable::link(Index& index, Entry& entry) const noexcept {
  std::size_t slot = hash(entry.tenant);
  while (index[slot & (index.size() - 1)].load(std::memory_order_relaxed) != nullptr) ++slot;
  index[slot & (index.size() - 1)].store(&entry, std::memory_order_release);
}

void TenantTable::enter(std::uint64_t tenant, const BlockCache& cache) {
  if (2 * (entries_.size() + 1) > indexes_.back().size()) {
    Index& larger = indexes_.emplace_back(2 * indexes_.back().size());
    for (Entry& entry : entries_) link(larger, entry);
    index_.store(&larger, std::memory_order_release);
  }
  link(indexes_.back(), entries_.emplace_back(Entry{tenant, cache}));
  size_.store(entries_.size(), std::memory_order_release);
}

TenantTable::Newcomer& TenantTable::newcomer(std::uint64_t tenant) noexcept {
  return newcomers_[scale_below(hash(tenant), newcomers_.size())];
}

}  // namespace snowgun
