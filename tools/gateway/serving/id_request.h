// What a connection asks of the gateway's pool, and what it gets.
#pragma once

#include <fmt/format.h>
#include <snowgun/session.h>

#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/ids/spelling.h"
#include "tools/client/cpp/checks/used_clusters.h"
#include "tools/client/cpp/supply/shape.h"

namespace snowgun {

struct IdRequest {
  std::string stream = "default";
  std::uint64_t tenant = 0;
  std::uint32_t count = 1;
  bool whole = false;       // one unbroken block
  bool as_integer = false;  // the reply is one number: the last id
  std::optional<Format> format;
  std::optional<std::uint64_t> after;  // every id must be above it

  // No stream's name has a slash, so "tickets/42" and "tickets/acme" are tenants' counters.
  static IdRequest for_key(std::string_view key, std::uint32_t count) {
    const std::size_t slash = key.find('/');
    return {std::string(key.substr(0, slash)),
            slash == std::string_view::npos ? 0 : tenant_number(key.substr(slash + 1)), count};
  }

  // Throws Error unless it is a whole number that fits in 64 bits.
  void set_after(std::string_view id) {
    after = to_unsigned(id);
    if (!after) throw Error("after must be a whole number: a Snowflake id in decimal");
  }

  // Why ids of those clusters could not be written as asked, if they could not.
  [[nodiscard]] std::optional<std::string> mismatch_with(const UsedClusters& used) const {
    for (const Identity& cluster : used.clusters()) {
      const Description& kind = cluster.traits.description;
      if (format && is_wide(*format) && !std::holds_alternative<Layout>(kind)) {
        return fmt::format("{} is made from a Snowflake id, and this stream has none",
                           name_of(*format));
      }
      if (as_integer && std::holds_alternative<CodeShape>(kind))
        return "a code is not an integer; use IDS stream 1";
      const auto* counter = std::get_if<CounterShape>(&kind);
      if (as_integer && whole && counter != nullptr && counter->step != 1)
        return "INCRBY needs a counter of step 1; use IDS";
    }
    return std::nullopt;
  }
};

struct IdResult {
  const Shape* shape = nullptr;
  std::vector<Run> runs;
  std::optional<ClientError> error;

  // Throws InvalidId if the format does not suit the stream.
  [[nodiscard]] std::vector<std::string> spell(std::optional<Format> format,
                                               std::string_view prefix) const {
    std::vector<std::string> ids;
    for (const Run& run : runs) {
      for (std::uint32_t i = 0; i < run.count; ++i)
        ids.push_back(shape->spell(run[i], format, prefix));
    }
    return ids;
  }
};

}  // namespace snowgun
