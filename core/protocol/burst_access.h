// The stages of a burst that apply the access rules: its sources, and its signatures.
#pragma once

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

  // Drops each datagram that does not end in a trailer that is right under one of the keys,
  // unless it has no trailer and the rules take that. Notes the key of each of the rest.
  void check(Burst burst, const AccessRules& rules) noexcept;
  // Signs those that are still live. It must be the same burst, and the rules must not have
  // changed.
  void sign(Burst burst) noexcept;
  // For a client's requests: fills in the trailer that ends each datagram.
  void sign_with(const Key& key, Burst burst) noexcept;

 private:
  HashBatch batch_;
};

}  // namespace snowgun
