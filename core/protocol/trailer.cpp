#include "core/protocol/trailer.h"

#include <sodium.h>

namespace snowgun {

void sign(Bytes datagram, const Key& key) noexcept {
  const Bytes trailer = datagram.last(trailer_size);
  store<std::uint64_t>(trailer.data(), key.number);
  crypto_shorthash_siphash24(&trailer[8], datagram.data(), datagram.size() - 8, key.secret.data());
}

bool is_signed(ConstBytes datagram, const Key& key) noexcept {
  const ConstBytes trailer = datagram.last(trailer_size);
  std::array<std::uint8_t, 8> hash{};
  crypto_shorthash_siphash24(hash.data(), datagram.data(), datagram.size() - 8, key.secret.data());
  return sodium_memcmp(hash.data(), &trailer[8], hash.size()) == 0 &&
         load<std::uint64_t>(trailer.data()) == key.number;
}

}  // namespace snowgun
