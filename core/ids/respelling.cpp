#include "core/ids/respelling.h"

#include "core/base/text.h"

namespace snowgun {
namespace {

std::optional<Respelling> respell_number(std::string_view text) {
  constexpr std::array<std::string_view, 7> suffixes{"l", "n", "ll", "ul", "ull", "i64", "u64"};
  const std::size_t body_at = text.rfind('_') + 1;
  text.remove_prefix(body_at);
  const bool negative = text.starts_with('-');
  text.remove_prefix(negative ? 1 : 0);
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  const std::string_view suffix = text.substr(digits.size());
  if (suffix.empty() ? !negative
                     : suffix.size() > 3 || std::ranges::count(suffixes, lower(suffix)) == 0)
    return std::nullopt;
  // No language writes a decimal number with zeroes in front, and base62 often has them.
  const auto number = to_unsigned(digits);
  if (!number || (digits.starts_with('0') && (negative || digits.size() > 1))) return std::nullopt;
  if (negative && *number > std::uint64_t{1} << 63) return std::nullopt;
  return Respelling{Format::decimal, body_at, std::to_string(negative ? 0 - *number : *number)};
}

std::optional<Respelling> respell_bytes(std::string_view text) {
  // PostgreSQL's COPY doubles the backslash.
  for (const std::string_view mark : {"\\x", "\\\\x", "x'", "X'", "0x"}) {
    if (!text.starts_with(mark) || (mark == "0x" && text.size() != 34)) continue;
    text.remove_prefix(mark.size());
    if (mark.ends_with('\'') && text.ends_with('\'')) text.remove_suffix(1);
    return Respelling{Format::hex, 0, std::string(text)};
  }
  return std::nullopt;
}

std::optional<Respelling> respell_base64(std::string_view text) {
  const bool padded = text.ends_with("==");
  text.remove_suffix(padded ? 2 : 0);
  const std::size_t body_at = text.size() - 22;
  if (text.size() < 22 || (body_at > 0 && text[body_at - 1] != '_')) return std::nullopt;
  if (!padded && text.find_first_of("+/", body_at) == std::string_view::npos) return std::nullopt;
  // A number such as 2.0971520000015155e+17.
  if (text.find('.') != std::string_view::npos) return std::nullopt;
  std::string body(text.substr(body_at));
  std::ranges::replace(body, '+', '-');
  std::ranges::replace(body, '/', '_');
  return Respelling{Format::base64, body_at, std::move(body)};
}

}  // namespace

std::optional<Respelling> respell(std::string_view text) {
  if (auto bytes = respell_bytes(text)) return bytes;
  if (auto base64 = respell_base64(text)) return base64;
  return respell_number(text);
}

}  // namespace snowgun
