#include "control/store/zookeeper/sessions.h"

#include <pthread.h>

#include <utility>

namespace snowgun::zk {

void Sessions::add(std::shared_ptr<Connection> connection, Nanos ttl) {
  const std::lock_guard lock(mutex_);
  const SessionId session = connection->session();
  leases_[session] = {std::move(connection), ttl, boot_now() + ttl};
  has_news_ = true;
  changed_.notify_all();
}

Sessions::Lease* Sessions::running(SessionId session) {
  const auto found = leases_.find(session);
  return found != leases_.end() && boot_now() < found->second.ends ? &found->second : nullptr;
}

std::shared_ptr<Connection> Sessions::find(SessionId session) {
  const std::lock_guard lock(mutex_);
  const Lease* lease = running(session);
  return lease != nullptr ? lease->connection : nullptr;
}

std::shared_ptr<Connection> Sessions::extend(SessionId session) {
  const std::lock_guard lock(mutex_);
  Lease* lease = running(session);
  if (lease == nullptr) return nullptr;
  lease->ends = boot_now() + lease->ttl;
  return lease->connection;
}

void Sessions::end(SessionId session) {
  const std::lock_guard lock(mutex_);
  if (Lease* lease = running(session)) lease->ends = {};
  has_news_ = true;
  changed_.notify_all();
}

void Sessions::discard(std::shared_ptr<Connection> connection) {
  const std::lock_guard lock(mutex_);
  discarded_.push_back(std::move(connection));
  has_news_ = true;
  changed_.notify_all();
}

void Sessions::run(const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), "zookeeper");
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested()) {
    has_news_ = false;
    std::vector<std::shared_ptr<Connection>> closing = std::exchange(discarded_, {});
    const BootTime now = boot_now();
    BootTime next = now + 1h;
    for (auto at = leases_.begin(); at != leases_.end();) {
      if (at->second.ends <= now) {
        closing.push_back(std::move(at->second.connection));
        at = leases_.erase(at);
      } else {
        next = std::min(next, (at++)->second.ends);
      }
    }
    lock.unlock();
    closing.clear();
    lock.lock();
    changed_.wait_for(lock, stop, next - boot_now(), [&] { return has_news_; });
  }
}

}  // namespace snowgun::zk
