#include "tools/client/cpp/supply/shape.h"

#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/ids/mint.h"
#include "core/ids/recognise.h"
#include "core/ids/spelling.h"
#include "tools/client/cpp/process/entropy.h"

namespace snowgun {

const char* why_unordered(const Description& description) noexcept {
  const Layout* layout = std::get_if<Layout>(&description);
  if (layout != nullptr && layout->order != FieldOrder::worker_time_sequence) return nullptr;
  return "only Snowflake ids that start with their time can be ordered";
}

const Layout& Shape::layout_for(std::string_view purpose) const {
  if (const auto* layout = as<Layout>()) return *layout;
  throw InvalidId(fmt::format("{} a Snowflake id, and this stream has none", purpose));
}

void Shape::check_format(Format format) const {
  if (is_wide(format) && as<Layout>() == nullptr)
    (void)layout_for(fmt::format("{} is made from", name_of(format)));
}

IdValue Shape::widen(Id id, Format format) const {
  if (!is_wide(format)) return IdValue(id);
  check_format(format);
  return mint(format, id, *as<Layout>(), secure_random());
}

std::string Shape::spell(Id id, std::optional<Format> format, std::string_view prefix) const {
  const auto* code = as<CodeShape>();
  if (format || code == nullptr) {
    const Format chosen = format.value_or(Format::decimal);
    return to_string(widen(id, chosen), chosen, prefix);
  }
  check_prefix(prefix, Format::base62);
  return std::string(prefix) + (prefix.empty() ? "" : "_") + code->spell(id);
}

WallTime Shape::time_of(Id id) const {
  const Layout& layout = layout_for("a time is read from");
  if (!layout.holds(id))
    throw InvalidId(fmt::format("{} is not an id of this stream's layout", id));
  const WallTime time = layout.start_of(layout.decompose(id).tick);
  // Any small number, such as a ticket's, falls at the epoch.
  const bool is_early = time < layout.epoch + 1s;
  if (is_early || !has_come(unix_ms(time), std::chrono::system_clock::now())) {
    throw InvalidId(fmt::format(
        "{} is not an id of stream {}, where its time would be {}; name the stream "
        "that it came from",
        id, quote(name), is_early ? "the very start of the epoch" : "more than a day ahead"));
  }
  return time;
}

Id Shape::first_id_at(WallTime time) const {
  const Layout& layout = layout_for("a time is put in");
  if (layout.order == FieldOrder::worker_time_sequence)
    throw InvalidId("this layout sorts by worker first, so a time has no first id");
  if (time >= layout.end())
    throw InvalidId(fmt::format("this stream's layout ends at {}", format_time(layout.end())));
  return layout.compose({.tick = layout.tick_at(std::max(time, layout.epoch))});
}

}  // namespace snowgun
