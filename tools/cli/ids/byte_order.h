// The orders in which programs store a UUID's 16 bytes. Its text with hyphens is the same in all.
#pragma once

#include <snowgun/id.h>

namespace snowgun {

enum class ByteOrder : std::uint8_t {
  rfc,     // as the text
  dotnet,  // Guid.ToByteArray(): each of the first three groups is reversed
  mysql,   // UUID_TO_BIN(id, 1): the first and third groups change places
};

// In any letter case. Throws ConfigError, listing the names.
ByteOrder byte_order_named(std::string_view name);

// Each leaves an id of another width as it is.
IdValue to_stored_order(const IdValue& id, ByteOrder order);
IdValue from_stored_order(const IdValue& stored, ByteOrder order);

// Whether the format spells stored bytes.
constexpr bool spells_bytes(Format format) noexcept {
  return format == Format::hex || format == Format::base64 || format == Format::binary;
}

}  // namespace snowgun
