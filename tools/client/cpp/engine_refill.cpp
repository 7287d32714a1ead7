// An Engine's background thread, which does between calls what only a call would do otherwise.
#include "tools/client/cpp/engine.h"

namespace snowgun {

void Engine::start_refilling() {
  if (own_->thread_wakeup == nullptr) own_->thread_wakeup = new Doorbell;
  names_replaced_ = true;
  own_->thread = new std::thread(start_thread("snowgun-refill", [this] { refill(); }));
}

void Engine::wake_thread() noexcept {
  if (own_->thread == nullptr) return;
  thread_wakes_at_ = TimePoint::min();
  own_->thread_wakeup->ring();
}

TimePoint Engine::refill_due_sources(TimePoint now) noexcept {
  if (pool_.receive(now)) wake_calls();
  TimePoint soonest = TimePoint::max();
  for (const auto& [key, source] : sources_) {
    if (source->own->has_call) continue;  // which does this itself
    if (source->due <= now) {
      // After a refusal that waiting will not mend, only a call asks a tenant's servers again.
      if (!source->always_supplied && source->session.take_refusal() != Cause::none)
        source->wanted_until = TimePoint::min();
      const bool wanted = (source->always_supplied && source->session.ids_taken() > 0) ||
                          now < source->wanted_until;
      if (wanted) source->session.send(now);
      source->due = wanted ? source->session.next_deadline() : TimePoint::max();
    }
    soonest = std::min(soonest, source->due);
  }
  return soonest;
}

void Engine::refill() noexcept {
  std::optional<Resolver> resolver;
  Lock lock(own_->mutex);
  while (!stopping_) {
    own_->thread_wakeup->clear();
    try {
      if (std::exchange(names_replaced_, false)) resolver.emplace(names_);
      if (auto change = resolver ? resolver->take_change() : std::nullopt) {
        names_ = std::move(*change);
        pool_.set_servers(names_);
        wake_calls();
      }
    } catch (const std::exception&) {
      names_replaced_ = true;  // out of threads or descriptors; it is tried again at the next turn
    }
    thread_wakes_at_ = refill_due_sources(std::chrono::steady_clock::now());
    if (resolver) resolver->hurry(pool_.shared().watch.any_down());
    tell_hook(lock);
    const TimePoint until = thread_wakes_at_;
    const int sockets = pool_.fd();
    lock.unlock();
    wait_on({sockets, own_->thread_wakeup->fd(), resolver ? resolver->fd() : -1}, until);
    lock.lock();
  }
}

}  // namespace snowgun
