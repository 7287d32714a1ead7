#include <poll.h>
#include <snowgun/client.h>

#include <atomic>
#include <mutex>

#include "core/base/times.h"
#include "tools/client/cpp/session/fork_wiped.h"

namespace snowgun {
namespace {

using Clock = std::chrono::steady_clock;

// The coarse clock is much cheaper than the fine one, and at most this far behind it.
constexpr Nanos coarse_lag = 10ms;

TimePoint coarse_now() noexcept {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return TimePoint(std::chrono::seconds(now.tv_sec) + Nanos(now.tv_nsec));
}

// A run that threads take from without the lock. The high half of `turn` is a version, odd while
// the run is being replaced; the low half numbers the takers. It starts again with each version,
// and a taker that misses goes on to replace the run, so it cannot carry over.
class SharedRun {
 public:
  std::optional<std::uint64_t> try_next() noexcept {
    // Before taking a turn, which would use up a value that a check may yet confirm.
    const TimePoint now = coarse_now();
    if (now >= expiry_.load(std::memory_order_relaxed)) [[unlikely]]
      return std::nullopt;
    const std::uint64_t turn = turn_.fetch_add(1, std::memory_order_acquire);
    const auto index = static_cast<std::uint32_t>(turn);
    const Run run{first_.load(std::memory_order_acquire), count_.load(std::memory_order_acquire),
                  step_.load(std::memory_order_acquire)};
    const TimePoint expiry = expiry_.load(std::memory_order_acquire);
    // Each acquire pairs with a release in replace: whoever sees a new field sees the new version.
    const bool settled =
        (turn >> 32) % 2 == 0 && turn_.load(std::memory_order_relaxed) >> 32 == turn >> 32;
    if (settled && index < run.count && now < expiry) [[likely]]
      return run[index];
    return std::nullopt;
  }

  // Under the lock.
  void replace(const Run& run, TimePoint expiry) noexcept {
    const std::uint64_t version = turn_.load() >> 32;
    turn_.store((version + 1) << 32);
    first_.store(run.first, std::memory_order_release);
    count_.store(run.count, std::memory_order_release);
    step_.store(run.step, std::memory_order_release);
    expiry_.store(expiry - coarse_lag, std::memory_order_release);
    turn_.store((version + 2) << 32);
  }

  // Under the lock. Takes what is left, so that a larger request neither skips nor overtakes it.
  std::optional<Run> take_rest(std::uint32_t most) noexcept {
    const auto index = static_cast<std::uint32_t>(turn_.fetch_add(std::min(most, count_.load())));
    const Run run{first_, count_, step_};
    if (index < run.count) return Run{run[index], std::min(most, run.count - index), run.step};
    replace({}, TimePoint{});
    return std::nullopt;
  }

  [[nodiscard]] bool has_expired() const noexcept { return coarse_now() >= expiry_.load(); }

 private:
  std::atomic<std::uint64_t> turn_;
  std::atomic<std::uint64_t> first_;
  std::atomic<std::uint32_t> count_;
  std::atomic<std::uint32_t> step_;
  std::atomic<TimePoint> expiry_;
};

}  // namespace

struct Client::State {
  // The lock is here too, since a thread that held it does not exist in a forked child.
  struct OwnProcess {
    SharedRun shared;
    std::timed_mutex mutex;
  };

  // Only the call that holds the lock talks to the servers, so a refusal is always its own.
  template <class Attempt>
  auto wait_for(Attempt&& attempt) {
    const TimePoint start = Clock::now();
    const TimePoint limit = start + deadline;
    std::unique_lock lock(own->mutex, std::try_to_lock);
    // Every sanitizer knows waits on the system's clock. Short ones make its steps matter little.
    while (!lock && !lock.try_lock_until(std::chrono::system_clock::now() +
                                         std::min<Nanos>(limit - Clock::now(), 10ms))) {
      if (Clock::now() >= limit)
        throw ClientError(
            Cause::unavailable,
            "no ids within the deadline: no server has answered the calls ahead of this one");
    }
    if (unknown_at > start) throw poller.error(Cause::unknown_stream);

    poller.take_refusal();
    for (TimePoint now = Clock::now();; now = Clock::now()) {
      poller.poll(now);
      Cause refusal = poller.take_refusal();
      const auto result = attempt();
      if (poller.next_deadline() <= now && (result || refusal == Cause::none)) poller.poll(now);
      if (result) return *result;
      refusal = std::max(refusal, poller.take_refusal());
      if (refusal != Cause::none || now >= limit) {
        if (refusal == Cause::unknown_stream) unknown_at = now;
        poller.give_up();
        throw poller.error(std::max(refusal, Cause::unavailable));
      }
      // The second poll may have brought ids, and then nothing else is due.
      if (const auto late = attempt()) return *late;
      const timespec span{
          0, (std::clamp(poller.next_deadline(), now, std::min(limit, now + 100ms)) - now).count()};
      pollfd replies{poller.fd(), POLLIN, 0};
      ppoll(&replies, 1, &span, nullptr);
    }
  }

  PollingClient poller;
  Nanos deadline;
  TimePoint unknown_at;  // when the servers last said that they lack the stream
  ForkWiped<OwnProcess> own;
};

Client::Client(const std::vector<std::string>& servers, const ClientOptions& options)
    : state_(new State{PollingClient(servers, options), options.deadline}) {}

Client::~Client() = default;

std::uint64_t Client::next() {
  if (const auto id = state_->own->shared.try_next()) [[likely]]
    return *id;
  return next_slowly();
}

// Under the lock.
void Client::put_back_shared() noexcept {
  if (const auto rest = state_->own->shared.take_rest(UINT32_MAX))
    state_->poller.put_back_slice(*rest);
}

// Under the lock. What has expired goes back to the session, to be checked.
std::optional<Run> Client::take_shared(std::uint32_t most) noexcept {
  SharedRun& shared = state_->own->shared;
  if (!shared.has_expired()) return shared.take_rest(most);
  put_back_shared();
  return std::nullopt;
}

std::uint64_t Client::next_slowly() {
  SharedRun& shared = state_->own->shared;
  return state_->wait_for([&]() -> std::optional<std::uint64_t> {
    if (const auto rest = take_shared(1)) return rest->first;
    const auto slice = state_->poller.try_take_slice();
    if (!slice) return std::nullopt;
    const auto& [run, expiry] = *slice;
    shared.replace({run[1], run.count - 1, run.step}, expiry);
    return run.first;
  });
}

Run Client::take(std::uint32_t count) {
  if (count == 0) return {};
  return state_->wait_for([&] {
    const auto rest = take_shared(count);
    return rest ? rest : state_->poller.try_take(count);
  });
}

Run Client::take_block(std::uint32_t count) {
  if (count == 0) return {};
  return state_->wait_for([&] {
    put_back_shared();
    return state_->poller.try_take_block(count);
  });
}

IdValue Client::next(Format format) { return state_->poller.widen(next(), format); }

std::string Client::next_text(std::optional<Format> format, std::string_view prefix) {
  return spell(next(), format, prefix);
}

std::string Client::spell(std::uint64_t id, std::optional<Format> format,
                          std::string_view prefix) const {
  return state_->poller.spell(id, format, prefix);
}

std::vector<SetAsideServer> Client::set_aside() const {
  const std::lock_guard lock(state_->own->mutex);
  return state_->poller.set_aside();
}

}  // namespace snowgun
