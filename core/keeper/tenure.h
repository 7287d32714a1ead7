// The states of a host's tenure, and the events that move it between them. It plans no request.
// It gains ranges and cover only in Serving, but the cores go on with what they have in the three
// states that lead back there.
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
  bool gives_back = false;  // unused counter values
  std::optional<BootTime>
      released_at;  // when it had read the store, and gave up its right to resume
};
struct Stopped {};

class TenureMachine {
 public:
  TenureMachine(const StateTracker& host, KeeperStats& stats);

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
  void on_clock_set_back();
  // In the next two, the host has given up its ranges, and their ceilings may come down to that.
  void on_refusal(std::string reason, UnixTime ceiling);
  void on_release(UnixTime ceiling, BootTime now);
  // The host has another store now. Only for one that holds no lease.
  void on_move();
  void stop(bool gives_back);
  void stop_at_once() { state_ = Stopped{}; }

 private:
  using State =
      std::variant<Unleased, Opening, Serving, Closing, RolledBack, Refusing, Stopping, Stopped>;

  State follow(const Lease& lease, const Ledger& ledger, BootTime now);
  EndedTenure lose(const Lease& lease, BootTime now);
  // The tenure that is still to be closed, if any.
  [[nodiscard]] std::optional<EndedTenure> left_open(UnixTime ceiling = UnixTime::max()) const;
  // Closing is passed over if the reading shows nothing left to close.
  static State close(const std::optional<EndedTenure>& tenure, const Ledger& ledger);

  const StateTracker& host_;
  KeeperStats& stats_;
  State state_;
};

}  // namespace snowgun
