#include "core/protocol/access.h"

#include "core/base/errors.h"
#include "core/base/text.h"

namespace snowgun {

Network Network::parse(std::string_view text) {
  const std::size_t slash = text.find('/');
  const std::string_view written = trim(text.substr(0, slash));
  const auto first = IpAddress::parse(written);
  const std::uint64_t width = written.find(':') == std::string_view::npos ? 32 : 128;
  const auto length =
      slash == std::string_view::npos ? width : to_unsigned(trim(text.substr(slash + 1)));
  if (!first || !length || *length > width)
    throw ConfigError("{} is not a network; write it like 10.0.0.0/8 or fd00::/64", quote(text));

  IpAddress mask;
  for (std::size_t bit = 0; bit < 128 - width + *length; ++bit)
    mask.bytes[bit / 8] |= static_cast<std::uint8_t>(0x80 >> bit % 8);
  const Network network{load<Uint128>(first->bytes.data()), load<Uint128>(mask.bytes.data())};
  // It could mean the one host or its whole network, and guessing could let too many in.
  if (!network.contains(*first)) {
    throw ConfigError(
        "{} has bits set past its prefix; write {}/{} for the network, or {} for the host",
        quote(text), std::bit_cast<IpAddress>(network.address & network.mask).text(), *length,
        written);
  }
  return network;
}

bool is_local_or_in(std::span<const Network> networks, const IpAddress& peer) noexcept {
  return peer.is_loopback() ||
         std::ranges::any_of(networks, [&](const Network& each) { return each.contains(peer); });
}

}  // namespace snowgun
