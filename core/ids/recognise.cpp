#include "core/ids/recognise.h"

#include <fmt/core.h>

#include "core/base/text.h"
#include "core/ids/spelling.h"

namespace snowgun {
namespace {

// The formats that a body of this shape could be in.
std::vector<Format> candidates(std::string_view body, bool prefixed) {
  using enum Format;
  if (body.starts_with("0x") || body.starts_with("0X")) {
    if (body.size() == 11) return {hex, base62};
    if (body.size() != 22 && body.size() != 27) return {hex};
  }
  if (body.find_first_of(".,+") != std::string_view::npos) return {decimal};
  switch (body.size()) {
    case 11: return {decimal, base62};
    case 16: return {decimal, hex};
    case 22: return {base64, base62};
    case 26: return prefixed ? std::vector{typeid_, ulid} : std::vector{ulid};
    case 27: return {ksuid};
    case 32: return {uuid};
    case 40: return {hex};
    default: return {body.size() > 32 && std::ranges::count(body, '-') > 0 ? uuid : decimal};
  }
}

std::optional<Reading> read_at(std::string_view text, std::size_t body_at, Format format,
                               std::string& why) {
  const std::string_view prefix = text.substr(0, body_at == 0 ? 0 : body_at - 1);
  if (body_at > 0 && !is_prefix(prefix)) {
    why = "a prefix has up to 63 of a-z and \"_\", with a letter at each end";
    return std::nullopt;
  }
  const auto value = parse_body(text.substr(body_at), format, why);
  return value ? std::optional(Reading{format, prefix, *value}) : std::nullopt;
}

}  // namespace

std::vector<Reading> recognise(std::string_view text, std::optional<Format> only) {
  const std::size_t body_at = text.rfind('_') + 1;
  const std::string_view body = text.substr(body_at);
  std::vector<Reading> readings;
  std::string why;

  // Base64 has "_" among its digits, so its body may start before the last one.
  const std::size_t base64_at = text.size() - 22;
  if (only.value_or(Format::base64) == Format::base64 && text.size() >= 22 && base64_at < body_at &&
      (base64_at == 0 || text[base64_at - 1] == '_')) {
    if (const auto reading = read_at(text, base64_at, Format::base64, why))
      readings.push_back(*reading);
  }
  const std::vector<Format> formats = only ? std::vector{*only} : candidates(body, body_at > 0);
  for (const Format format : formats) {
    const auto reading = read_at(text, body_at, format, why);
    if (reading && (readings.empty() || readings.back().value != reading->value))
      readings.push_back(*reading);
  }
  if (!readings.empty()) return readings;
  if (text.find_first_of(",;\t") != std::string_view::npos &&
      text.find_first_not_of("0123456789.,eE+") != std::string_view::npos) {
    why = "it has several columns; keep only the ids";
  } else if (!only && formats.back() == Format::decimal && why == "it is not a whole number") {
    why += fmt::format(", and no other format has {} characters", body.size());
  } else if (formats.back() != Format::decimal) {
    why = fmt::format("as {}, {}", name_of(formats.back()), why);
  }
  throw InvalidId(fmt::format("{} is not an id: {}", quote(text), why));
}

}  // namespace snowgun
