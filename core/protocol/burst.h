// The UDP payloads that a core serves at once. Each field is a column, so that a stage can load it
// for a whole group. Each stage passes over the datagrams that are already dropped.
#pragma once

#include "core/base/check.h"
#include "core/protocol/address.h"
#include "core/protocol/drop_reason.h"
#include "core/protocol/trailer.h"
#include "core/vectors/group.h"

namespace snowgun {

struct Burst {
  std::size_t size = 0;
  Members live;
  Column<std::uint8_t*> data{};  // the requests, and then their replies
  Column<> sizes{};
  std::array<Column<>, 4> sources{};  // an IpAddress, in four parts
  Column<> key_slots{};               // only once its signature has been checked
  Column<DropReason> reasons{};       // only of those that are not live

  void clear() noexcept {
    size = 0;
    live = {};
  }
  void add(Bytes datagram, const IpAddress& source = {}) noexcept {
    SNOWGUN_CHECK(size < max_burst);
    data[size] = datagram.data();
    sizes[size] = static_cast<std::uint32_t>(datagram.size());
    for (std::size_t part = 0; part < sources.size(); ++part)
      sources[part][size] = load<std::uint32_t>(&source.bytes[4 * part]);
    live = live | Members::only(size++);
  }

  // Those that were dropped before keep their reasons.
  void drop(Members members, DropReason reason) noexcept {
    for (const std::size_t i : members& live) reasons[i] = reason;
    live = live - members;
  }

  [[nodiscard]] Bytes bytes(std::size_t i) const noexcept { return {data[i], sizes[i]}; }
  [[nodiscard]] IpAddress source(std::size_t i) const noexcept {
    return std::bit_cast<IpAddress>(
        std::array{sources[0][i], sources[1][i], sources[2][i], sources[3][i]});
  }
  [[nodiscard]] DropReason dropped(std::size_t i) const noexcept {
    return live.has(i) ? DropReason::none : reasons[i];
  }

  // A group reads and writes this in place of the frames that it must leave alone. There is room
  // for headers before it, and for the longest datagram after it.
  [[nodiscard]] std::uint8_t* spare() noexcept { return &spare_room[headers_room]; }
  static constexpr std::size_t headers_room = 128;
  std::array<std::uint8_t, 2 * headers_room + max_datagram_size + trailer_size> spare_room{};
};

}  // namespace snowgun
