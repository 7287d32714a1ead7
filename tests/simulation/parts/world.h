// Simulated time, the one source of chance, and the tally of what was done to the cluster.
#pragma once

#include <fmt/core.h>

#include <array>
#include <functional>
#include <map>
#include <stdexcept>

#include "core/base/random.h"
#include "core/base/times.h"

namespace snowgun::simulation {

// Those up to `revocation` strike at random times, and those up to `late_permits` strike a step as
// it happens. The rest are the operator's doing, and are counted when they take effect.
enum class Fault : std::uint8_t {
  crash,
  reboot,
  clean_stop,
  freeze,
  partition,
  long_partition,
  outage,
  drift,
  clock_step,
  clock_leap,
  clock_accept,
  tsc_fault,
  revocation,
  lost_write,
  late_write,
  applied_but_failed,
  repeated_write,
  lying_keepalive,
  disk_failure,
  late_permits,
  restore,
  wipe,
  reload,
  new_limits,
  rename,
  retirement,
  advance,
  stranger,
  visitor,
  new_directory,
  lost_directory,
  copied_directory,
  restored_directory,
  twin_disk,
  accounting,
  hasty_restore,
  small_margin,
  bare_rename,
  false_clock,
  move,
  refusal,
  interruption,
};
inline constexpr std::array<const char*, 42> fault_names{"crashes",
                                                         "reboots",
                                                         "clean stops",
                                                         "freezes",
                                                         "partitions",
                                                         "long partitions",
                                                         "outages of the store",
                                                         "drifts",
                                                         "clock steps",
                                                         "clock leaps",
                                                         "clock accepts",
                                                         "TSC faults",
                                                         "revocations",
                                                         "lost writes",
                                                         "late writes",
                                                         "applied but failed writes",
                                                         "writes sent twice",
                                                         "lying keepalives",
                                                         "disk failures",
                                                         "late permits",
                                                         "restores",
                                                         "wipes",
                                                         "reloads",
                                                         "changes of limits",
                                                         "renames",
                                                         "retirements",
                                                         "advances",
                                                         "hosts given a wrong store",
                                                         "visits by another cluster's host",
                                                         "new state directories",
                                                         "lost state directories",
                                                         "copied state directories",
                                                         "restored state directories",
                                                         "disks mounted twice",
                                                         "rests ended by the operator",
                                                         "restores that hosts reach first",
                                                         "margins that are too small",
                                                         "renames with no alias",
                                                         "boots with a clock far ahead",
                                                         "moves",
                                                         "refused commands",
                                                         "interrupted commands"};
using FaultCounts = std::array<std::uint64_t, fault_names.size()>;

// A safeguard to break, from outside the production code, to show that the checks can fail. Those
// from `ignore_host_state` on guard against operators.
enum class Sabotage : std::uint8_t {
  none,
  ignore_ceiling,
  ignore_floor,
  blind_write,
  lower_too_far,
  ignore_halt,
  return_too_much,
  ignore_ticks,
  keep_right,
  ignore_host_state,
  ignore_pin,
  ignore_aliases,
  ignore_identify,
  skip_awaiting,
  skip_confinement,
  skip_handover,
  skip_copy,
  skip_followers,
  forget_highest,
  forget_move,
  skip_change_log,
  make_any_store,
  ignore_copy,
  ignore_log,
  ignore_store_clock,
  forget_reserved,
  skip_rest,
  forget_streams,
  copy_right,
  account_falsely,
};
inline constexpr std::array<const char*, 30> sabotage_names{"none",
                                                            "ignore-ceiling",
                                                            "ignore-floor",
                                                            "blind-write",
                                                            "lower-too-far",
                                                            "ignore-halt",
                                                            "return-too-much",
                                                            "ignore-ticks",
                                                            "keep-right",
                                                            "ignore-host-state",
                                                            "ignore-pin",
                                                            "ignore-aliases",
                                                            "ignore-identify",
                                                            "skip-awaiting",
                                                            "skip-confinement",
                                                            "skip-handover",
                                                            "skip-copy",
                                                            "skip-followers",
                                                            "forget-highest",
                                                            "forget-move",
                                                            "skip-change-log",
                                                            "make-any-store",
                                                            "ignore-copy",
                                                            "ignore-log",
                                                            "ignore-store-clock",
                                                            "forget-reserved",
                                                            "skip-rest",
                                                            "forget-streams",
                                                            "copy-right",
                                                            "account-falsely"};

// A broken promise.
struct Violation : std::logic_error {
  using std::logic_error::logic_error;
};

class World {
 public:
  World(std::uint64_t seed, Sabotage broken, bool tracing)
      : random(seed), sabotage(broken), tracing_(tracing) {
    // Each run leaves some faults out, so that rare ones are not always drowned by the others.
    for (std::uint64_t& odds : odds_)
      odds = random.one_in(3) ? 0 : std::uint64_t{8} << random.below(4);
  }

  void after(Nanos delay, std::function<void()> event) {
    events_.emplace(now_ + delay, std::move(event));
  }

  void run_for(Nanos span) {
    const Nanos end = now_ + span;
    while (!events_.empty() && events_.begin()->first <= end) {
      auto event = events_.extract(events_.begin());
      now_ = event.key();
      event.mapped()();
    }
    now_ = end;
  }

  // Whether the fault is due at this opportunity.
  bool tempts(Fault fault) {
    const std::uint64_t odds = odds_[static_cast<std::size_t>(fault)];
    return !calm && odds != 0 && random.one_in(odds);
  }
  void count(Fault fault) {
    ++faults[static_cast<std::size_t>(fault)];
    trace("fault: {}", fault_names[static_cast<std::size_t>(fault)]);
  }
  [[nodiscard]] bool has_struck(Fault fault) const {
    return faults[static_cast<std::size_t>(fault)] > 0;
  }
  bool strikes(Fault fault) {
    const bool due = tempts(fault);
    if (due) count(fault);
    return due;
  }

  template <class... Args>
  void trace(fmt::format_string<Args...> format, Args&&... args) const {
    if (tracing_)
      fmt::print("{:10.6f} {}\n", to_seconds(now_),
                 fmt::format(format, std::forward<Args>(args)...));
  }

  Nanos up_to(Nanos most) { return random.between(0ns, most); }
  [[nodiscard]] Nanos now() const { return now_; }
  [[nodiscard]] BootTime boot() const { return BootTime(now_ + 1h); }
  [[nodiscard]] UnixTime true_time() const { return UnixTime(1'800'000'000s) + now_; }

  Random random;
  const Sabotage sabotage;
  bool calm = false;
  FaultCounts faults{};
  std::uint64_t highest_position = 0;  // that any counter has reached, in any store

 private:
  bool tracing_;
  Nanos now_{};
  FaultCounts odds_{};
  std::multimap<Nanos, std::function<void()>> events_;  // those of one instant keep their order
};

}  // namespace snowgun::simulation
