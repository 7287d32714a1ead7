// Who may ask, for which streams, and how fast. Control makes one at each reload. It never changes,
// so all cores read the same one.
#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "core/clients/rate_limit.h"
#include "core/ids/stream.h"
#include "core/protocol/access.h"

namespace snowgun {

inline constexpr std::size_t max_clients = max_keys;

struct NamedClient {
  std::uint32_t number = 0;  // for its accounts. It stays with the name, and is never reused
  std::uint16_t place = 0;   // among the policy's clients
  std::optional<RateLimit> limit;
  std::bitset<max_streams> streams;  // those that it may use, by their lanes' numbers

  [[nodiscard]] bool may_use(std::uint16_t lane) const noexcept { return streams[lane]; }
};

class AccessPolicy {
 public:
  AccessPolicy() = default;
  AccessPolicy(const AccessPolicy&) = delete;
  AccessPolicy& operator=(const AccessPolicy&) = delete;

  // Its keys must be in the rules, at these slots.
  void add(NamedClient client, const std::vector<KeySlot>& keys) {
    client.place = static_cast<std::uint16_t>(clients_.size());
    const NamedClient& added = clients_.emplace_back(std::move(client));
    for (const KeySlot slot : keys) by_key_.at(slot) = &added;
  }

  [[nodiscard]] bool has_clients() const noexcept { return !clients_.empty(); }
  // None for `no_key`, or for a key that belongs to no client.
  [[nodiscard]] const NamedClient* client_with(KeySlot slot) const noexcept {
    return by_key_[slot];
  }

  AccessRules rules;

 private:
  std::deque<NamedClient> clients_;
  std::array<const NamedClient*, key_slots + 1> by_key_{};
};

}  // namespace snowgun
