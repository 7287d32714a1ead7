#include "control/store/zookeeper/connection.h"

#include <zookeeper/zookeeper.h>

#include <utility>

#include "core/base/text.h"

namespace snowgun::zk {
namespace {

// Each batch has the whole of the timeout, so a long read does not count as a slow server.
constexpr std::size_t calls_per_batch = 500;
// The server's jute.maxbuffer, unless it has been changed. It hangs up on a longer request.
constexpr std::size_t max_request_size = 0xFFFFF;
constexpr std::size_t framing_per_operation = 64;
constexpr int quota_exceeded = -125;  // the library has no name for it

NodeStat stat_from(const Stat& stat) {
  // A server reports cversion as creations plus deletions, and so this is twice the deletions.
  return {.created = stat.czxid,
          .modified = stat.mzxid,
          .children_changed = stat.pzxid,
          .version = stat.version,
          .removals = static_cast<std::uint32_t>(stat.cversion) -
                      static_cast<std::uint32_t>(stat.numChildren),
          .owner = SessionId{stat.ephemeralOwner},
          .modified_at = UnixTime{std::chrono::milliseconds(stat.mtime)}};
}

Failure failure_for(int code) {
  using enum Failure::Kind;
  switch (code) {
    case ZCONNECTIONLOSS:
    case ZOPERATIONTIMEOUT:
    case ZINVALIDSTATE:
    case ZMARSHALLINGERROR:
    case ZSESSIONMOVED: return {no_answer, std::string(connection_lost)};
    case ZSESSIONEXPIRED: return {no_answer, "the session has expired"};
    case ZAUTHFAILED:
    case ZSESSIONCLOSEDREQUIRESASLAUTH:
      return {no_answer, "it requires authentication; only digest, with store.user, is supported"};
    case ZEPHEMERALONLOCALSESSION:
      return {rejected, "it allows no ephemeral nodes; set its localSessionsUpgradingEnabled"};
    case quota_exceeded: return {over_quota, "a hard quota has been reached"};
    default: return {rejected, fmt::format("{} (error {})", zerror(code), code)};
  }
}

Verdict::Code verdict_code_for(int code) {
  switch (code) {
    case ZOK: return Verdict::Code::applied;
    case ZNONODE: return Verdict::Code::no_node;
    case ZNODEEXISTS: return Verdict::Code::node_exists;
    case ZBADVERSION: return Verdict::Code::bad_version;
    case ZNOAUTH: return Verdict::Code::denied;
    default: throw failure_for(code);
  }
}

std::string as_host(const Endpoint& server) {
  return fmt::format("{}:{}", server.address.text(), server.port);
}

void check_size(const Multi& multi) {
  std::size_t size = 0;
  for (const Operation& each : multi)
    size += framing_per_operation + each.path.size() + each.value.size();
  if (size <= max_request_size) return;
  throw Failure(Failure::Kind::rejected,
                fmt::format("a request has {} bytes, and the limit is {}", size, max_request_size));
}

}  // namespace

Failure denial_at(const std::string& path) {
  return {Failure::Kind::rejected,
          fmt::format("access to {} is denied; check store.user and store.password_file", path)};
}

struct Connection::Batch {
  std::mutex mutex;
  std::condition_variable_any answered;
  std::size_t awaited = 0;
  std::list<Call> calls;
};

// Its static members are the library's completions, and run on the library's thread.
struct Connection::Call {
  Batch& batch;
  int code = ZOK;
  Node node;
  std::vector<zoo_op_result_t> results;
  Stat last_set{};

  static Call& at(const void* call) { return *static_cast<Call*>(const_cast<void*>(call)); }

