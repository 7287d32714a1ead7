#include "tools/cli/ids/byte_order.h"

#include "core/base/errors.h"
#include "core/base/text.h"

namespace snowgun {
namespace {

// Where each of the first eight stored bytes stands in the text. The other eight never move.
using Places = std::array<std::uint8_t, 8>;
constexpr Places dotnet_places{3, 2, 1, 0, 5, 4, 7, 6};
constexpr Places mysql_places{6, 7, 4, 5, 0, 1, 2, 3};

IdValue reorder(const IdValue& id, ByteOrder order, bool to_stored) {
  if (order == ByteOrder::rfc || id.bytes().size() != 16) return id;
  const Places& places = order == ByteOrder::dotnet ? dotnet_places : mysql_places;
  std::array<std::uint8_t, 16> bytes{};
  std::ranges::copy(id.bytes(), bytes.begin());
  for (std::size_t i = 0; i < places.size(); ++i)
    bytes[to_stored ? i : places[i]] = id.bytes()[to_stored ? places[i] : i];
  return IdValue(bytes);
}

}  // namespace

ByteOrder byte_order_named(std::string_view name) {
  const std::string plain = lower(trim(name));
  if (plain == "rfc") return ByteOrder::rfc;
  if (plain == "dotnet" || plain == ".net" || plain == "guid") return ByteOrder::dotnet;
  if (plain == "mysql") return ByteOrder::mysql;
  throw ConfigError("--byte-order: there is no order {}; use rfc, dotnet or mysql", quote(name));
}

IdValue to_stored_order(const IdValue& id, ByteOrder order) { return reorder(id, order, true); }

IdValue from_stored_order(const IdValue& stored, ByteOrder order) {
  return reorder(stored, order, false);
}

}  // namespace snowgun
