// What each named client has asked of each stream, on one core. Only that core writes. It opens
// accounts as it meets them, from a fixed supply, and any thread may read those that are open.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <span>

#include "core/protocol/wire.h"
#include "core/sync/published.h"

namespace snowgun {

struct alignas(cache_line) Account {
  static constexpr std::uint16_t no_lane = UINT16_MAX;

  std::uint32_t client = 0;      // its number
  std::uint16_t lane = no_lane;  // none for unknown streams, and for those that found no room
  Tally ids;
  std::array<Tally, status_names.size()> replies;
  Tally limited;  // of the `busy` replies, those that were for passing its limit
};

class Accounts {
 public:
  static constexpr std::size_t capacity = 4096;
  // The rest are kept for accounts with no lane.
  static constexpr std::size_t most_with_lanes = capacity - 512;

  // For the core.
  Account& of(std::uint32_t client, std::uint16_t lane) noexcept {
    std::size_t at = (std::uint64_t{client} << 16 | lane) * 0x9E3779B97F4A7C15 >> (64 - index_bits);
    for (; index_[at] != 0; at = (at + 1) % index_.size()) {  // ends, since half are always empty
      Account& account = accounts_[index_[at] - 1];
      if (account.client == client && account.lane == lane) [[likely]]
        return account;
    }
    return open(client, lane, at);
  }

  [[nodiscard]] std::span<const Account> all() const noexcept {
    return {accounts_.data(), count_.load(std::memory_order_acquire)};  // pairs with open
  }

 private:
  static constexpr int index_bits = 13;

  [[gnu::noinline]] Account& open(std::uint32_t client, std::uint16_t lane,
                                  std::size_t at) noexcept {
    const std::size_t count = count_.load(std::memory_order_relaxed);
    if (lane != Account::no_lane && count >= most_with_lanes) return of(client, Account::no_lane);
    if (count == capacity) return unreported_;
    accounts_[count].client = client;
    accounts_[count].lane = lane;
    index_[at] = static_cast<std::uint16_t>(count + 1);
    count_.store(count + 1, std::memory_order_release);
    return accounts_[count];
  }

  std::array<Account, capacity> accounts_;
  Account unreported_;
  std::atomic<std::size_t> count_{0};
  std::array<std::uint16_t, 1 << index_bits> index_{};  // an account's place, counted from 1
};

}  // namespace snowgun
