// The sessions that stand for leases. The client library keeps a session alive for as long as the
// process runs, so a thread here closes one whose lease is not kept alive. It also closes the
// connections that the store has given up, since closing waits for a server that may be hung.
#pragma once

#include <map>
#include <memory>
#include <thread>

#include "control/store/zookeeper/connection.h"

namespace snowgun::zk {

class Sessions {
 public:
  Sessions() : thread_([this](const std::stop_token& stop) { run(stop); }) {}

  void add(std::shared_ptr<Connection> connection, Nanos ttl);
  // Both return null if the lease has ended.
  std::shared_ptr<Connection> find(SessionId session);
  std::shared_ptr<Connection> extend(SessionId session);

  void end(SessionId session);
  void discard(std::shared_ptr<Connection> connection);

 private:
  struct Lease {
    std::shared_ptr<Connection> connection;
    Nanos ttl;
    BootTime ends;
  };

  void run(const std::stop_token& stop);
  Lease* running(SessionId session);

  std::mutex mutex_;
  std::condition_variable_any changed_;
  bool has_news_ = false;
  std::map<SessionId, Lease> leases_;
  std::vector<std::shared_ptr<Connection>> discarded_;
  std::jthread thread_;
};

}  // namespace snowgun::zk