  static void on_done(int code, const void* call) {
    Batch& batch = at(call).batch;
    const std::lock_guard lock(batch.mutex);
    at(call).code = code;
    if (--batch.awaited == 0) batch.answered.notify_all();
  }
  static void on_sync(int code, const char*, const void* call) { on_done(code, call); }
  static void on_stat(int code, const Stat* stat, const void* call) {
    if (code == ZOK) at(call).node.stat = stat_from(*stat);
    on_done(code, call);
  }
  static void on_value(int code, const char* value, int size, const Stat* stat, const void* call) {
    if (code == ZOK && size > 0) at(call).node.value.assign(value, size);
    on_stat(code, stat, call);
  }
  static void on_children(int code, const String_vector* names, const Stat* stat,
                          const void* call) {
    if (code == ZOK) at(call).node.children.assign(names->data, names->data + names->count);
    on_stat(code, stat, call);
  }
  static void on_access(int code, ACL_vector* rules, Stat* stat, const void* call) {
    for (int i = 0; code == ZOK && i < rules->count; ++i) {
      if (std::string_view(rules->data[i].id.scheme) == "world")
        at(call).node.is_open_to_all = true;
    }
    on_stat(code, stat, call);
  }
};

Connection::Connection(Options options, Patience& patience)
    : options_(std::move(options)), patience_(patience) {
  static std::once_flag once;
  // Below ZOO_LOG_LEVEL_ERROR, it is silent.
  std::call_once(once, [] { zoo_set_debug_level(ZooLogLevel{}); });
  const auto on_event = [](zhandle_t*, int type, int state, const char* path, void* context) {
    auto& self = *static_cast<Connection*>(context);
    if (type != ZOO_SESSION_EVENT) {
      const std::lock_guard lock(self.fired_mutex_);
      self.fired_.emplace_back(path);
    } else if (state != ZOO_CONNECTED_STATE) {
      self.broken_ = true;
    }
  };
  const auto timeout = std::chrono::ceil<std::chrono::milliseconds>(options_.session_timeout);
  handle_ =
      zookeeper_init2(as_host(options_.server).c_str(), on_event, static_cast<int>(timeout.count()),
                      nullptr, this, 0, [](const char*) {});
  if (handle_ == nullptr)
    throw Failure(Failure::Kind::no_answer, "no client can be made: " + error_text());
}

Connection::~Connection() { zookeeper_close(handle_); }

template <class Send, class Take>
void Connection::exchange(std::size_t count, Send send, Take take) {
  for (std::size_t first = 0; first < count; first += calls_per_batch) {
    if (patience_.stop.stop_requested()) throw patience_.exhausted();
    batches_.remove_if([](Batch& old) {
      const std::lock_guard lock(old.mutex);
      return old.awaited == 0;
    });
    Batch& batch = batches_.emplace_back();
    const std::size_t end = std::min(count, first + calls_per_batch);
    batch.awaited = end - first;
    for (std::size_t i = first; i < end; ++i) {
      const int code = send(i, batch.calls.emplace_back(Call{batch}));
      if (code != ZOK) throw failure_for(code);
    }
    std::unique_lock lock(batch.mutex);
    // Before 3.8.1, a quiet server can sit on an answer until the next request: ZOOKEEPER-4537.
    patience_.wait(
        batch.answered, lock, [&] { return batch.awaited == 0; }, [&] { touch(); });
    std::size_t i = first;
    for (Call& call : batch.calls) take(i++, call);
    // The library reports a break before any answer that comes after it.
    if (broken_ && !options_.reconnects) throw failure_for(ZCONNECTIONLOSS);
  }
}

void Connection::establish() {
  const std::string& credentials = options_.credentials;
  if (!credentials.empty()) {
    // The library sends them ahead of all else, on this connection and on every later one.
    const int code = zoo_add_auth(handle_, "digest", credentials.data(),
                                  static_cast<int>(credentials.size()), nullptr, nullptr);
    if (code != ZOK) throw failure_for(code);
  }
  exchange(
      1, [&](std::size_t, Call& call) { return zoo_async(handle_, "/", Call::on_sync, &call); },
      [](std::size_t, const Call& call) {
        if (call.code != ZOK) throw failure_for(call.code);
      });
  session_ = SessionId{zoo_client_id(handle_)->client_id};
  granted_timeout_ = std::chrono::milliseconds(zoo_recv_timeout(handle_));
}

int Connection::send_query(const Query& query, Call& call) {
  const char* path = query.path.c_str();
  switch (query.kind) {
    case Query::Kind::stat: return zoo_aexists(handle_, path, 0, Call::on_stat, &call);
    case Query::Kind::value: return zoo_aget(handle_, path, 0, Call::on_value, &call);
    case Query::Kind::watched_value:
      ++watches_set_;
      return zoo_aget(handle_, path, 1, Call::on_value, &call);
    case Query::Kind::access: return zoo_aget_acl(handle_, path, Call::on_access, &call);
    case Query::Kind::children: break;
  }
  return zoo_aget_children2(handle_, path, 0, Call::on_children, &call);
}

std::vector<Node> Connection::read(const std::vector<Query>& queries) {
  std::vector<Node> nodes;
  exchange(
      queries.size(), [&](std::size_t i, Call& call) { return send_query(queries[i], call); },
      [&](std::size_t i, Call& call) {
        if (call.code == ZNOAUTH) throw denial_at(queries[i].path);
        if (call.code != ZOK && call.code != ZNONODE) throw failure_for(call.code);
        nodes.push_back(std::move(call.node));
      });
  return nodes;
}

int Connection::send_multi(const Multi& multi, Call& call) {
  const ACL_vector* access =
      options_.credentials.empty() ? &ZOO_OPEN_ACL_UNSAFE : &ZOO_CREATOR_ALL_ACL;
  std::vector<zoo_op_t> operations(multi.size());
  for (std::size_t i = 0; i < multi.size(); ++i) {
    using enum Operation::Kind;
    const Operation& each = multi[i];
    const char* path = each.path.c_str();
    const auto size = static_cast<int>(each.value.size());
    switch (each.kind) {
      case check: zoo_check_op_init(&operations[i], path, each.version); break;
      case remove: zoo_delete_op_init(&operations[i], path, each.version); break;
      case set:
        zoo_set_op_init(&operations[i], path, each.value.data(), size, each.version,
                        &call.last_set);
        break;
      case create:
      case create_ephemeral:
        zoo_create_op_init(&operations[i], path, each.value.data(), size, access,
                           each.kind == create ? ZOO_PERSISTENT : ZOO_EPHEMERAL, nullptr, 0);
    }
  }
  call.results.resize(multi.size());
  // Given an expired session, zoo_amulti frees pointers that it never set. And a write must not
  // wait in the library for whichever server it finds next.
  if (zoo_state(handle_) != ZOO_CONNECTED_STATE) return ZCONNECTIONLOSS;
  return zoo_amulti(handle_, static_cast<int>(multi.size()), operations.data(), call.results.data(),
                    Call::on_done, &call);
}

std::vector<Verdict> Connection::write_each(const std::vector<Multi>& multis) {
  std::ranges::for_each(multis, check_size);
  std::vector<Verdict> verdicts;
  exchange(
      multis.size(), [&](std::size_t i, Call& call) { return send_multi(multis[i], call); },
      [&](std::size_t i, const Call& call) {
        const auto failed = std::ranges::find(call.results, call.code, &zoo_op_result_t::err);
        const std::size_t at = failed == call.results.end() ? 0 : failed - call.results.begin();
        verdicts.push_back(
            {verdict_code_for(call.code), multis[i][at].path, stat_from(call.last_set)});
      });
  return verdicts;
}

std::vector<std::string> Connection::take_fired_watches() {
  const std::lock_guard lock(fired_mutex_);
  return std::exchange(fired_, {});
}

void Connection::move_to(const Endpoint& server) {
  if (std::exchange(options_.server, server) == server) return;
  // The library ignores a list that differs only in its ports, so one of another length goes first.
  const std::string host = as_host(server);
  zoo_set_servers(handle_, fmt::format("{0},{0}", host).c_str());
  zoo_set_servers(handle_, host.c_str());
  // A request wakes the library's thread, which is still waiting on the old socket.
  zoo_aexists(
      handle_, "/", 0, [](int, const Stat*, const void*) {}, nullptr);
}

void Connection::touch() {
  if (zoo_state(handle_) != ZOO_CONNECTED_STATE) return;
  zoo_aexists(
      handle_, "/", 0, [](int, const Stat*, const void*) {}, nullptr);
}

}  // namespace snowgun::zk
