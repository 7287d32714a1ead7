// Where a stream's ids came from, and until when they may be handed out. An origin is a cluster at
// one revision. An `advance` makes it obsolete, and its ids with it, wherever they are held.
//
// Invariant: no id is trusted for longer than max_age after the request that last confirmed it was
// sent. The reply may have been on its way, or unread, for any time.
//
// A check asks the server that last confirmed the ids. If that brings no confirmation, it asks
// every server, twice. If there is still none, the ids are dropped when some other cluster has
// answered. When none has, they are kept for a later confirmation.
#pragma once

#include <atomic>

#include "tools/client/cpp/link/link.h"

namespace snowgun {

// None comes twice, so one that is obsolete stays so.
using OriginId = std::uint32_t;

class Origins {
 public:
  // However long max_age is, a check comes at least this often.
  static constexpr Nanos longest_unchecked = 1s;

  explicit Origins(const Link& link) noexcept;

  // Only this may be called without the lock. Long past for an obsolete origin.
  [[nodiscard]] TimePoint trusted_until(OriginId id) const noexcept {
    const Origin& origin = at(id);
    // Pairs with the release in publish(): whoever sees a successor's time sees its id too.
    const TimePoint until = origin.trusted_until.load(std::memory_order_acquire);
    return origin.id.load(std::memory_order_relaxed) == id ? until : long_ago;
  }
  [[nodiscard]] bool is_obsolete(OriginId id) const noexcept { return at(id).id != id; }

  // `head` is the flight's answer to the question of its server's cluster.
  void confirm(const Flight& flight, const Grant& head, TimePoint now) noexcept;
  // For the ids of that answer. Nothing if a later request has been told another revision.
  std::optional<OriginId> use(const Flight& flight, const Grant& head) noexcept;
  void drop_all() noexcept;
  void forget(const Server& server) noexcept;

  // When ids that last until `expiry` next need check() to be called.
  [[nodiscard]] TimePoint check_due(OriginId id, TimePoint expiry) const noexcept;
  // The next server to ask now. One that must not be asked so soon is passed over.
  Server* check(OriginId id, bool call_waits, TimePoint now) noexcept;
  // Whether no cluster has answered since a check began that has now run its course.
  [[nodiscard]] bool is_cut_off() const noexcept { return cut_off_; }
  // Whether held ids have become usable or obsolete since the last call.
  bool take_news() noexcept { return std::exchange(has_news_, false); }

 private:
  struct State {
    ClusterId cluster = ClusterId::none;  // none while the place is free
    std::uint32_t revision = 0;
    const Server* server = nullptr;
    TimePoint confirmed_at = long_ago;
    TimePoint unanswered_at = long_ago;
    // Of the check that is under way, if one is.
    TimePoint check_began_at = never;
    TimePoint step_began_at;
    TimePoint next_step_at;
    int steps_done = 0;
    std::size_t next_server = 0;
  };
  struct Origin {
    std::atomic<OriginId> id;
    std::atomic<TimePoint> trusted_until;
    State state;
  };

  [[nodiscard]] const Origin& at(OriginId id) const noexcept { return all_[id % all_.size()]; }
  Origin* find(ClusterId cluster) noexcept;
  void replace(Origin& origin, const State& successor) noexcept;
  void publish(Origin& origin) const noexcept;
  void conclude(Origin& origin) noexcept;

  const Link& link_;
  // Past this bound the one that was confirmed longest ago becomes obsolete.
  std::array<Origin, 8> all_{};
  TimePoint heard_at_ = long_ago;  // when the latest request that any cluster answered was sent
  bool cut_off_ = false;
  bool has_news_ = false;
};

}  // namespace snowgun
