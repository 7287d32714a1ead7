// The store in ZooKeeper (docs/zookeeper.md).
//
// Work goes through a connection to one server. At any trouble that is dropped for a new session on
// the next, which has seen no zxid, so that even a restored server accepts it. Each lease is a
// session of its own, which the client library moves from server to server.
#pragma once

#include <memory>

#include "control/config/store_settings.h"
#include "control/store/call_timeout.h"
#include "control/store/store.h"
#include "control/store/zookeeper/sessions.h"
#include "control/store/zookeeper/snapshot.h"

namespace snowgun {

// What it means to an operator that the servers grant another timeout than the lease.
std::string explain_session_timeout(Nanos granted, Nanos lease);

class ZooKeeperStore final : public Store {
 public:
  struct Inspection {
    std::string version;  // and its role; empty if it does not say
    Nanos session_timeout;
    enum class Namespace : std::uint8_t { open_to_all, closed, absent, cannot_be_made } name_space;
  };

  explicit ZooKeeperStore(ZooKeeperSettings settings);

  StoreReply execute(const StoreRequest& request) override;

  // For the doctor: the server in use, and what it grants for this lease. Throws Error.
  Inspection inspect(Nanos lease);

 private:
  StoreReply attempt(const StoreRequest& request);
  StoreReply transact(const Transaction& transaction);
  StoreReply grant_lease(Nanos ttl);
  StoreReply keep_alive(zk::SessionId lease);
  // Returns the zxid from which reads see the writes; nothing if they were not applied.
  std::optional<zk::Zxid> try_to_write(const Transaction& transaction, zk::SessionId lease);
  // Returns once the server has every write that was committed before the call.
  zk::Zxid catch_up();

  void connect();
  void connect_to(const std::string& server);
  std::shared_ptr<zk::Connection> open(const Endpoint& server, Nanos timeout, bool reconnects);

  ZooKeeperSettings settings_;
  zk::Paths paths_;
  CallTimeout timeout_;
  zk::Patience patience_;
  std::size_t current_;            // among the servers
  Endpoint address_;               // of that one
  std::optional<UnixTime> clock_;  // the leader's, in the present call
  bool may_make_root_ = true;      // as the last catch_up() found
  Nanos reported_timeout_{};
  zk::Lister lister_;
  zk::Sessions sessions_;
  std::shared_ptr<zk::Connection> connection_;
};

}  // namespace snowgun
