// A UDP payload on its way through a burst. Each stage passes over those that are already dropped.
#pragma once

#include <cstdint>
#include <span>

#include "core/base/bytes.h"
#include "core/protocol/address.h"
#include "core/protocol/drop_reason.h"
#include "core/protocol/key_ring.h"

namespace snowgun {

// A multiple of 8, which NICs' vector receive paths need.
inline constexpr std::size_t max_burst = 32;

struct Datagram {
  IpAddress source;
  std::uint8_t* data = nullptr;  // the requests, and then their replies
  std::uint32_t size = 0;
  DropReason dropped = DropReason::none;
  KeySlot key_slot = no_key;  // only once its signature has been checked

  [[nodiscard]] Bytes bytes() const noexcept { return {data, size}; }
  [[nodiscard]] bool is_live() const noexcept { return dropped == DropReason::none; }
};

// At most `max_burst` datagrams.
using Burst = std::span<Datagram>;

}  // namespace snowgun
