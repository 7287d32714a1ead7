// What one snapshot cannot show: rates, troubles that go on, and where counters are heading.
#pragma once

#include <array>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>

#include "control/monitor/snapshot.h"

namespace snowgun {

// Tells a count that keeps rising from one that rose once.
class Spell {
 public:
  // A pause of half of `sustained` ends a spell.
  void note(std::uint64_t count, BootTime now, Nanos sustained) noexcept;
  [[nodiscard]] bool is_sustained() const noexcept { return is_sustained_; }

 private:
  std::uint64_t count_ = 0;
  std::optional<BootTime> began_;
  BootTime rose_at_;
  bool is_sustained_ = false;
};

// The pace of a counter over the last hour. A host sees it move only at its own refills, so the
// hour is stretched back to the refill before it.
class CounterPace {
 public:
  static constexpr Nanos window = 1h;

  void note(std::uint64_t growth, BootTime now);
  // Nothing until it has been watched for `least`.
  [[nodiscard]] std::optional<double> per_second(BootTime now, Nanos least) const noexcept;

 private:
  struct Point {
    BootTime at;
    std::uint64_t growth;
  };

  std::deque<Point> points_;  // about a minute apart, or more
};

class Trends {
 public:
  static constexpr Nanos rate_window = 2s;

  explicit Trends(BootTime now) noexcept : measured_at_(now) {}

  // Several times a second.
  void update(Snapshot& snapshot);
  // Fills in the fields that follow from earlier snapshots.
  void add_to(Snapshot& snapshot) const;

 private:
  struct Reading {
    std::array<double, 3> totals{};
    std::array<double, 3> rates{};
  };

  BootTime measured_at_;
  std::unordered_map<std::uint64_t, Reading> readings_;
  Spell bad_signatures_;
  Spell unsigned_requests_;
  std::map<std::string, Spell> forbidden_;      // by client
  std::map<std::uint16_t, CounterPace> paces_;  // by lane
};

}  // namespace snowgun
