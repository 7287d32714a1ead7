// The ids that a supply holds, as the engine sees them: which suit a call, and which are too old.
#pragma once

#include "tools/client/cpp/cache/target.h"
#include "tools/client/cpp/cache/window.h"

namespace snowgun {

// What a call wants.
struct Demand {
  enum Kind : std::uint8_t {
    some,    // 1 to `count` ids, or one above `after`
    all,     // `count` ids, in any number of runs. Of a counter it takes all of them or none
    block,   // `count` values of a counter with no gap among them
    answer,  // no id, but a server's word that it has the stream
  };

  static Demand warmth(std::uint32_t min_held) noexcept {
    return {.kind = all, .count = std::max(min_held, 1U), .takes = false};
  }
  // Such a call may wait while ids are held, so it lets the others pass.
  [[nodiscard]] bool stands_aside() const noexcept {
    return after || kind == answer || (kind == all && !takes);
  }

  Kind kind = some;
  std::uint32_t count = 1;
  std::optional<Id> after;
  bool takes = true;  // otherwise it leaves them held
};

class Cache : public Window {
 public:
  // Each code is a run. Only calls and min_held ask for more runs than this.
  static constexpr std::size_t most_runs = 1024;

  Cache(const Origins& origins, const Settings& settings) noexcept
      : Window(origins, settings.ordered), origins_(origins), settings_(settings) {}

  void add(const Run& run, OriginId origin, TimePoint expiry) noexcept;
  // Drops what is obsolete or too old.
  void age(TimePoint now) noexcept;
  void drop_before(std::uint64_t ids) noexcept { dropped_ += pass(ids); }
  // For the child of a fork, which has used nothing.
  void start_afresh() noexcept;

  // The first ids that could be given for it now.
  [[nodiscard]] std::optional<Held> find(const Demand& need, TimePoint now) const noexcept;
  // Takes what has been found, with no taker in between. Those before them are dropped, since
  // handing them out later would make the ids go back.
  void take_found(const Held& found) noexcept;

  [[nodiscard]] bool has_had_ids() const noexcept { return added() > inherited_; }
  [[nodiscard]] std::uint64_t held() const noexcept { return added() - passed(); }
  [[nodiscard]] std::uint64_t used() const noexcept { return passed() - dropped_; }
  [[nodiscard]] std::optional<Held> front() const noexcept;
  // Whether the next run awaits a check.
  [[nodiscard]] bool is_held_back(TimePoint now) const noexcept;
  // How many ids have passed, or expire within `margin`; and when more will come that close.
  [[nodiscard]] std::pair<std::uint64_t, TimePoint> stale(Nanos margin,
                                                          TimePoint now) const noexcept;

  Target target;

 private:
  [[nodiscard]] bool is_usable(const Held& held, TimePoint now) const noexcept {
    return now < usable_until(held.origin, held.expiry);
  }

  const Origins& origins_;
  const Settings& settings_;
  std::uint64_t dropped_ = 0;
  std::uint64_t inherited_ = 0;  // that were added before a fork
};

}  // namespace snowgun
