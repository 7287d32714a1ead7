// One lease, from its grant until it is given up, and the pace of its renewals. A renewal has two
// steps: the store confirms the lease, and the host then writes the ceiling that this allows.
#pragma once

#include <cstdint>
#include <string>

#include "core/clock/discipline.h"
#include "core/kv/store_protocol.h"
#include "core/records/host_state.h"
#include "core/store/standing.h"

namespace snowgun {

inline constexpr int renewals_per_lease = 6;  // with a shared store
inline constexpr Nanos longest_lease = 1h;

// How far ahead a lease lets a ceiling go. The margin is a tenth, since the steered clock may run
// that much slower than the store's.
constexpr Nanos reach_of(Nanos lease) noexcept { return lease - lease / 10; }

// A shared store can lose a renewal to the network or an election, and needs spare ones. The host's
// own disk loses none, and each costs it syncs.
inline Nanos time_between_renewals(Nanos lease, const StoreChoice& store) noexcept {
  return lease / (store.name == file_store_name ? renewals_per_lease / 2 : renewals_per_lease);
}

struct Lease {
  // However slow the store is, a confirmation leads to a write, and a write to a call for another
  // duty, before the next confirmation is asked for. The phases follow each other in this order.
  enum class Phase : std::uint8_t {
    just_confirmed,
    unwritten,  // the write has been tried, and is still owed
    just_written,
    resting,
  };

  LeaseId id;
  std::string token;  // names its tenure
  Nanos length;
  Nanos interval;  // between renewals
  Phase phase = Phase::just_confirmed;
  BootTime confirmed_at;
  UnixTime deadline;  // how high it lets a ceiling go, without cover

  // Counted from the send: the store may have restarted the lease long before its reply arrived.
  void confirm(const Moment& sent) noexcept {
    phase = Phase::just_confirmed;
    confirmed_at = sent.boot;
    deadline = sent.trusted ? sent.now + reach_of(length) : UnixTime{};
  }

  [[nodiscard]] BootTime confirmation_due_at() const noexcept { return confirmed_at + interval; }
  // One is also due when the clock has been set forward, or is trusted again.
  [[nodiscard]] bool needs_confirming(const Moment& moment) const noexcept {
    return phase != Phase::just_confirmed &&
           (moment.boot >= confirmation_due_at() ||
            (moment.trusted && deadline < moment.now + length / 2));
  }
  // True once after each write: the next call is then another duty's.
  bool gives_way() noexcept {
    if (phase != Phase::just_written) return false;
    phase = Phase::resting;
    return true;
  }
  [[nodiscard]] bool needs_writing() const noexcept {
    return phase == Phase::just_confirmed || phase == Phase::unwritten;
  }
};

}  // namespace snowgun
