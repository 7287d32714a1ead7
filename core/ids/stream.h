// A stream as configured: what it is, and what this host may take of it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/base/crc32c.h"
#include "core/base/key.h"
#include "core/base/match.h"
#include "core/ids/code.h"
#include "core/ids/layout.h"
#include "core/ids/workers.h"

namespace snowgun {

inline constexpr std::size_t max_streams = 2048;
inline constexpr std::size_t max_aliases = 16;  // of one stream
inline constexpr std::size_t max_stream_names = 2 * max_streams;
inline constexpr std::uint32_t default_max_batch = 65536;

// What every host must agree on for a stream's ids to stay apart, as field and value.
using StreamIdentity = std::map<std::string, std::string>;

// Ids made of a time, a worker and a sequence number.
struct SnowflakeSpec {
  static constexpr std::string_view kind = "snowflake";

  Layout layout = find_layout("snowflake").layout;
  WorkerPool pool;
  std::uint32_t workers_per_core = 1;
  std::string doubt;  // about its epoch; only a store that has the stream already may serve it

  [[nodiscard]] const SnowflakeSpec& source() const noexcept { return *this; }
  [[nodiscard]] StreamIdentity identity() const;
  bool operator==(const SnowflakeSpec&) const = default;
};

// The values `start + k * step`, up to `max`.
struct CounterSpec {
  static constexpr std::string_view kind = "counter";

  std::uint64_t start = 1;
  std::uint32_t step = 1;
  std::uint64_t max = INT64_MAX;
  std::uint64_t max_tenants = 0;
  bool paced = true;  // hosts reserve it no faster than would last for weeks

  [[nodiscard]] std::uint64_t positions() const noexcept { return (max - start) / step + 1; }

  [[nodiscard]] std::uint64_t value_at(std::uint64_t position) const noexcept {
    return start + position * step;
  }
  // The first position whose value is above `value`; positions(), if there is none.
  [[nodiscard]] std::uint64_t position_after(std::uint64_t value) const noexcept {
    return value < start ? 0 : (std::min(value, max) - start) / step + 1;
  }

  // Whether its `max` is below the default, so that it may really be reached.
  [[nodiscard]] bool is_bounded() const noexcept { return max < INT64_MAX; }
  // Positions must also be right for a `max` that is raised later.
  [[nodiscard]] CounterSpec endless() const noexcept { return {start, step, UINT64_MAX - 1}; }

  [[nodiscard]] const CounterSpec& source() const noexcept { return *this; }
  [[nodiscard]] StreamIdentity identity() const;
  bool operator==(const CounterSpec&) const = default;
};

// A counter's values, passed through a keyed permutation.
struct CodeSpec {
  static constexpr std::string_view kind = "code";

  CounterSpec counter;
  CodeShape shape;
  Key key;

  [[nodiscard]] const CounterSpec& source() const noexcept { return counter; }
  [[nodiscard]] StreamIdentity identity() const;
  bool operator==(const CodeSpec&) const = default;
};

// Each kind has a source of unique numbers: ranges of workers, or a counter. The keeper and the
// monitor know only the source, so a new kind that draws on one of these leaves them alone.
using StreamKind = std::variant<SnowflakeSpec, CounterSpec, CodeSpec>;

struct StreamSpec {
  std::string name;
  std::uint32_t max_batch = default_max_batch;
  StreamKind kind;
  std::vector<std::string> aliases;

  // Its name, and then its aliases.
  [[nodiscard]] std::vector<std::string> names() const;
  [[nodiscard]] std::uint32_t wire_name() const noexcept { return crc32c(name); }
  [[nodiscard]] StreamIdentity identity() const;

  // Calls the handler that takes its source: a SnowflakeSpec or a CounterSpec.
  template <class... Handlers>
  decltype(auto) match_source(Handlers... handlers) const {
    const Overloaded handle{std::move(handlers)...};
    return match(kind, [&](const auto& each) -> decltype(auto) { return handle(each.source()); });
  }

  // Its source, for code that only streams of that source reach.
  [[nodiscard]] const SnowflakeSpec& snowflake() const noexcept;
  [[nodiscard]] const CounterSpec& counter() const noexcept;

  bool operator==(const StreamSpec&) const = default;
};

// Empty if they agree; otherwise every field that differs, with both of its values.
std::string compare_identities(const StreamIdentity& stored, const StreamIdentity& configured);

}  // namespace snowgun
