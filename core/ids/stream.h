// A stream as configured: what it is, and what this host may take of it.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "core/base/key.h"
#include "core/ids/code.h"
#include "core/ids/layout.h"
#include "core/ids/workers.h"
#include "core/protocol/wire.h"

namespace snowgun {

inline constexpr std::size_t max_streams = 2048;
inline constexpr std::uint32_t default_max_batch = 65536;

// What every host must agree on for a stream's ids to stay apart, as field and value.
using StreamIdentity = std::map<std::string, std::string>;

enum class StreamKind : std::uint8_t { snowflake, counter, code };
inline constexpr std::array<std::string_view, 3> stream_kind_names{"snowflake", "counter", "code"};

// The values `start + k * step`, up to `max`.
struct CounterSpec {
  std::uint64_t start = 1;
  std::uint32_t step = 1;
  std::uint64_t max = INT64_MAX;
  std::uint64_t max_tenants = 0;

  [[nodiscard]] std::uint64_t positions() const noexcept { return (max - start) / step + 1; }

  bool operator==(const CounterSpec&) const = default;
};

struct StreamSpec {
  std::string name;
  std::uint32_t max_batch = default_max_batch;
  StreamKind kind = StreamKind::snowflake;

  // Snowflake streams.
  Layout layout = find_layout("snowflake").layout;
  WorkerPool pool;
  std::uint32_t workers_per_core = 1;

  // Counters, and the counters behind codes.
  CounterSpec counter;
  CodeShape code;
  Key code_key;

  [[nodiscard]] bool is_snowflake() const noexcept { return kind == StreamKind::snowflake; }

  [[nodiscard]] std::uint32_t wire_name() const noexcept { return crc32c(name); }
  [[nodiscard]] StreamIdentity identity() const;

  // The answer to `describe`.
  [[nodiscard]] Grant description() const noexcept;

  bool operator==(const StreamSpec&) const = default;
};

// Empty if they agree; otherwise every field that differs, with both of its values.
std::string compare_identities(const StreamIdentity& stored, const StreamIdentity& configured);

}  // namespace snowgun
