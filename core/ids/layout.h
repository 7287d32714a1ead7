// How a Snowflake id divides its 64 bits among time, worker and sequence.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "core/base/times.h"

namespace snowgun {

using Id = std::uint64_t;

// A count of a layout's time units since its epoch.
using Tick = std::int64_t;

// High bits to low. The numbers are the protocol's kinds.
enum class FieldOrder : std::uint8_t {
  time_worker_sequence = 1,
  time_sequence_worker = 2,
  worker_time_sequence = 3,
};

struct IdFields {
  Tick tick = 0;
  std::uint32_t worker = 0;
  std::uint32_t sequence = 0;
  bool operator==(const IdFields&) const = default;
};

struct Layout {
  FieldOrder order = FieldOrder::time_worker_sequence;
  std::uint8_t time_bits = 0;
  std::uint8_t worker_bits = 0;
  std::uint8_t sequence_bits = 0;
  Nanos tick = 1ms;
  UnixTime epoch;

  // Throws ConfigError unless ids can be issued in this layout. The rest assumes that they can, or
  // that it is one of find_layout's with a valid epoch.
  void validate() const;
  void validate_epoch() const;

  [[nodiscard]] Id compose(const IdFields& fields) const noexcept;
  [[nodiscard]] IdFields decompose(Id id) const noexcept;

  // Whether `id` has no bit outside the layout, and a time that we can represent.
  [[nodiscard]] bool holds(Id id) const noexcept;

  // Negative before the epoch.
  [[nodiscard]] Tick tick_at(UnixTime time) const noexcept;
  [[nodiscard]] UnixTime start_of(Tick index) const noexcept { return epoch + index * tick; }

  // The last tick, and the number of workers, that leave the sign bit clear.
  [[nodiscard]] Tick last_tick() const noexcept;
  [[nodiscard]] std::uint32_t worker_count() const noexcept;
  [[nodiscard]] UnixTime end() const noexcept { return start_of(last_tick() + 1); }

  [[nodiscard]] int width() const noexcept { return time_bits + worker_bits + sequence_bits; }
  [[nodiscard]] double ids_per_second(std::uint32_t workers) const noexcept;

  // "41 time, 10 worker, 12 sequence; tick 1ms"
  [[nodiscard]] std::string shape() const;

  bool operator==(const Layout&) const = default;
};

struct NamedLayout {
  std::string_view name;
  Layout layout;
  // It belongs to someone else's fleet: its epoch is fixed, and a stream must state its workers.
  bool foreign;
};

// Those that a stream can use as they stand.
std::span<const NamedLayout> named_layouts() noexcept;

// In any letter case. Throws ConfigError, listing the names. It also knows two that are chiefly for
// reading ids: "mastodon" has no workers, and "baidu" has run out unless it gets another epoch.
const NamedLayout& find_layout(std::string_view name);

// Reads "time,worker,sequence", with commas, spaces, hyphens or underscores between the words.
FieldOrder parse_field_order(std::string_view text);

}  // namespace snowgun
