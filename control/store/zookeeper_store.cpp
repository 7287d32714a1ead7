#include "control/store/zookeeper_store.h"

#include <utility>

#include "control/os/entropy.h"
#include "control/os/log.h"
#include "control/store/zookeeper/servers.h"
#include "control/store/zookeeper/write_plan.h"
#include "core/base/text.h"

namespace snowgun {
namespace {

constexpr int most_plans = 32;
constexpr std::size_t most_watches = 50'000;
// Nothing depends on the working session, but the library gives up on a server after 2/3 of this.
constexpr Nanos least_working_timeout = 10s;

zk::SessionId session_of(LeaseId lease) { return zk::SessionId{static_cast<std::int64_t>(lease)}; }

zk::SessionId lease_in(const Transaction& transaction) {
  LeaseId lease = LeaseId::none;
  for (const Write& write : transaction.writes) {
    if (!write.value || write.lease == LeaseId::none) continue;
    if (lease != LeaseId::none && lease != write.lease)
      throw zk::Failure(zk::Failure::Kind::rejected,
                        "a transaction can write under one lease only");
    lease = write.lease;
  }
  return session_of(lease);
}

// Of a line such as "Mode: leader".
std::string status_field(const std::string& status, const std::string& label) {
  const std::size_t at = status.find(label);
  if (at == std::string::npos) return "";
  const std::size_t start = at + label.size();
  return printable(status.substr(start, status.find_first_of("-,\n", start) - start));
}

}  // namespace

std::string explain_session_timeout(Nanos granted, Nanos lease) {
  const std::string length = describe_duration(granted);
  return fmt::format(
      "sessions last {}, and store.lease is {}, so {}", length, describe_duration(lease),
      granted < lease ? fmt::format("a host that is cut off for {} loses its ranges", length)
                      : fmt::format("a crashed host holds its ranges for {}", length));
}

ZooKeeperStore::ZooKeeperStore(ZooKeeperSettings settings)
    : settings_(std::move(settings)),
      paths_(settings_.root()),
      timeout_(settings_.timeout),
      patience_{timeout_.next(), interruption()},
      current_(random_seed() % settings_.servers.size()) {}

StoreReply ZooKeeperStore::execute(const StoreRequest& request) {
  if (auto excess = request.transaction.excess()) return StoreReply::failure(std::move(*excess));
  patience_ = {timeout_.next(), interruption()};
  try {
    connect();
    clock_.reset();
    StoreReply reply = attempt(request);
    reply.clock = clock_;
    timeout_.note(patience_.longest_wait, true);
    return reply;
  } catch (const zk::Failure& failure) {
    const std::string server = settings_.servers[current_];
    if (failure.kind == zk::Failure::Kind::no_answer) {
      timeout_.note(patience_.longest_wait, false);
      sessions_.discard(std::move(connection_));
      current_ = (current_ + 1) % settings_.servers.size();
    }
    return StoreReply::failure(fmt::format("ZooKeeper at {}: {}", server, failure.what()),
                               failure.kind == zk::Failure::Kind::over_quota);
  }
}

StoreReply ZooKeeperStore::attempt(const StoreRequest& request) {
  switch (request.kind) {
    case StoreRequest::Kind::grant_lease: return grant_lease(request.ttl);
    case StoreRequest::Kind::keep_alive: return keep_alive(session_of(request.lease));
    case StoreRequest::Kind::transact: break;
  }
  return transact(request.transaction);
}

StoreReply ZooKeeperStore::transact(const Transaction& transaction) {
  const auto read = [&](const Transaction& reads, zk::Zxid earliest) {
    return zk::read_snapshot(*connection_, paths_, lister_, reads, earliest);
  };
  const zk::SessionId lease = lease_in(transaction);
  Transaction with_conditions{.reads = transaction.reads, .pages = transaction.pages};
  for (const Condition& each : transaction.conditions) with_conditions.reads.push_back(each.key);
  const auto hold_in = [&](const Records& records) {
    return std::ranges::all_of(transaction.conditions,
                               [&](const Condition& each) { return zk::holds(each, records); });
  };

  // A multi is followed by another only if the server has said that it was not applied.
  for (int plans = 0; plans < most_plans; ++plans) {
    if (!transaction.writes.empty()) {
      if (const auto zxid = try_to_write(transaction, lease))
        return {.records = read(transaction, *zxid)};
    }
    // Only a fresh snapshot can show that a condition is false.
    const Records records = read(with_conditions, catch_up());
    const bool held = hold_in(records);
    if (held && !transaction.writes.empty()) continue;
    return {.outcome = held ? StoreReply::Outcome::done : StoreReply::Outcome::refused,
            .records = zk::select_read(transaction, records)};
  }
  throw zk::Failure(zk::Failure::Kind::rejected, "the keys to be written kept changing");
}

std::optional<zk::Zxid> ZooKeeperStore::try_to_write(const Transaction& transaction,
                                                     zk::SessionId lease) {
  auto multi = zk::plan_writes(*connection_, paths_, transaction);
  if (!multi) return std::nullopt;
  const bool is_leased = lease != zk::SessionId::none;
  // An ephemeral node belongs to the session that sends it, and an ended one can send nothing.
  const auto sender = is_leased ? sessions_.find(lease) : connection_;
  if (sender && is_leased) sender->move_to(address_);
  if (is_leased) multi->insert(multi->begin(), {zk::Operation::Kind::check, paths_.of(lease)});
  const zk::Verdict verdict = sender ? sender->write(*multi) : zk::Verdict{};
  if (!sender || (is_leased && !verdict.applied() && verdict.path == paths_.of(lease)))
    throw zk::Failure(zk::Failure::Kind::rejected, "the lease has ended");
  if (verdict.code == zk::Verdict::Code::denied) throw zk::denial_at(verdict.path);
  if (!verdict.applied()) return std::nullopt;
  clock_ = verdict.stat.modified_at;
  return is_leased ? catch_up() : verdict.stat.modified;
}

// A `sync` would not do: a leader that has been deposed, and does not know it, answers that alone.
zk::Zxid ZooKeeperStore::catch_up() {
  using enum zk::Operation::Kind;
  const std::string& root = paths_.root();
  zk::Verdict verdict = connection_->write({{set, root}});
  if (!verdict.applied() && verdict.code != zk::Verdict::Code::no_node) throw zk::denial_at(root);
  // A wiped store is recovered by its leader's clock too. A read must leave no node behind.
  for (std::string path = root; verdict.code == zk::Verdict::Code::no_node && !path.empty();
       path.resize(path.rfind('/')))
    verdict = connection_->write({{create, path}, {set, path}, {remove, path}});
  may_make_root_ = verdict.code != zk::Verdict::Code::denied;
  if (!verdict.applied()) return 0;
  clock_ = verdict.stat.modified_at;
  return verdict.stat.modified;
}

StoreReply ZooKeeperStore::grant_lease(Nanos ttl) {
  const auto session = open(address_, ttl, true);
  sessions_.add(session, ttl);
  try {
    zk::announce_session(*session, paths_);
  } catch (const zk::Failure&) {
    sessions_.end(session->session());
    throw;
  }
  const Nanos granted = session->granted_timeout();
  if (std::exchange(reported_timeout_, granted) != granted && abs(granted - ttl) >= 1ms)
    log(LogLevel::warning, "ZooKeeper's {}", explain_session_timeout(granted, ttl));
  return {.lease = LeaseId{static_cast<std::int64_t>(session->session())}};
}

// Asked on the working connection, which soon leaves a silent server. The lease's session follows.
StoreReply ZooKeeperStore::keep_alive(zk::SessionId lease) {
  const std::string path = paths_.of(lease);
  const zk::Verdict verdict = connection_->write({{zk::Operation::Kind::check, path}});
  if (verdict.code == zk::Verdict::Code::denied) throw zk::denial_at(path);
  if (!verdict.applied()) sessions_.end(lease);
  const auto session = sessions_.extend(lease);
  if (!session) return {.outcome = StoreReply::Outcome::refused};
  session->move_to(address_);
  session->touch();
  return {};
}

void ZooKeeperStore::connect() {
  if (connection_ && !connection_->has_broken() && connection_->watches_set() < most_watches)
    return;
  sessions_.discard(std::move(connection_));
  lister_ = {};
  for (std::size_t tried = 1;; ++tried) {
    try {
      return connect_to(settings_.servers[current_]);
    } catch (const zk::Failure&) {
      if (tried == settings_.servers.size() || patience_.stop.stop_requested()) throw;
      current_ = (current_ + 1) % settings_.servers.size();
    }
  }
}

void ZooKeeperStore::connect_to(const std::string& server) {
  std::string problem;
  for (const Endpoint& address : zk::addresses_of(server, patience_)) {
    try {
      connection_ = open(address, std::max(least_working_timeout, 2 * settings_.timeout), false);
      address_ = address;
      return;
    } catch (const zk::Failure& failure) {
      problem = failure.what() == zk::connection_lost ? zk::why_not_serving(address, patience_)
                                                      : failure.what();
    }
  }
  throw zk::Failure(zk::Failure::Kind::no_answer, problem);
}

std::shared_ptr<zk::Connection> ZooKeeperStore::open(const Endpoint& server, Nanos timeout,
                                                     bool reconnects) {
  auto connection = std::make_shared<zk::Connection>(
      zk::Connection::Options{
          server, timeout, settings_.user.empty() ? "" : settings_.user + ':' + settings_.password,
          reconnects},
      patience_);
  try {
    connection->establish();
  } catch (const zk::Failure&) {
    sessions_.discard(std::move(connection));
    throw;
  }
  return connection;
}

ZooKeeperStore::Inspection ZooKeeperStore::inspect(Nanos lease) {
  connect();
  const std::string status = zk::status_of(address_, patience_);
  const std::string version = status_field(status, "version: ");
  using enum Inspection::Namespace;
  catch_up();
  const zk::Node root = connection_->read({{zk::Query::Kind::access, paths_.root()}}).front();
  const bool exists =
      connection_->read({{zk::Query::Kind::stat, paths_.root()}}).front().stat.has_value();
  const auto if_absent = may_make_root_ ? absent : cannot_be_made;
  return {version.empty() ? "" : fmt::format("{}, {}", version, status_field(status, "Mode: ")),
          open(address_, lease, false)->granted_timeout(),
          !exists               ? if_absent
          : root.is_open_to_all ? open_to_all
                                : closed};
}

}  // namespace snowgun
