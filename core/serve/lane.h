// One stream on one core: the state that the core issues from, its statistics, and its permit.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <variant>

#include "core/ids/stream.h"
#include "core/serve/counter_lane.h"
#include "core/serve/issuer.h"
#include "core/serve/permit.h"
#include "core/sync/published.h"

namespace snowgun {

struct alignas(cache_line) Lane {
  // A CounterLane is large, and lies apart.
  using Source = std::variant<Issuer, std::unique_ptr<CounterLane>>;

  Lane(const StreamSpec& spec, TickGate& gate, RefillLine line, Nanos max_offset,
       std::uint64_t seed, Vectors vectors);

  [[nodiscard]] bool has_counter() const noexcept {
    return std::holds_alternative<std::unique_ptr<CounterLane>>(source);
  }
  [[nodiscard]] CounterLane& counter() const noexcept {
    SNOWGUN_CHECK(has_counter());
    return **std::get_if<std::unique_ptr<CounterLane>>(&source);
  }

  // The rest is for the core.
  void set_permit(const Permit& latest) noexcept;

  // The ways past the source's take(), for `requests` plain takes at once.
  [[gnu::always_inline]] [[nodiscard]] bool can_cut(std::uint64_t count, std::size_t requests,
                                                    UnixTime now) const noexcept {
    const Issuer* issuer = std::get_if<Issuer>(&source);
    const std::uint64_t total = count * requests;
    return total <= UINT32_MAX &&
           (issuer != nullptr ? issuer->can_cut(count, now, requests) : counter().can_cut(total));
  }
  [[gnu::always_inline]] Grant cut(std::uint32_t count, std::size_t requests) noexcept {
    Issuer* issuer = std::get_if<Issuer>(&source);
    const Grant grant = issuer != nullptr ? issuer->cut(count) : counter().cut(count);
    ids.add(grant.count);
    replies[0].add(requests);
    return grant;
  }
  // A code for each, as far as those that are ready go. Other kinds of stream have none.
  std::span<const std::uint64_t> cut_codes(std::size_t requests) noexcept {
    if (!has_counter()) return {};
    const std::span<const std::uint64_t> codes = counter().cut_codes(requests);
    ids.add(codes.size());
    replies[0].add(codes.size());
    return codes;
  }
  static_assert(std::variant_size_v<Source> == 2, "a new source needs its own cut");

  // Written by the core. What an ordinary request touches comes first.
  std::uint32_t max_batch;
  const std::uint16_t number;      // lanes are numbered as they are added, alike on every core
  std::uint64_t seen_version = 0;  // the link's version when the permit was last read
  Source source;
  Tally ids;
  std::array<Tally, status_names.size()> replies;
  const Grant description;
  Identification identification;

  // Written by control.
  alignas(cache_line) Published<Permit> permit;
};

}  // namespace snowgun
