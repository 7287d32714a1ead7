// The 16 bytes that end a keyed datagram: the key's number, four zeroes, and a SipHash-2-4.
#pragma once

#include "core/base/bytes.h"
#include "core/base/key.h"
#include "core/protocol/wire.h"

namespace snowgun {

inline constexpr std::size_t trailer_size = 16;

constexpr bool is_signed_datagram_size(std::size_t size) noexcept {
  return is_datagram_size(size - trailer_size);  // a shorter size wraps, and is too long
}

// In both, `datagram` includes the trailer.
void sign(Bytes datagram, const Key& key) noexcept;
// The hash is compared in constant time.
bool is_signed(ConstBytes datagram, const Key& key) noexcept;

}  // namespace snowgun
