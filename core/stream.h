// A stream as configured: what it is, and what this host may take of it.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "core/layout.h"
#include "core/wire.h"
#include "core/workers.h"

namespace snowgun {

inline constexpr std::size_t max_streams = 2048;
inline constexpr std::uint32_t default_max_batch = 65536;

// What every host must agree on for a stream's ids to stay apart, as field and value.
using StreamIdentity = std::map<std::string, std::string>;

struct StreamSpec {
  std::string name;
  std::uint32_t max_batch = default_max_batch;
  Layout layout;
  WorkerPool pool;
  std::uint32_t workers_per_core = 1;

  [[nodiscard]] std::uint32_t wire_name() const noexcept { return crc32c(name); }
  [[nodiscard]] StreamIdentity identity() const;

  // The answer to `describe`.
  [[nodiscard]] Grant description() const noexcept;
};

// Empty if they agree; otherwise every field that differs, with both of its values.
std::string compare_identities(const StreamIdentity& stored, const StreamIdentity& configured);

}  // namespace snowgun
