// The stages of a burst that apply the access rules: its sources, and its signatures.
#pragma once

#include <array>

#include "core/protocol/access.h"
#include "core/protocol/datagram.h"
#include "core/protocol/siphash.h"

namespace snowgun {

// Drops each datagram whose source is in none of the allowed networks.
void check_sources(Burst burst, const AccessRules& rules, Vectors vectors) noexcept;

// Remembers each datagram's key, from the check of its requests to the signing of its replies.
class BurstSignatures {
 public:
  explicit BurstSignatures(Vectors vectors) noexcept : batch_(vectors) {}

  // Drops each datagram that does not end in a trailer that is right under one of the keys.
  void check(Burst burst, const AccessRules& rules) noexcept;
  // Signs those that are still live. It must be the same burst, and the rules must not have
  // changed.
  void sign(Burst burst) noexcept;
  // For a client's requests: fills in the trailer that ends each datagram.
  void sign_with(const Key& key, Burst burst) noexcept;

  // The place in the rules of a live datagram's key.
  [[nodiscard]] std::size_t key_slot(std::size_t datagram) const noexcept {
    return slot_used_by_[datagram];
  }

 private:
  std::array<std::uint32_t, max_burst> slot_used_by_{};
  HashBatch batch_;
};

}  // namespace snowgun
