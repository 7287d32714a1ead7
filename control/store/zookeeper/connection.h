// One session, through ZooKeeper's C client, as calls that wait. Used by one thread at a time.
// Requests are pipelined, and a server answers them in order from a state that only moves forward.
#pragma once

#include <atomic>
#include <list>
#include <optional>
#include <string>
#include <vector>

#include "control/store/zookeeper/paths.h"
#include "control/store/zookeeper/waiting.h"
#include "core/protocol/address.h"

struct _zhandle;

namespace snowgun::zk {

using Zxid = std::int64_t;  // numbers the ensemble's writes in order

struct NodeStat {
  Zxid created = 0;
  Zxid modified = 0;
  Zxid children_changed = 0;
  std::int32_t version = 0;    // 0 when it is created, also for the second time
  std::uint32_t removals = 0;  // changes when a child is deleted, and only then
  SessionId owner = SessionId::none;
  UnixTime modified_at;  // by the leader's clock
};

struct Query {
  enum class Kind : std::uint8_t { stat, value, watched_value, children, access };

  Kind kind;
  std::string path;
};

struct Node {
  std::optional<NodeStat> stat;  // nothing if it is absent
  std::string value;
  std::vector<std::string> children;
  bool is_open_to_all = false;
};

struct Operation {
  enum class Kind : std::uint8_t { check, create, create_ephemeral, set, remove };
  static constexpr std::int32_t any_version = -1;

  Kind kind;
  std::string path;
  std::int32_t version = any_version;
  std::string value;
};

// Applied whole or not at all. Either way it passes through a quorum.
using Multi = std::vector<Operation>;

struct Verdict {
  enum class Code : std::uint8_t { applied, no_node, node_exists, bad_version, denied };

  Code code = Code::applied;
  std::string path;  // of the operation that failed
  NodeStat stat;     // as the last `set` left its node

  [[nodiscard]] bool applied() const noexcept { return code == Code::applied; }
};

inline constexpr std::string_view connection_lost = "the connection was lost";

Failure denial_at(const std::string& path);

// Every call throws Failure if it has no verdict. A write may then have been applied, or may be
// yet.
class Connection {
 public:
  struct Options {
    Endpoint server;
    Nanos session_timeout;
    std::string credentials;  // "user:password", if there are any; only they may use its nodes
    // If not, its first break ends it, so all of its answers come from one run of one server.
    bool reconnects = false;
  };

  Connection(Options options, Patience& patience);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  // Ends the session. That takes up to a few seconds if the server hangs.
  ~Connection();

  // Waits until it has a session. Call it first.
  void establish();
  [[nodiscard]] bool has_broken() const noexcept { return broken_; }
  [[nodiscard]] SessionId session() const noexcept { return session_; }
  [[nodiscard]] Nanos granted_timeout() const noexcept { return granted_timeout_; }

  std::vector<Node> read(const std::vector<Query>& queries);
  std::vector<Verdict> write_each(const std::vector<Multi>& multis);
  Verdict write(const Multi& multi) { return write_each({multi}).front(); }
  // The paths that have changed after a `watched_value`, since the last call.
  std::vector<std::string> take_fired_watches();
  // A watch that never fires costs the server memory until the session ends.
  [[nodiscard]] std::size_t watches_set() const noexcept { return watches_set_; }
  // Takes the session to that server at once. Left to itself, the library would wait two thirds of
  // the session's timeout on each server that is silent.
  void move_to(const Endpoint& server);
  // Restarts the session's timer on the server, without waiting.
  void touch();

 private:
  struct Batch;
  struct Call;

  template <class Send, class Take>
  void exchange(std::size_t count, Send send, Take take);
  int send_query(const Query& query, Call& call);
  int send_multi(const Multi& multi, Call& call);

  Options options_;
  Patience& patience_;
  std::list<Batch> batches_;  // the library writes into one until its last answer, however late
  std::atomic<bool> broken_ = false;
  std::mutex fired_mutex_;
  std::vector<std::string> fired_;
  std::size_t watches_set_ = 0;
  SessionId session_ = SessionId::none;
  Nanos granted_timeout_{};
  _zhandle* handle_ = nullptr;
};

}  // namespace snowgun::zk
