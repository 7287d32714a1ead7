#include "tools/cli/ids/id_fields.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/base/bytes.h"
#include "core/base/text.h"
#include "core/ids/mint.h"
#include "core/ids/spelling.h"

namespace snowgun {
namespace {

std::int64_t big_endian(ConstBytes bytes) {
  std::uint64_t value = 0;
  for (const std::uint8_t byte : bytes) value = value << 8 | byte;
  return static_cast<std::int64_t>(value);
}

std::string hex_of(ConstBytes bytes) { return fmt::format("{:02x}", fmt::join(bytes, "")); }

void set_time(Fields& fields, std::int64_t ms) {
  fields["time"] = format_unix_ms(ms);
  fields["unix_ms"] = ms;
}

// Two fleets divide the worker into halves of five bits.
void add_worker_halves(Fields& fields, std::uint32_t worker, std::string_view layout) {
  if (layout != "twitter" && layout != "discord") return;
  fields[layout == "twitter" ? "datacenter" : "internal_worker"] = worker >> 5;
  fields[layout == "twitter" ? "machine" : "process"] = worker & 31;
}

void add_snowflake(Fields& fields, Id id, const NamedLayout& named) {
  const Layout& layout = named.layout;
  if (!layout.holds(id)) {
    throw InvalidId(fmt::format("{} does not fit the layout ({}); name another with --layout", id,
                                layout.shape()));
  }
  const IdFields parts = layout.decompose(id);
  const UnixTime time = layout.start_of(parts.tick);
  fields.update({{"kind", "snowflake"}, {"time", format_time(time)}, {"unix_ms", unix_ms(time)}});
  if (layout.worker_bits > 0) fields["worker"] = parts.worker;
  fields["sequence"] = parts.sequence;
  add_worker_halves(fields, parts.worker, named.name);
}

void add_number(Fields& fields, Id id, UnixTime now) {
  const NamedLayout& usual = named_layouts().front();
  if (!usual.layout.holds(id) || is_plausible(id, usual.layout, now))
    return add_snowflake(fields, id, usual);
  fields["kind"] = "number";
  fields["no_time"] =
      "it has no plausible time in the default layout; unless it is a counter's value, name its "
      "layout with --layout";
}

// Bare bytes may be a hash, or a UUID in another byte order. A ULID may be a respelt UUID.
void doubt_time(Fields& fields, std::string_view text, const Reading& reading, UnixTime now) {
  constexpr std::int64_t before_any_uuid = 473'385'600'000;  // 1985
  const bool is_bare = reading.format == Format::hex || reading.format == Format::base62 ||
                       reading.format == Format::base64 ||
                       (reading.format == Format::uuid && text.find('-') == std::string_view::npos);
  const bool is_respelt = reading.format == Format::ulid && uuid_version_of(reading.value) != 0;
  if (fields["unix_ms"].is_null() || (!is_bare && !is_respelt)) return;
  const std::int64_t ms = fields["unix_ms"];
  if (has_come(ms, now) && (is_respelt || ms >= before_any_uuid)) return;
  fields.update({{"time", nullptr}, {"unix_ms", nullptr}});
  fields.erase("gregorian_100ns");
  fields["no_time"] = is_respelt
                          ? "it has no plausible time, so it may be a UUID that is spelt as a ULID"
                          : "it has no plausible time, so it may be a hash, or need --byte-order";
}

void add_uuid(Fields& fields, const IdValue& id) {
  const ConstBytes bytes = id.bytes();
  const int version = uuid_version_of(id);
  if (version != 0) fields["version"] = version;
  if (version == 7) {
    set_time(fields, big_endian(bytes.first(6)));
    fields["random"] = hex_of(bytes.subspan(6)).substr(1);
  }
  if (version != 1 && version != 6) return;
  const std::int64_t first = big_endian(bytes.first(4));
  const std::int64_t middle = big_endian(bytes.subspan(4, 2));
  const std::int64_t last = big_endian(bytes.subspan(6, 2)) & 0xFFF;
  const std::int64_t stamp =
      version == 1 ? last << 48 | middle << 32 | first : first << 28 | middle << 12 | last;
  set_time(fields, stamp / 10'000 - gregorian_offset / 10'000);
  fields.update({{"gregorian_100ns", std::to_string(stamp)},
                 {"clock_sequence", big_endian(bytes.subspan(8, 2)) & 0x3FFF},
                 {"node", hex_of(bytes.subspan(10))}});
}

}  // namespace

Fields fields_of(std::string_view text, const Reading& reading,
                 const std::optional<NamedLayout>& layout, UnixTime now) {
  const ConstBytes bytes = reading.value.bytes();
  Fields fields{
      {"id", text}, {"kind", name_of(reading.format)}, {"time", nullptr}, {"unix_ms", nullptr}};
  if (bytes.size() == 8) {
    if (layout) {
      add_snowflake(fields, reading.value.number(), *layout);
    } else {
      add_number(fields, reading.value.number(), now);
    }
    if (reading.format != Format::decimal) {
      fields["decimal"] = std::to_string(reading.value.number());
    } else if (!to_unsigned(text.substr(text.rfind('_') + 1))) {
      // A sign or a suffix is no part of the id.
      fields["id"] = to_string(reading.value, Format::decimal, reading.prefix);
    }
  } else if (bytes.size() == 20) {
    fields["kind"] = "ksuid";
    set_time(fields, (big_endian(bytes.first(4)) + ksuid_epoch_s) * 1000);
    fields["payload"] = hex_of(bytes.subspan(4));
  } else if (reading.format == Format::ulid) {
    set_time(fields, big_endian(bytes.first(6)));
    fields["random"] = hex_of(bytes.subspan(6));
  } else {
    const int version = uuid_version_of(reading.value);
    if (reading.format != Format::typeid_)
      fields["kind"] = version == 0 ? "uuid" : fmt::format("uuid{}", version);
    add_uuid(fields, reading.value);
  }
  if (bytes.size() > 8) doubt_time(fields, text, reading, now);
  if (!reading.prefix.empty()) fields["prefix"] = reading.prefix;
  if (bytes.size() == 16) fields["uuid"] = to_string(reading.value, Format::uuid);
  return fields;
}

}  // namespace snowgun
