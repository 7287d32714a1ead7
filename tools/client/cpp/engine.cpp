#include "tools/client/cpp/engine.h"

#include "control/os/entropy.h"
#include "tools/client/cpp/process/threads.h"

namespace snowgun {
namespace {

constexpr std::size_t most_events = 1024;
// How often a call that waits asks whether it has been interrupted.
constexpr Nanos longest_sleep = 100ms;

}  // namespace

struct Engine::WaitingCall final : Call {
  WaitingCall(OwnProcess& process, Entry& of, const Demand& wanted, TimePoint deadline) noexcept
      : Call(wanted, deadline), own(process), supply(of) {}

  void on_ids(const Run& given) noexcept override { run = given; }
  void on_end(Cause cause, const char* misuse) noexcept override {
    has_ended = true;
    if (cause != Cause::none) error = supply.error(cause, misuse);
    own.news.notify_all();
    if (own.listener == this) own.listener_wakeup->ring();
  }

  OwnProcess& own;
  Entry& supply;
  bool has_ended = false;
  Run run;
  std::optional<ClientError> error;
};

Engine::Engine(const std::vector<std::string>& servers, const ClientOptions& options,
               const RefillOptions& refill, Interrupted interrupted)
    : supplies_({options, refill.background ? Takers::background : Takers::threads}, random_seed()),
      transport_(supplies_, ServerNames(servers)),
      interrupted_(std::move(interrupted)) {
  supplies_.link.settings.set_cushion(refill.cushion);
  supplies_.link.hook = [this](const ClientEvent& event) {
    if (hook_ && events_.size() < most_events) events_.push_back(event);
  };
  set_servers(servers);
}

Engine::~Engine() {
  if (own_->thread != nullptr) {
    Lock lock(own_->mutex);
    stopping_ = true;
    own_->thread_wakeup->ring();
    lock.unlock();
    own_->thread->join();
  }
  delete own_->thread;
  delete own_->thread_wakeup;
  delete own_->listener_wakeup;
}

Engine::Lock Engine::enter() noexcept {
  Lock lock(own_->mutex);
  if (!own_->started) supplies_.start_afresh(random_seed());
  own_->started = true;
  return lock;
}

// Sees to it that whatever has become due will be done.
void Engine::leave(Lock& lock) {
  if (!has_thread()) return tell_hook(lock);
  if (own_->thread == nullptr) {
    if (own_->thread_wakeup == nullptr) own_->thread_wakeup = new Doorbell;
    own_->thread =
        new std::thread(start_thread("snowgun-refill", [this] { work_in_background(); }));
  } else if (transport_.due() < thread_wakes_at_ || !events_.empty()) {
    thread_wakes_at_ = long_ago;
    own_->thread_wakeup->ring();
  }
}

TimePoint Engine::read_clocks() noexcept {
  WallOffset offset = own_->wall_offset;
  if (offset.update()) supplies_.drop_ids();
  own_->wall_offset = offset;  // only now, since it lets callers take ids again
  return std::chrono::steady_clock::now();
}

Engine::Entry& Engine::acquire(const std::string& stream, std::uint64_t tenant) {
  const Lock lock = enter();
  Entry& supply = supplies_.supply_of(stream, tenant);
  ++supply.holders;
  if (own_supply_ == nullptr) {
    own_supply_ = &supply;
    ++supply.holders;
  }
  return supply;
}

void Engine::release(Entry& supply, const void* owner) noexcept {
  std::shared_ptr<const EventHook> ended;  // destroyed without the lock, since it may hold a Client
  Lock lock(own_->mutex);
  if (owner == hook_owner_) {
    hook_.swap(ended);
    hook_owner_ = nullptr;
  }
  if (owner == own_->running_owner) wait_for_hook(lock);
  --supply.holders;
}

[[gnu::noinline]] void Engine::on_ring(Entry& supply) {
  Lock lock = enter();
  supplies_.wake(supply);
  const TimePoint now = read_clocks();
  transport_.receive(now);
  transport_.send(now);
  leave(lock);
}

[[gnu::noinline]] Run Engine::call(Entry& supply, const Demand& need) {
  Lock lock = enter();
  if (own_->listener_wakeup == nullptr) own_->listener_wakeup = new Doorbell;
  const TimePoint now = read_clocks();
  WaitingCall call(*own_, supply, need, now + supplies_.link.settings.deadline);
  supply.always_in_use = &supply == own_supply_;
  if (!has_thread()) transport_.receive(now);
  supply.begin(call, now);
  // With a thread, a call that finds its ids and leaves more makes no system call.
  if (!call.has_ended || !has_thread() || supply.cache.held() == 0) {
    supplies_.wake(supply);
    if (has_thread()) transport_.receive(now);
    transport_.send(now);
    waits_ += !call.has_ended && need.kind != Demand::all ? 1 : 0;
    wait_for(call, lock);
  }
  failures_ += call.error ? 1 : 0;
  leave(lock);
  if (call.error) throw ClientError(*call.error);
  return call.run;
}

void Engine::wait_for(WaitingCall& call, Lock& lock) {
  // An exception of the application's must not leave the call in line.
  const auto withdraw = [&](WaitingCall* waiting) {
    if (!waiting->has_ended) waiting->supply.withdraw(*waiting, read_clocks());
    own_->news.notify_all();  // another must listen now
  };
  const std::unique_ptr<WaitingCall, decltype(withdraw)> in_line(&call, withdraw);
  while (!call.has_ended) {
    TimePoint now = std::chrono::steady_clock::now();
    if (now >= call.limit || (interrupted_ && interrupted_())) {
      call.error = call.supply.error(Cause::unavailable, nullptr);
      return;
    }
    const TimePoint until = std::min({transport_.due(), call.limit, now + longest_sleep});
    if (own_->listener != nullptr) {
      own_->news.wait_until(lock, until);
    } else {
      own_->listener = &call;
      const Doorbell& wakeup = *own_->listener_wakeup;
      const int sockets = transport_.fd();
      lock.unlock();
      wait_on({sockets, wakeup.fd()}, until);
      lock.lock();
      own_->listener = nullptr;
      if (call.has_ended) wakeup.clear();
    }
    if (call.has_ended) return;
    now = read_clocks();
    transport_.receive(now);
    transport_.send(now);
  }
}

void Engine::work_in_background() noexcept {
  Lock lock(own_->mutex);
  while (!stopping_) {
    if (thread_wakes_at_ == long_ago) own_->thread_wakeup->clear();
    const TimePoint now = read_clocks();
    transport_.receive(now);
    transport_.send(now);
    thread_wakes_at_ = std::max(transport_.due(), now);
    tell_hook(lock);
    const TimePoint until = thread_wakes_at_;
    const int sockets = transport_.fd();
    lock.unlock();
    wait_on({sockets, own_->thread_wakeup->fd()}, until);
    lock.lock();
  }
}

void Engine::warm_up(Entry& supply) {
  Lock lock = enter();
  const Demand need = Demand::warmth(supply.min_held());
  lock.unlock();
  call(supply, need);
}

void Engine::set_min_held(Entry& supply, std::uint32_t count) {
  Lock lock = enter();
  supply.set_min_held(count);
  if (count == 0) return;
  if (std::exchange(supplies_.link.settings.takers, Takers::background) != Takers::background)
    transport_.follow_names_from_now();
  supplies_.wake(supply);
  leave(lock);
}

void Engine::set_servers(const std::vector<std::string>& servers) {
  ServerNames names(servers);
  Lock lock = enter();
  names.learn_from(transport_.names());
  const bool retries = has_thread();
  const Interrupted interrupted = interrupted_;
  lock.unlock();

  // A slow name server must not hold up addresses that are known, nor a caller who wants to stop.
  std::future<ServerNames> lookup;
  if (names.can_change() && (retries || interrupted)) {
    lookup = names.resolve_in_a_thread();
    while (lookup.wait_for(longest_sleep) != std::future_status::ready && !names.has_an_address()) {
      if (interrupted && interrupted())
        throw ClientError(Cause::unavailable,
                          "no name server has answered yet for " + join(servers));
    }
    if (lookup.wait_for(0s) == std::future_status::ready) names = lookup.get();
  } else {
    names = names.resolved();
  }
  lock.lock();
  transport_.set_names(retries ? names : names.with_an_address(), std::move(lookup));
  if (own_->thread != nullptr) leave(lock);
}

void Engine::set_key_file(const std::string& path) {
  Keys keys(path);
  const Lock lock = enter();
  supplies_.link.keys = std::move(keys);
}

void Engine::on_event(EventHook hook, const void* owner) {
  auto replacement = hook ? std::make_shared<const EventHook>(std::move(hook)) : nullptr;
  Lock lock = enter();
  hook_.swap(replacement);
  hook_owner_ = owner;
  wait_for_hook(lock);
}

void Engine::wait_for_hook(Lock& lock) noexcept {
  if (own_->hook_thread == std::this_thread::get_id()) return;
  own_->news.wait(lock, [&] { return own_->hook_thread == std::thread::id{}; });
}

void Engine::interrupt_when(Interrupted interrupted) {
  const Lock lock = enter();
  interrupted_.swap(interrupted);
}

ClientStatistics Engine::statistics() {
  const Lock lock = enter();
  ClientStatistics statistics = supplies_.statistics();
  statistics.waits = waits_;
  statistics.failures = failures_;
  return statistics;
}

std::vector<SetAsideServer> Engine::set_aside(const Entry& supply) {
  const Lock lock = enter();
  return supply.record.set_aside();
}

// Without the lock, so that the hook may use the client; and one at a time, so that they keep
// order.
void Engine::tell_hook(Lock& lock) noexcept {
  if (events_.empty() || own_->hook_thread != std::thread::id{}) return;
  own_->hook_thread = std::this_thread::get_id();
  while (!events_.empty()) {
    const ClientEvent event = std::move(events_.front());
    events_.pop_front();
    auto hook = hook_;
    own_->running_owner = hook_owner_;
    lock.unlock();
    try {
      if (hook) (*hook)(event);
    } catch (...) {
      // The application's log must not stop its ids.
    }
    hook.reset();  // it may have replaced itself
    lock.lock();
  }
  own_->hook_thread = {};
  own_->running_owner = nullptr;
  own_->news.notify_all();
}

}  // namespace snowgun
