#include "core/ids/spelling.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sodium.h>

#include "core/base/text.h"
#include "core/ids/radix.h"

namespace snowgun {
namespace {

constexpr int url_safe = sodium_base64_VARIANT_URLSAFE_NO_PADDING;
constexpr std::array<std::size_t, 4> uuid_hyphens{8, 13, 18, 23};

constexpr std::size_t base62_length(std::size_t size) {
  return size == 8 ? 11 : size == 16 ? 22 : 27;
}

// 0 for a format that takes any width.
constexpr std::size_t size_needed(Format format) {
  return format == Format::decimal ? 8 : format == Format::ksuid ? 20 : is_wide(format) ? 16 : 0;
}

bool has_version_of(const IdValue& id, Format format) noexcept {
  return uuid_version_of(format) == 0 || uuid_version_of(format) == uuid_version_of(id);
}

std::string wrong_version(Format format) {
  return fmt::format("its version is not {}; the format \"uuid\" takes any",
                     uuid_version_of(format));
}

std::string spell_body(const IdValue& id, Format format) {
  const ConstBytes bytes = id.bytes();
  switch (format) {
    case Format::decimal: return fmt::to_string(id.number());
    case Format::hex: return to_digits(bytes, hex_digits, 2 * bytes.size());
    case Format::base62:
    case Format::ksuid: return to_digits(bytes, base62_digits, base62_length(bytes.size()));
    case Format::binary: return {bytes.begin(), bytes.end()};
    case Format::ulid: return to_digits(bytes, base32_capitals, 26);
    case Format::typeid_: return to_digits(bytes, base32_digits, 26);
    case Format::base64: {
      std::array<char, 23> text{};
      return sodium_bin2base64(text.data(), text.size(), bytes.data(), bytes.size(), url_safe);
    }
    default: {
      std::string text(36, '-');
      for (std::size_t i = 0, at = 0; i < bytes.size();
           ++i, at += std::ranges::count(uuid_hyphens, at + 2) + 2) {
        text[at] = hex_digits[bytes[i] >> 4];
        text[at + 1] = hex_digits[bytes[i] & 15];
      }
      return text;
    }
  }
}

std::string why_not_decimal(std::string_view text) {
  const auto only = [&](std::string_view letters) {
    return !text.empty() && text.find_first_not_of(letters) == std::string_view::npos;
  };
  if (only("0123456789")) return "it needs more than 64 bits";
  if (only("-0123456789") && text.rfind('-') == 0) return "it is negative";
  if (only("0123456789.") && text.size() > 2 && text.find('.') == text.size() - 2 &&
      text.ends_with('0')) {
    return "it has been a floating-point number, so it may be rounded; export the column as text";
  }
  if (only("0123456789.,eE+") && text.find_first_of("eE") != std::string_view::npos) {
    return "a spreadsheet has rounded it; export the column as text";
  }
  if (only("0123456789.,; \t")) return "it has separators; put one id on each line, in digits only";
  return "it is not a whole number";
}

std::string read_uuid(std::string_view body, Bytes bytes) {
  if (from_uuid_text(body, bytes.first<16>())) return "";
  std::string text = lower(body);
  if (text.starts_with("urn:uuid:")) {
    text.erase(0, 9);
  } else if (text.starts_with('{') && text.ends_with('}')) {
    text = text.substr(1, text.size() - 2);
  }
  if (text.size() != 32) {
    if (text.size() != 36 || std::ranges::count(text, '-') != 4 ||
        !std::ranges::all_of(uuid_hyphens, [&](std::size_t at) { return text[at] == '-'; })) {
      return "a UUID has groups of 8, 4, 4, 4 and 12 hexadecimal digits";
    }
    std::erase(text, '-');
  }
  return from_digits(text, hex_digits, 32, bytes);
}

// Shortens `bytes` to the width that the text turns out to have.
std::string read_body(std::string_view body, Format format, Bytes& bytes) {
  const auto sized = [&](std::size_t size) { return bytes = bytes.first(size); };
  switch (format) {
    case Format::decimal: {
      const auto number = to_unsigned(body);
      store(sized(8).data(), __builtin_bswap64(number.value_or(0)));
      return number ? "" : why_not_decimal(body);
    }
    case Format::hex: {
      std::string text = lower(body);
      if (text.starts_with("0x") && text.size() > 2)
        text.replace(0, 2, std::max<std::size_t>(text.size(), 18) - text.size(), '0');
      const std::size_t size = text.size() == 40 || text.size() == 32 ? text.size() / 2 : 8;
      return from_digits(text, hex_digits, 2 * size, sized(size));
    }
    case Format::base62:
    case Format::ksuid: {
      const std::size_t size = format == Format::ksuid || body.size() == 27 ? 20
                               : body.size() == 22                          ? 16
                                                                            : 8;
      return from_digits(body, base62_digits, base62_length(size), sized(size));
    }
    case Format::binary:
      if (body.size() != 8 && body.size() != 16 && body.size() != 20)
        return "it has not 8, 16 or 20 bytes";
      std::ranges::copy(body, sized(body.size()).begin());
      return "";
    case Format::ulid: return from_digits(lower(body), base32_digits, 26, sized(16));
    case Format::typeid_: return from_digits(body, base32_digits, 26, sized(16));
    case Format::base64: {
      const bool read =
          body.size() == 22 &&
          std::ranges::all_of(body, [](char each) { return each > ' ' && each <= 'z'; }) &&
          sodium_base642bin(sized(16).data(), 16, body.data(), 22, nullptr, nullptr, nullptr,
                            url_safe) == 0;
      return read ? "" : "it is not 22 characters of URL-safe base64, ending in A, Q, g or w";
    }
    default: return read_uuid(body, sized(16));
  }
}

}  // namespace

IdValue::IdValue(std::uint64_t number) noexcept { store(bytes_.data(), __builtin_bswap64(number)); }

IdValue::IdValue(std::span<const std::uint8_t> bytes)
    : size_(static_cast<std::uint8_t>(bytes.size())) {
  if (bytes.size() != 8 && bytes.size() != 16 && bytes.size() != 20) {
    throw InvalidId(fmt::format("an id has 8, 16 or 20 bytes, not {}", bytes.size()));
  }
  std::ranges::copy(bytes, bytes_.begin());
}

std::uint64_t IdValue::number() const {
  if (size_ != 8)
    throw InvalidId("only a 64-bit id is a number; part of a wider one is not unique");
  return __builtin_bswap64(load<std::uint64_t>(bytes_.data()));
}

Format format_named(std::string_view name) {
  const auto* found = std::ranges::find(format_names, lower(trim(name)));
  if (found == format_names.end()) {
    throw InvalidId(fmt::format("there is no format {}; use one of {}", quote(name),
                                fmt::join(format_names, ", ")));
  }
  return static_cast<Format>(found - format_names.begin());
}

std::string_view name_of(Format format) noexcept {
  return format_names[static_cast<std::size_t>(format)];
}

int uuid_version_of(const IdValue& id) noexcept {
  return id.bytes().size() == 16 && id.bytes()[8] >> 6 == 2 ? id.bytes()[6] >> 4 : 0;
}

void check_prefix(std::string_view prefix, Format format) {
  if (prefix.empty()) return;
  if (format == Format::binary) throw InvalidId("the binary format has no room for a prefix");
  if (!is_prefix(prefix)) {
    throw InvalidId(fmt::format(
        "{} cannot be a prefix; use up to 63 of a-z and \"_\", with a letter at each end",
        quote(prefix)));
  }
}

std::string to_string(const IdValue& id, Format format, std::string_view prefix) {
  check_prefix(prefix, format);
  const std::size_t size = id.bytes().size();
  const auto refusal = [&](const std::string& why) {
    return InvalidId(fmt::format("the id cannot be written as {}: {}", name_of(format), why));
  };
  if (const std::size_t needed = size_needed(format); needed != 0 && needed != size)
    throw refusal(fmt::format("it has {} bits, and that format holds {}", size * 8, needed * 8));
  if (!has_version_of(id, format)) throw refusal(wrong_version(format));
  return prefix.empty() ? spell_body(id, format)
                        : std::string(prefix) + '_' + spell_body(id, format);
}

std::optional<IdValue> parse_body(std::string_view body, Format format, std::string& why) {
  std::array<std::uint8_t, 20> room{};
  Bytes bytes(room);
  why = read_body(body, format, bytes);
  if (!why.empty()) return std::nullopt;
  const IdValue id(bytes);
  if (has_version_of(id, format)) return id;
  why = wrong_version(format);
  return std::nullopt;
}

IdValue parse_id(std::string_view text, Format format, std::string_view prefix) {
  check_prefix(prefix, format);
  const std::string lead = prefix.empty() ? "" : std::string(prefix) + '_';
  std::string why;
  const auto id =
      text.starts_with(lead) ? parse_body(text.substr(lead.size()), format, why) : std::nullopt;
  if (id) return *id;
  throw InvalidId(fmt::format("{} is not a valid {}: {}", quote(text), name_of(format),
                              why.empty() ? "it does not start with " + quote(lead) : why));
}

}  // namespace snowgun
