// How an Engine serves a call that found no id ready.
#include <poll.h>

#include "tools/client/cpp/engine.h"

namespace snowgun {
namespace {

using Clock = std::chrono::steady_clock;

// How often a waiting call asks whether it has been interrupted.
constexpr Nanos longest_sleep = 100ms;

}  // namespace

void wait_on(std::initializer_list<int> descriptors, TimePoint until) noexcept {
  std::array<pollfd, 3> wanted{};
  std::ranges::transform(descriptors, wanted.begin(), [](int each) {
    return pollfd{each, POLLIN};
  });
  const TimePoint now = Clock::now();
  const Nanos wait = std::clamp(until, now, now + 1h) - now;
  const timespec span{wait / 1s, (wait % 1s).count()};
  ppoll(wanted.data(), descriptors.size(), &span, nullptr);
}

void Engine::wait_for(Source& source, const Attempt& attempt) {
  Lock lock(own_->mutex);
  if (own_->listener_wakeup == nullptr) own_->listener_wakeup = new Doorbell;
  if (background_ && own_->thread == nullptr) start_refilling();
  const std::optional<ClientError> error = work_on(source, attempt, lock);
  totals_.failures += error ? 1 : 0;
  source.due = source.session.next_deadline();
  if (!background_) {
    tell_hook(lock);
  } else if (source.due < thread_wakes_at_ || !events_.empty()) {
    wake_thread();
  }
  if (error) throw ClientError(*error);
}

std::optional<ClientError> Engine::work_on(Source& source, const Attempt& attempt, Lock& lock) {
  SessionPool::Member& session = source.session;
  const TimePoint start = Clock::now();
  source.wanted_until = start + Source::wanted_for;
  const TimePoint limit = start + pool_.options().deadline;
  bool waited = false;
  const auto note_wait = [&] { totals_.waits += std::exchange(waited, true) ? 0 : 1; };
  const auto must_end = [&](TimePoint now) {
    return now >= limit || (interrupted_ && interrupted_());
  };

  for (TimePoint now = start; source.own->has_call; now = Clock::now()) {
    if (must_end(now)) return session.error(Cause::unavailable);
    note_wait();
    own_->news.wait_until(lock, std::min(limit, now + longest_sleep));
  }
  if (source.unknown_at > start) return session.error(Cause::unknown_stream);
  struct AtWork {
    ~AtWork() {
      has_call = false;
      news.notify_all();
    }
    bool& has_call;
    std::condition_variable& news;
  } const at_work{source.own->has_call = true, own_->news};

  session.take_refusal();
  for (TimePoint now = Clock::now();; now = Clock::now()) {
    if (pool_.receive(now)) {
      wake_calls();
      if (sources_.size() > 1) wake_thread();
    }
    session.send(now);
    Cause refusal = session.take_refusal();
    const bool served = attempt();
    if (session.next_deadline() <= now && (served || refusal == Cause::none)) session.send(now);
    if (served) return std::nullopt;
    refusal = std::max(refusal, session.take_refusal());
    if (refusal != Cause::none || must_end(now)) {
      if (refusal == Cause::unknown_stream) source.unknown_at = now;
      if (refusal != Cause::none) source.wanted_until = TimePoint::min();
      session.give_up();
      return session.error(std::max(refusal, Cause::unavailable));
    }
    // Sending may have ended a check, and then nothing else is due.
    if (attempt()) return std::nullopt;
    note_wait();
    sleep_until(std::min({session.next_deadline(), limit, now + longest_sleep}), lock);
  }
}

void Engine::sleep_until(TimePoint until, Lock& lock) {
  if (own_->has_listener) {
    own_->news.wait_until(lock, until);
    return;
  }
  own_->has_listener = true;
  const Doorbell& wakeup = *own_->listener_wakeup;
  const int sockets = pool_.fd();
  lock.unlock();
  wait_on({sockets, wakeup.fd()}, until);
  lock.lock();
  if (std::exchange(own_->listener_signalled, false)) wakeup.clear();
  own_->has_listener = false;
}

void Engine::wake_calls() noexcept {
  own_->news.notify_all();
  if (own_->has_listener && !std::exchange(own_->listener_signalled, true))
    own_->listener_wakeup->ring();
}

}  // namespace snowgun
