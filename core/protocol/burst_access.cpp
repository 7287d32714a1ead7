#include "core/protocol/burst_access.h"

#include "core/protocol/siphash.h"

namespace snowgun {
namespace {

template <std::size_t width>
Mask<width> is_within(const Quad<width>& source, const Mask<width>& is_v4,
                      const Network& network) noexcept {
  const auto part = [](const Uint128& whole, std::size_t i) {
    return load<std::uint32_t>(reinterpret_cast<const std::uint8_t*>(&whole) + 4 * i);
  };
  const auto matches = [&](std::size_t i) {
    return (source[i] & part(network.mask, i)) == part(network.address, i);
  };
  if (part(network.mask, 2) == 0) return matches(0) & matches(1);  // no longer than a /64
  if (part(network.address, 2) == IpAddress::v4_marker &&
      static_cast<std::uint64_t>(network.address) == 0)
    return is_v4 & matches(3);
  return matches(0) & matches(1) & matches(2) & matches(3);
}

// Whether each is 1 to 32 messages, and then `rest` bytes.
template <std::size_t width>
Mask<width> is_messages_and(const Vector<width>& sizes, std::uint32_t rest) noexcept {
  static_assert(std::has_single_bit(message_size) && std::has_single_bit(max_datagram_size));
  constexpr std::uint32_t whole_messages = max_datagram_size - message_size;
  return ((sizes - (message_size + rest)) & ~whole_messages) == 0;
}

}  // namespace

[[gnu::flatten]] void check_sources(Burst& burst, const AccessRules& rules,
                                    Vectors vectors) noexcept {
  for_each_group(vectors, burst.size, [&]<std::size_t width>(Group<width> group) {
    const Quad<width> source = group.load(burst.sources);
    const Mask<width> is_v4 = (source[0] | source[1] | (source[2] ^ IpAddress::v4_marker)) == 0;
    Mask<width> allowed;
    for (const Network& network : std::span(rules.networks.data(), rules.network_count))
      allowed = allowed | is_within(source, is_v4, network);
    burst.drop(group.where(~allowed), DropReason::not_allowed);
  });
}

[[gnu::flatten]] void BurstSignatures::check(Burst& burst, const AccessRules& rules) noexcept {
  signed_ = {};
  for_each_group(
      vectors_, burst.size, [&](auto group) { find_trailers(group, burst, rules.takes_unsigned); },
      [&](auto group) { read_trailers(group, burst, rules.keys); },
      [&](auto group) { check_hashes(group, burst); });
}

template <std::size_t width>
void BurstSignatures::find_trailers(Group<width> group, Burst& burst,
                                    bool takes_unsigned) noexcept {
  const Vector<width> sizes = group.load(burst.sizes);
  group.store_sums(trailer_places_, burst.data, sizes - trailer_size);
  signed_ = signed_ | (group.where(is_messages_and(sizes, trailer_size)) & burst.live);
  if (const Members others = (group.all() & burst.live) - signed_) [[unlikely]] {
    burst.drop(others - group.where(is_messages_and(sizes, 0)), DropReason::length);
    if (!takes_unsigned) burst.drop(others, DropReason::trailer);
  }
}

// Most have the key of the first, which is looked up once for them all.
template <std::size_t width>
void BurstSignatures::read_trailers(Group<width> group, Burst& burst,
                                    const KeyRing& keys) noexcept {
  Members members = group.all() & signed_;
  group.store(burst.key_slots, no_key);
  if (!members) return;
  const Quad<width> trailer = group.places(trailer_places_, members, burst.spare()).load_quad(0);
  group.store(trailers_, trailer);
  const auto first = load<std::uint32_t>(trailer_places_[members.front()]);
  if (const KeySlot slot = keys.slot_of(first); slot != no_key) [[likely]] {
    group.store(burst.key_slots,
                choose(is_messages_and(group.load(burst.sizes), 0), Vector<width>(no_key), slot));
    use_key(group, *keys[slot]);
    members = members - group.where(trailer[0] == first);
  }
  for (const std::size_t i : members) {
    const KeySlot slot = keys.slot_of(trailers_[0][i]);
    burst.key_slots[i] = slot;
    if (slot != no_key) [[likely]] {
      use_key(Group<1>{i}, *keys[slot]);
    } else {
      burst.drop(Members::only(i), DropReason::trailer);
    }
  }
}

template <std::size_t width>
void BurstSignatures::check_hashes(Group<width> group, Burst& burst) const noexcept {
  const Members members = group.all() & signed_ & burst.live;
  if (!members) return;
  const auto [low, high] = hash(group, burst, members);
  const auto [number, zeroes, stated_low, stated_high] = group.load(trailers_);
  // One comparison of whole words, which takes the same time wherever they differ.
  const Mask<width> is_wrong = ((low ^ stated_low) | (high ^ stated_high) | zeroes) != 0;
  burst.drop(group.where(is_wrong) & members, DropReason::trailer);
}

template <std::size_t width>
void BurstSignatures::use_key(Group<width> group, const Key& key) noexcept {
#pragma GCC unroll 4
  for (std::size_t part = 0; part < secrets_.size(); ++part)
    group.store(secrets_[part], load<std::uint32_t>(&key.secret[4 * part]));
}

// A hash covers all that comes before it. They go a message at a time, for as long as the longest.
template <std::size_t width>
auto BurstSignatures::hash(Group<width> group, Burst& burst, Members members) const noexcept
    -> Hash<width> {
  const Vector<width> sizes = group.load(burst.sizes);
  Places<width> texts = group.places(burst.data, members, burst.spare());
  SipHash<width> running(group.load(secrets_));
  Hash<width> result{0, 0};
  for (std::uint32_t at = 0;;) {
    const Octet<width> message = texts.load_octet_rows(at);
    running.absorb_rows(message.first);
    running.absorb_rows(message.second);
    at += message_size;
    const Mask<width> at_trailer = sizes == at + trailer_size;
    const Members ending = group.where(at_trailer) & members;
    if (!ending) continue;
    SipHash<width> ends = running;
    ends.absorb(WideVector<width>::of(group.load(trailers_[0]), 0));
    const auto [low, high] = ends.finish(at + 8);
    result = {choose(at_trailer, low, result[0]), choose(at_trailer, high, result[1])};
    members = members - ending;
    if (!members) return result;
    group.divert(texts, members, burst.spare());
  }
}

[[gnu::flatten]] void BurstSignatures::sign(Burst& burst) noexcept {
  for_each_group(vectors_, burst.size, [&]<std::size_t width>(Group<width> group) {
    const Members members = group.all() & signed_ & burst.live;
    if (!members) return;
    const auto [low, high] = hash(group, burst, members);
    group.places(trailer_places_, members, burst.spare())
        .store(0, Quad<width>{group.load(trailers_[0]), 0, low, high});
  });
}

void BurstSignatures::sign_with(const Key& key, Burst& burst) noexcept {
  signed_ = burst.live;
  for (const std::size_t i : burst.live) {
    trailer_places_[i] = burst.bytes(i).last(trailer_size).data();
    trailers_[0][i] = key.number;
    use_key(Group<1>{i}, key);
  }
  sign(burst);
}

}  // namespace snowgun
