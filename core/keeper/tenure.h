// The states of a host's tenure, and the events that move it between them. It plans no request.
// Invariant: cores hold ranges only in Serving, and every way out of Serving halts them first.
//
//                 lease granted             our tenure is read back
//     Unleased -----------------> Opening ---------------------------> Serving
//       ^  ^                         |                                    |
//       |  |                         | lease lost, or the clock set back  | the same, or a recovery
//       |  |   tenure closed         v                                    |
//       |  +--------------------- Closing <-------------------------------+
//       |                            ^
//       | put right                  | put right, with a tenure left to close
//       +--- RolledBack, Refusing ---+
//                ^          ^
//                |          +-- from any state above, when the store is not this host's
//                +-- from any state above, when the store has lost writes
//
//     stop(), from any state above:  Stopping --(tenure closed, or it cannot be)--> Stopped
//
// It starts in Closing if the last process left a tenure.
#pragma once

#include <optional>
#include <string>
#include <variant>

#include "core/host/range_holder.h"
#include "core/host/state_tracker.h"
#include "core/keeper/lease.h"
#include "core/keeper/report.h"
#include "core/store/tenures.h"

namespace snowgun {

struct Unleased {};
struct Opening {
  Lease lease;
};
struct Serving {
  Lease lease;
};
struct Closing {
  EndedTenure tenure;
};
struct RolledBack {
  std::string noticed_by;
  std::optional<EndedTenure> unclosed;
};
struct Refusing {
  std::string reason;
  std::optional<EndedTenure> unclosed;
};
struct Stopping {
  EndedTenure tenure;
  BootTime gives_back_until;  // unused counter values
};
struct Stopped {};

class TenureMachine {
 public:
  TenureMachine(RangeHolder& ranges, StateTracker& host, KeeperStats& stats);

  template <class... States>
  [[nodiscard]] bool is() const noexcept {
    return (std::holds_alternative<States>(state_) || ...);
  }
  // Null in any other state.
  template <class State>
  [[nodiscard]] const State* as() const noexcept {
    return std::get_if<State>(&state_);
  }
  // Null unless it is Opening or Serving.
  Lease* lease() noexcept;

  void on_lease_granted(Lease lease);
  void on_lease_lost(BootTime now);
  // For a reading of a store that this host is a member of.
  void on_reading(const Ledger& ledger, BootTime now);
  void on_rollback(std::string noticed_by);
  void on_refusal(std::string reason);
  // The tenure ends, and keeps its stored ceiling: accepting a clock lowers none.
  void on_clock_set_back();
  // The host has another store now. Only for one that holds no lease.
  void on_move();
  void stop(BootTime gives_back_until);

 private:
  using State =
      std::variant<Unleased, Opening, Serving, Closing, RolledBack, Refusing, Stopping, Stopped>;

  State follow(const Lease& lease, const Ledger& ledger, BootTime now);
  EndedTenure lose(const Lease& lease, BootTime now);
  EndedTenure halt(const Lease& lease);
  // Halts the cores if there is a lease. Returns the tenure that is still to be closed, if any.
  std::optional<EndedTenure> leave();
  // Closing is passed over if the reading shows nothing left to close.
  static State close(const std::optional<EndedTenure>& tenure, const Ledger& ledger);

  RangeHolder& ranges_;
  StateTracker& host_;
  KeeperStats& stats_;
  State state_;
};

}  // namespace snowgun
