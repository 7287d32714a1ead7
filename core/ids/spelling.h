// What the project itself needs of formats, beyond snowgun/id.h.
#pragma once

#include <snowgun/id.h>

#include <optional>

namespace snowgun {

inline constexpr std::array<std::string_view, 14> format_names{
    "decimal", "hex",   "base62", "binary", "uuid1", "uuid4", "uuid6",
    "uuid7",   "uuid8", "uuid",   "base64", "ulid",  "ksuid", "typeid"};

// Whether new ids in this format have 128 bits or more.
constexpr bool is_wide(Format format) noexcept { return format > Format::binary; }

// 0 for a format that names no version.
constexpr int uuid_version_of(Format format) noexcept {
  return format >= Format::uuid1 && format <= Format::uuid8
             ? format_names[static_cast<std::size_t>(format)].back() - '0'
             : 0;
}

// 0 unless it has 16 bytes and RFC 9562's variant.
int uuid_version_of(const IdValue& id) noexcept;

// Throws InvalidId unless it is empty, or a prefix that this format can carry.
void check_prefix(std::string_view prefix, Format format);

// Reads an id without its prefix. If it cannot, `why` gets the reason.
std::optional<IdValue> parse_body(std::string_view body, Format format, std::string& why);

}  // namespace snowgun
