#include "core/ids/layout.h"

#include <algorithm>
#include <array>
#include <vector>

#include "core/base/errors.h"
#include "core/base/text.h"

namespace snowgun {
namespace {

using enum FieldOrder;

constexpr int max_field_bits = 24;  // keeps a step below 2^32, and a tick's capacity below 2^64

constexpr UnixTime at_ms(std::int64_t ms) { return UnixTime(std::chrono::milliseconds(ms)); }
constexpr UnixTime own_epoch = at_ms(1735689600000);  // 2025-01-01

constexpr std::array<NamedLayout, 7> layouts{{
    {"snowflake", {time_worker_sequence, 41, 10, 12, 1ms, own_epoch}, false},
    {"twitter", {time_worker_sequence, 41, 10, 12, 1ms, at_ms(1288834974657)}, true},
    {"discord", {time_worker_sequence, 42, 10, 12, 1ms, at_ms(1420070400000)}, true},
    {"instagram", {time_worker_sequence, 41, 13, 10, 1ms, at_ms(1314220021721)}, true},
    {"sonyflake", {time_sequence_worker, 39, 16, 8, 10ms, at_ms(1409529600000)}, true},
    {"compact", {worker_time_sequence, 56, 4, 4, 100ns, own_epoch}, false},
    {"js53", {time_worker_sequence, 40, 5, 8, 1ms, own_epoch}, false},
}};

// Baidu's epoch is 2016-05-20 at UTC+8.
constexpr std::array<NamedLayout, 2> layouts_for_reading{{
    {"mastodon", {time_worker_sequence, 48, 0, 16, 1ms, at_ms(0)}, true},
    {"baidu", {time_worker_sequence, 28, 22, 13, 1s, at_ms(1463673600000)}, true},
}};

struct Shifts {
  int time;
  int worker;
  int sequence;
};

Shifts shifts_of(const Layout& layout) noexcept {
  const int below_time = layout.worker_bits + layout.sequence_bits;
  if (layout.order == time_worker_sequence) return {below_time, layout.sequence_bits, 0};
  if (layout.order == time_sequence_worker) return {below_time, 0, layout.worker_bits};
  return {layout.sequence_bits, layout.time_bits + layout.sequence_bits, 0};
}

constexpr std::uint64_t low_bits(int count) noexcept { return (std::uint64_t{1} << count) - 1; }

Tick last_representable_tick(const Layout& layout) noexcept {
  return layout.tick_at(end_of_time) - 1;
}

}  // namespace

void Layout::validate() const {
  if (time_bits < 16 || time_bits > 62) {
    throw ConfigError("time takes 16 to 62 bits, not {}", time_bits);
  }
  if (worker_bits < 1 || worker_bits > max_field_bits || sequence_bits < 1 ||
      sequence_bits > max_field_bits) {
    throw ConfigError("worker and sequence take 1 to {} bits each, not {} and {}", max_field_bits,
                      worker_bits, sequence_bits);
  }
  if (width() > 64) throw ConfigError("the fields add up to {} bits; shorten them to 64", width());
  if (tick < 10ns || tick > 1s) {
    throw ConfigError("a tick lasts 10ns to 1s, not {}", format_duration(tick));
  }
  validate_epoch();
}

void Layout::validate_epoch() const {
  if (epoch < UnixTime{} || epoch >= end_of_time - 1s || epoch != at_ms(unix_ms(epoch))) {
    throw ConfigError("the epoch must be a whole millisecond in the years 1970 to 2260");
  }
}

Id Layout::compose(const IdFields& fields) const noexcept {
  const Shifts shift = shifts_of(*this);
  return static_cast<Id>(fields.tick) << shift.time | Id{fields.worker} << shift.worker |
         Id{fields.sequence} << shift.sequence;
}

IdFields Layout::decompose(Id id) const noexcept {
  const Shifts shift = shifts_of(*this);
  return {static_cast<Tick>(id >> shift.time & low_bits(time_bits)),
          static_cast<std::uint32_t>(id >> shift.worker & low_bits(worker_bits)),
          static_cast<std::uint32_t>(id >> shift.sequence & low_bits(sequence_bits))};
}

bool Layout::holds(Id id) const noexcept {
  return (width() == 64 || id >> width() == 0) &&
         decompose(id).tick <= last_representable_tick(*this);
}

Tick Layout::tick_at(UnixTime time) const noexcept {
  return time >= epoch ? (time - epoch) / tick : -1 - (epoch - time - 1ns) / tick;
}

Tick Layout::last_tick() const noexcept {
  const bool time_holds_sign = width() == 64 && order != worker_time_sequence;
  return std::min(static_cast<Tick>(low_bits(time_bits - (time_holds_sign ? 1 : 0))),
                  last_representable_tick(*this));
}

std::uint32_t Layout::worker_count() const noexcept {
  const bool is_compact = time_bits == 56 && worker_bits == 4;  // unsigned by design
  const bool worker_holds_sign = width() == 64 && order == worker_time_sequence && !is_compact;
  return 1U << (worker_bits - (worker_holds_sign ? 1 : 0));
}

double Layout::ids_per_second(std::uint32_t workers) const noexcept {
  return static_cast<double>(std::uint64_t{workers} << sequence_bits) / to_seconds(tick);
}

std::string Layout::shape() const {
  const char* pattern = order == time_worker_sequence   ? "{0} time, {1} worker, {2} sequence"
                        : order == time_sequence_worker ? "{0} time, {2} sequence, {1} worker"
                                                        : "{1} worker, {0} time, {2} sequence";
  return fmt::format(fmt::runtime(pattern), time_bits, worker_bits, sequence_bits) + "; tick " +
         format_duration(tick);
}

std::span<const NamedLayout> named_layouts() noexcept { return layouts; }

const NamedLayout& find_layout(std::string_view name) {
  std::vector<std::string> names;
  for (const std::span<const NamedLayout> table : {named_layouts(), {layouts_for_reading}}) {
    for (const NamedLayout& each : table) {
      if (each.name == lower(trim(name))) return each;
      names.emplace_back(each.name);
    }
  }
  throw ConfigError("there is no layout {}; use one of {}", quote(name), join(names));
}

FieldOrder parse_field_order(std::string_view text) {
  std::string words;
  for (const std::string_view word : split(text, ",-_ ")) words += lower(word) + ' ';
  if (words == "time worker sequence ") return time_worker_sequence;
  if (words == "time sequence worker ") return time_sequence_worker;
  if (words == "worker time sequence ") return worker_time_sequence;
  throw ConfigError(
      "{} is not an order of fields; use \"time,worker,sequence\", "
      "\"time,sequence,worker\" or \"worker,time,sequence\"",
      quote(text));
}

}  // namespace snowgun
