// An Engine's sources and settings.
#include "tools/client/cpp/engine.h"

#include <pthread.h>

#include <set>

#include "core/base/crc32c.h"

namespace snowgun {
namespace {

// Past this, the one that no Client points to and that was used longest ago is forgotten.
constexpr std::size_t most_sources = 1024;
constexpr std::size_t most_events = 1024;

ServerNames names_for(const std::vector<std::string>& servers, bool background) {
  const ServerNames names(servers);
  return background ? names : names.with_an_address();
}

}  // namespace

// A fork waits for every engine's lock, so that the child finds no engine half changed.
class ForkGuard {
 public:
  static void add(Engine& engine) {
    if (error_ != 0) throw Error("cannot prepare for a fork: {}", error_text(error_));
    const std::lock_guard lock(mutex_);
    engines().insert(&engine);
  }
  static void remove(Engine& engine) {
    const std::lock_guard lock(mutex_);
    engines().erase(&engine);
  }

 private:
  static void lock_all() {
    mutex_.lock();
    for (Engine* engine : engines()) engine->own_->mutex.lock();
  }
  static void unlock_all() {
    for (Engine* engine : engines()) engine->own_->mutex.unlock();
    mutex_.unlock();
  }
  // Never destroyed, since a static Client may outlive it.
  static std::set<Engine*>& engines() {
    static auto* const all = new std::set<Engine*>;
    return *all;
  }

  static inline std::mutex mutex_;
  // At load, so that ours prepare last. An application's own handler may wait for a lock that
  // another thread holds while it takes ids.
  static inline const int error_ = pthread_atfork(lock_all, unlock_all, [] { mutex_.unlock(); });
};

Engine::Engine(const std::vector<std::string>& servers, const ClientOptions& options,
               const RefillOptions& refill)
    : background_(refill.background),
      names_(names_for(servers, background_)),
      pool_(names_, options) {
  pool_.shared().set_cushion(refill.cushion, options.max_age);
  pool_.shared().watch.hook = [this](const ClientEvent& event) {
    if (hook_ && events_.size() < most_events) events_.push_back(event);
  };
  ForkGuard::add(*this);
}

Engine::~Engine() {
  if (own_->thread != nullptr) {
    Lock lock(own_->mutex);
    stopping_ = true;
    wake_thread();
    lock.unlock();
    own_->thread->join();
  }
  ForkGuard::remove(*this);
  delete own_->thread;
  delete own_->thread_wakeup;
  delete own_->listener_wakeup;
}

Source& Engine::acquire(const std::string& stream, std::uint64_t tenant, bool always_supplied) {
  const Lock lock(own_->mutex);
  const std::pair key{crc32c(stream), tenant};
  auto found = sources_.find(key);
  if (found == sources_.end()) {
    if (sources_.size() >= most_sources) forget_a_source();
    std::unique_ptr<Source> made(new Source{{pool_, stream, tenant, SessionPool::Caching::ahead}});
    made->session.on_news = [source = made.get()] { source->due = TimePoint::min(); };
    found = sources_.emplace(key, std::move(made)).first;
  }
  Source& source = *found->second;
  ++source.clients;
  source.always_supplied = source.always_supplied || always_supplied;
  return source;
}

void Engine::release(Source& source, const void* owner) noexcept {
  std::shared_ptr<const EventHook> ended;  // destroyed without the lock, since it may hold a Client
  Lock lock(own_->mutex);
  if (owner == hook_owner_) {
    hook_.swap(ended);
    hook_owner_ = nullptr;
  }
  if (owner == own_->running_owner) wait_for_hook(lock);
  --source.clients;
  if (sources_.size() > most_sources) forget_a_source();
}

void Engine::forget_a_source() noexcept {
  const auto oldest = std::ranges::min_element(sources_, {}, [](const auto& entry) {
    const Source& each = *entry.second;
    return std::tuple{each.clients > 0, each.always_supplied && each.described, each.wanted_until};
  });
  const Source& source = *oldest->second;
  if (source.clients > 0) return;
  totals_.ids += source.session.ids_taken() - source.own->window.left();
  sources_.erase(oldest);
}

void Engine::set_servers(const std::vector<std::string>& servers) {
  ServerNames names = names_for(servers, background_);
  const Lock lock(own_->mutex);
  names_ = std::move(names);
  names_replaced_ = true;
  pool_.set_servers(names_);
  wake_calls();
  wake_thread();
}

void Engine::set_key_file(const std::string& path) {
  const std::optional<Key> key = key_in(path);
  const Lock lock(own_->mutex);
  pool_.shared().key = key;
}

void Engine::on_event(EventHook hook, const void* owner) {
  auto replacement = hook ? std::make_shared<const EventHook>(std::move(hook)) : nullptr;
  Lock lock(own_->mutex);
  hook_.swap(replacement);
  hook_owner_ = owner;
  wait_for_hook(lock);
}

void Engine::wait_for_hook(Lock& lock) noexcept {
  if (own_->hook_thread == std::this_thread::get_id()) return;
  own_->news.wait(lock, [&] { return own_->hook_thread == std::thread::id{}; });
}

void Engine::interrupt_when(std::function<bool()> interrupted) {
  const Lock lock(own_->mutex);
  interrupted_.swap(interrupted);
}

ClientStatistics Engine::statistics() {
  const Lock lock(own_->mutex);
  ClientStatistics statistics = pool_.statistics();
  statistics.ids = totals_.ids;
  statistics.waits = totals_.waits;
  statistics.failures = totals_.failures;
  for (const auto& [key, source] : sources_)
    statistics.ids += source->session.ids_taken() - source->own->window.left();
  return statistics;
}

std::vector<SetAsideServer> Engine::set_aside(const Source& source) {
  const Lock lock(own_->mutex);
  return source.session.set_aside();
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
