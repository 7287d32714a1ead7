// The one way to a Snowflake id. Ids are cut only from an AdmittedTick, only a TickGate makes one,
// and it does so only where a halt will count that tick.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <utility>

#include "core/base/check.h"
#include "core/ids/layout.h"
#include "core/protocol/wire.h"
#include "core/sync/published.h"

namespace snowgun {

// The ids `next + i * step`, for `i` below `left`. None is stamped later than `start`.
struct TickIds {
  Id next = 0;
  std::uint64_t left = 0;
  UnixTime start;
  std::uint32_t step = 1;
};

// It can only shrink, and cannot be copied.
class AdmittedTick {
 public:
  AdmittedTick() = default;  // with no ids
  AdmittedTick(AdmittedTick&& other) noexcept : ids_(std::exchange(other.ids_, {})) {}
  AdmittedTick& operator=(AdmittedTick&& other) noexcept {
    ids_ = std::exchange(other.ids_, {});
    return *this;
  }

  [[nodiscard]] const TickIds& ids() const noexcept { return ids_; }

  Grant cut(std::uint32_t count) noexcept {
    SNOWGUN_CHECK(count <= ids_.left);
    const Grant grant{Status::ok, count, ids_.next, ids_.step};
    ids_.next += std::uint64_t{count} * ids_.step;
    ids_.left -= count;
    return grant;
  }
  void drop_rest() noexcept { ids_.left = 0; }

 private:
  friend class TickGate;
  explicit AdmittedTick(const TickIds& ids) noexcept : ids_(ids) {}

  TickIds ids_;
};

// One for each core, shared by its streams. A term is the time between two halts.
class TickGate {
 public:
  // Before the core runs. The last tick is kept there, where it can outlast the process.
  void keep_last_tick_in(std::atomic<UnixTime>& memory) noexcept { last_admitted_ = &memory; }

  // For control. Ends the term, and returns a time that no tick admitted in it exceeds. It does not
  // wait for the core.
  UnixTime halt() noexcept;
  [[nodiscard]] std::uint32_t term() const noexcept { return term_.load(); }

  // For the core. Nothing if the permit's term has ended.
  std::optional<AdmittedTick> admit(const TickIds& ids, std::uint32_t permit_term) noexcept;

 private:
  std::atomic<std::uint32_t> term_{0};
  std::atomic<UnixTime>* last_admitted_ = &own_memory_;

  // Written by the core.
  alignas(cache_line) std::atomic<UnixTime> own_memory_{};
  std::uint32_t last_admitted_term_ = 0;
};

}  // namespace snowgun
