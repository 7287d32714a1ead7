// Knows until when held ids may be handed out without a check for an `advance`, and plans it.
//
// Invariant: no id is trusted for longer than max_age after the request that last confirmed it was
// sent. The reply may have been on its way, or unread, for any time.
//
// A check asks the server that last confirmed the ids. If that brings no confirmation, it asks
// every server, twice. If there is still none, the ids are dropped when some other cluster has
// answered. When none has, they are kept for a later confirmation.
#pragma once

#include <snowgun/session.h>

#include <algorithm>
#include <array>
#include <optional>

#include "core/base/times.h"
#include "core/protocol/identify.h"
#include "tools/client/cpp/checks/renumbering.h"

namespace snowgun {

// Where ids came from.
struct Origin {
  ClusterId cluster = ClusterId::none;
  std::uint32_t revision = 0;  // changes with each advance or recovery

  bool operator==(const Origin&) const = default;
};

class Freshness {
 public:
  // However long max_age is, a check comes at least this often.
  static constexpr Nanos longest_unchecked = 1s;

  // A check waits at most `pause` after each of its three steps.
  Freshness(std::size_t servers, Nanos max_age, Nanos pause) noexcept
      : servers_(servers), max_age_(max_age), pause_(pause) {}

  // Each of these three returns true if it made an origin obsolete.
  // A server has answered a request that was sent at `sent_at`.
  bool on_report(Origin origin, std::size_t server, TimePoint sent_at) noexcept;
  // The ids of that answer are about to be held.
  bool watch(Origin origin, std::size_t server, TimePoint sent_at) noexcept;
  // Gives up on a check that has run its course.
  bool conclude(TimePoint now) noexcept;
  void renumber(const Renumbering& renumbering) noexcept;

  [[nodiscard]] bool is_obsolete(Origin origin) const noexcept;
  // Long past for an obsolete origin.
  [[nodiscard]] TimePoint trusted_until(Origin origin) const noexcept;
  // When it was last confirmed, or checked in vain. Long past for an obsolete origin.
  [[nodiscard]] TimePoint checked_at(Origin origin) const noexcept;
  // Early enough that another server can answer for a dead one before the trust ends.
  [[nodiscard]] TimePoint check_due(Origin origin) const noexcept {
    return checked_at(origin) + std::min(max_age_, longest_unchecked) / 2;
  }
  // Whether no cluster has answered since a check began that has now run its course.
  [[nodiscard]] bool is_cut_off() const noexcept { return cut_off_; }
  [[nodiscard]] std::size_t last_confirmed_by(Origin origin) const noexcept;

  // `patience` is how long that last server may take.
  void begin_check(Origin origin, Nanos patience, TimePoint now) noexcept;
  [[nodiscard]] bool is_checking() const noexcept { return check_.has_value(); }
  // The next server that the check asks now.
  std::optional<std::size_t> next_to_ask(TimePoint now) noexcept;
  [[nodiscard]] TimePoint next_step() const noexcept {
    return check_ ? check_->next_at : TimePoint::max();
  }

 private:
  static constexpr int steps = 3;
  static constexpr TimePoint long_ago{-24h};

  struct Source {
    Origin origin;  // with no cluster while the place is free
    std::size_t server = 0;
    TimePoint confirmed_at = long_ago;
    TimePoint unanswered_at = long_ago;
  };
  struct Check {
    ClusterId cluster;
    std::size_t first_server;
    Nanos patience;
    TimePoint began_at;
    TimePoint next_at;
    TimePoint asked_at;
    int steps_done = 0;
    std::size_t next_server = 0;
    bool answered_by_another = false;
  };

  // Past the end if it is not watched.
  [[nodiscard]] std::size_t place_of(ClusterId cluster) const noexcept;

  std::size_t servers_;
  Nanos max_age_;
  Nanos pause_;
  bool cut_off_ = false;
  // Past this bound the source that was confirmed longest ago becomes obsolete.
  std::array<Source, 8> sources_{};
  std::optional<Check> check_;
};

}  // namespace snowgun
