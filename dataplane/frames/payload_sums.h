// Internet checksums for a group of frames.
#pragma once

#include "core/protocol/burst.h"
#include "dataplane/frames/checksum.h"

namespace snowgun {

// What a word adds to an Internet checksum.
template <std::size_t width>
Vector<width> sum_of(const Vector<width>& word) noexcept {
  return word.low_half() + word.high_half();
}
template <std::size_t width>
Vector<width> sum_of(const Quad<width>& words) noexcept {
  return sum_of(words[0]) + sum_of(words[1]) + sum_of(words[2]) + sum_of(words[3]);
}

// As fold() does for one sum.
template <std::size_t width>
Vector<width> fold(const Vector<width>& sum) noexcept {
  return (sum + sum.halves_swapped()).high_half();
}

inline Vector<1> sum_payloads(Group<1> group, Burst& burst, Members /*members*/,
                              Vectors vectors) noexcept {
  return fold(add_payload(0, burst.bytes(group.first), vectors));
}

// They are added side by side for as long as they all have bytes, and then one by one. There must
// be at least one member.
template <std::size_t width>
Vector<width> sum_payloads(Group<width> group, Burst& burst, Members members,
                           Vectors vectors) noexcept {
  constexpr std::uint32_t longest = 256;  // past this, each fills a vector by itself
  const std::uint32_t size = burst.sizes[members.front()];
  const Members others = members - group.where(group.load(burst.sizes) == size);
  std::uint32_t shortest = size;
  for (const std::size_t i : others) shortest = std::min(shortest, burst.sizes[i]);
  Vector<width> sums = 0;
  std::uint32_t done = 0;
  if (shortest < longest) {
    const Places<width> payloads = group.places(burst.data, members, burst.spare());
    Quad<width> rows{0, 0, 0, 0};
    const auto add = [&](const Quad<width>& more) {
#pragma GCC unroll 4
      for (std::size_t i = 0; i < rows.size(); ++i) rows[i] = rows[i] + sum_of(more[i]);
    };
    for (; done + message_size <= shortest; done += message_size) {
      const Octet<width> message = payloads.load_octet_rows(done);
      add(message.first);
      add(message.second);
    }
    if (done + trailer_size <= shortest)
      add(payloads.load_quad_rows(std::exchange(done, done + trailer_size)));
    rows = transposed(rows);
    sums = rows[0] + rows[1] + rows[2] + rows[3];
    if (done == size && !others) [[likely]]
      return sums;
  }
  Column<> rest;
  group.store(rest, 0);
  for (const std::size_t i : members)
    rest[i] = fold(add_payload(0, burst.bytes(i).subspan(done), vectors));
  return sums + group.load(rest);
}

}  // namespace snowgun
