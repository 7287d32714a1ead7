// Requests and what came of them: on one lane, from one client, or added up.
#pragma once

#include <array>
#include <cstdint>
#include <numeric>

#include "core/protocol/wire.h"

namespace snowgun {

struct Traffic {
  std::uint64_t ids = 0;
  std::array<std::uint64_t, status_names.size()> replies{};
  std::uint64_t limited = 0;  // of the `busy` replies, those that were for passing a limit

  // Over the last few seconds.
  double requests_per_s = 0;
  double refused_per_s = 0;
  double ids_per_s = 0;

  [[nodiscard]] std::uint64_t count_of(Status status) const noexcept {
    return replies[static_cast<std::size_t>(status)];
  }
  [[nodiscard]] std::uint64_t requests() const noexcept {
    return std::accumulate(replies.begin(), replies.end(), std::uint64_t{0});
  }
  [[nodiscard]] std::uint64_t refused() const noexcept { return requests() - count_of(Status::ok); }

  Traffic& operator+=(const Traffic& other) noexcept {
    ids += other.ids;
    for (std::size_t i = 0; i < replies.size(); ++i) replies[i] += other.replies[i];
    limited += other.limited;
    requests_per_s += other.requests_per_s;
    refused_per_s += other.refused_per_s;
    ids_per_s += other.ids_per_s;
    return *this;
  }
};

}  // namespace snowgun
