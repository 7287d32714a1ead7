#include "control/os/system_clock.h"

#include <algorithm>
#include <ctime>
#include <fstream>
#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace snowgun {
namespace {

Nanos read_clock(clockid_t clock) noexcept {
  timespec now{};
  clock_gettime(clock, &now);
  // A wall clock can be set to anything; arithmetic on it must still not overflow.
  const auto seconds = std::clamp<time_t>(now.tv_sec, 0, end_of_time.time_since_epoch() / 1s);
  return std::chrono::seconds(seconds) + Nanos(now.tv_nsec);
}

TscTicks read_raw_clock() noexcept {
  return TscTicks{static_cast<std::uint64_t>(read_clock(CLOCK_MONOTONIC_RAW).count())};
}

}  // namespace

bool has_invariant_tsc() noexcept {
#if defined(__x86_64__)
  constexpr unsigned power_leaf = 0x80000007;
  constexpr unsigned invariant_bit = 1U << 8;
  unsigned unused = 0;
  unsigned edx = 0;
  return __get_cpuid(power_leaf, &unused, &unused, &unused, &edx) != 0 &&
         (edx & invariant_bit) != 0;
#else
  return false;
#endif
}

TscSource choose_tsc_source([[maybe_unused]] TscChoice choice) noexcept {
#if defined(__x86_64__)
  if (choice == TscChoice::tsc || (choice == TscChoice::automatic && has_invariant_tsc())) {
    return {[]() noexcept { return TscTicks{__builtin_ia32_rdtsc()}; }, true};
  }
#endif
  return {read_raw_clock, false};
}

std::string read_boot_id() {
  // A time namespace shifts BOOTTIME, so its offsets are part of the answer.
  std::string id;
  for (const char* path : {"/proc/sys/kernel/random/boot_id", "/proc/self/timens_offsets"}) {
    std::ifstream file(path);
    for (std::string word; file >> word;) id += id.empty() ? word : ' ' + word;
    if (id.empty()) break;
  }
  return id;
}

BootTime boot_now() noexcept { return BootTime(read_clock(CLOCK_BOOTTIME)); }

UnixTime wall_now() noexcept { return UnixTime(read_clock(CLOCK_REALTIME)); }

ClockSample sample_clocks(ReadTsc read_tsc) noexcept {
  // An interruption between the reads would skew the sample, so the quickest of a few is kept.
  constexpr int attempts = 5;
  ClockSample best;
  std::uint64_t best_span = UINT64_MAX;
  for (int attempt = 0; attempt < attempts; ++attempt) {
    const TscTicks before = read_tsc();
    const BootTime boot = boot_now();
    const UnixTime wall = wall_now();
    const TscTicks after = read_tsc();
    // Paired with the later reading, so that the steered clock errs behind the wall clock.
    if (after - before <= best_span) best = {after, wall, boot};
    best_span = std::min(best_span, after - before);
  }
  return best;
}

}  // namespace snowgun
