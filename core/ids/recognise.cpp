#include "core/ids/recognise.h"

#include <fmt/core.h>

#include "core/base/text.h"
#include "core/ids/respelling.h"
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

// One text, tried in one format after another.
class Attempts {
 public:
  explicit Attempts(std::string_view text) : text_(text) {}

  void read(std::size_t body_at, std::string_view body, Format format) {
    const std::string_view prefix = text_.substr(0, body_at == 0 ? 0 : body_at - 1);
    last_format_ = format;
    if (body_at > 0 && !is_prefix(prefix)) {
      why_ = "a prefix has up to 63 of a-z and \"_\", with a letter at each end";
      return;
    }
    const auto value = parse_body(body, format, why_);
    if (value && std::ranges::count(readings, *value, &Reading::value) == 0)
      readings.push_back({format, prefix, *value});
  }

  [[nodiscard]] std::string why_not(bool is_stated, std::size_t body_size) const {
    if (text_.find_first_of(",;\t") != std::string_view::npos &&
        text_.find_first_not_of("0123456789.,eE+") != std::string_view::npos) {
      return "it has several columns";
    }
    if (last_format_ != Format::decimal)
      return fmt::format("as {}, {}", name_of(last_format_), why_);
    if (is_stated || why_ != "it is not a whole number") return why_;
    return fmt::format("{}, and no other format has {} characters", why_, body_size);
  }

  std::vector<Reading> readings;

 private:
  std::string_view text_;
  Format last_format_ = Format::decimal;
  std::string why_;
};

std::size_t body_start(std::string_view text) { return text.rfind('_') + 1; }

Attempts attempt(std::string_view text, std::optional<Format> only) {
  Attempts attempts(text);
  if (const auto other = respell(text)) {
    const bool is_uuids_bytes =
        other->format == Format::hex && only >= Format::uuid1 && only <= Format::uuid;
    if (!only || only == other->format || is_uuids_bytes) {
      attempts.read(other->body_at, other->body, only.value_or(other->format));
      // A number with a suffix may be base62 as well. The rest can be nothing else.
      if (other->format != Format::decimal) return attempts;
    }
  }
  // Base64 has "_" among its digits, so its body may start before the last one.
  const std::size_t body_at = body_start(text);
  const std::size_t base64_at = text.size() - 22;
  if (only.value_or(Format::base64) == Format::base64 && text.size() >= 22 && base64_at < body_at &&
      (base64_at == 0 || text[base64_at - 1] == '_')) {
    attempts.read(base64_at, text.substr(base64_at), Format::base64);
  }
  const std::string_view body = text.substr(body_at);
  for (const Format format : only ? std::vector{*only} : candidates(body, body_at > 0))
    attempts.read(body_at, body, format);
  return attempts;
}

}  // namespace

std::vector<Reading> recognise(std::string_view text, std::optional<Format> only) {
  Attempts attempts = attempt(text, only);
  if (!attempts.readings.empty()) return std::move(attempts.readings);
  throw InvalidId(fmt::format("{} is not an id: {}", quote(text),
                              attempts.why_not(only.has_value(), text.size() - body_start(text))));
}

bool is_recognised(std::string_view text) { return !attempt(text, std::nullopt).readings.empty(); }

bool is_plausible(Id id, const Layout& layout, UnixTime now) noexcept {
  constexpr Nanos first_weeks = 30 * 24h;  // 2^53 is 24.9 days in the default layout
  if (!layout.holds(id)) return false;
  const UnixTime time = layout.start_of(layout.decompose(id).tick);
  return time - layout.epoch >= first_weeks && has_come(unix_ms(time), now);
}

bool has_come(std::int64_t ms, UnixTime now) noexcept { return ms <= unix_ms(now + 24h); }

}  // namespace snowgun
