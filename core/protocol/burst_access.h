// The stages of a burst that apply the access rules: its sources, and its signatures.
#pragma once

#include "core/protocol/access.h"
#include "core/protocol/burst.h"

namespace snowgun {

// Drops each datagram whose source is in none of the allowed networks.
void check_sources(Burst& burst, const AccessRules& rules, Vectors vectors) noexcept;

// Remembers each datagram's key, from the check of its requests to the signing of its replies.
class BurstSignatures {
 public:
  explicit BurstSignatures(Vectors vectors) noexcept : vectors_(vectors) {}

  // Drops each datagram that does not end in a trailer that is right under one of the keys,
  // unless it has no trailer and the rules take that. Notes the key of each of the rest.
  void check(Burst& burst, const AccessRules& rules) noexcept;
  // Signs those that are still live. It must be the same burst.
  void sign(Burst& burst) noexcept;
  // For a client's requests: fills in the trailer that ends each datagram.
  void sign_with(const Key& key, Burst& burst) noexcept;

 private:
  template <std::size_t width>
  using Hash = std::array<Vector<width>, 2>;

  template <std::size_t width>
  void find_trailers(Group<width> group, Burst& burst, bool takes_unsigned) noexcept;
  template <std::size_t width>
  void read_trailers(Group<width> group, Burst& burst, const KeyRing& keys) noexcept;
  template <std::size_t width>
  void check_hashes(Group<width> group, Burst& burst) const noexcept;
  template <std::size_t width>
  Hash<width> hash(Group<width> group, Burst& burst, Members members) const noexcept;
  template <std::size_t width>
  void use_key(Group<width> group, const Key& key) noexcept;

  Vectors vectors_;
  Members signed_;
  Column<std::uint8_t*> trailer_places_{};
  std::array<Column<>, 4> trailers_{};  // as they came: the key's number, zeroes, and the hash
  std::array<Column<>, 4> secrets_{};
};

}  // namespace snowgun
