// A tenant's name as its number (docs/protocol.md).
#include <snowgun/id.h>
#include <sodium.h>

#include "core/base/bytes.h"
#include "core/base/text.h"

namespace snowgun {
namespace {

bool is_uuid(std::string_view text) noexcept {
  constexpr std::string_view pattern = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
  constexpr std::string_view digits = "0123456789abcdefABCDEF";
  return std::ranges::equal(text, pattern, [&](char letter, char wanted) {
    return wanted == '-' ? letter == '-' : digits.find(letter) != std::string_view::npos;
  });
}

}  // namespace

std::uint64_t tenant_number(std::string_view name) {
  if (name.empty()) throw InvalidId("a tenant's name cannot be empty");
  if (const auto number = to_unsigned(name)) return *number;
  // Languages print a UUID in either case, and two counters for one tenant would repeat values.
  const std::string text = is_uuid(name) ? lower(name) : std::string(name);
  std::array<std::uint8_t, crypto_hash_sha256_BYTES> digest{};
  crypto_hash_sha256(digest.data(), reinterpret_cast<const std::uint8_t*>(text.data()),
                     text.size());
  return __builtin_bswap64(load<std::uint64_t>(digest.data())) | std::uint64_t{1} << 63;
}

}  // namespace snowgun
