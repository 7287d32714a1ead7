// What ZooKeeper does not give by itself: comparisons of values, and reads of one instant.
// SNOWGUN_TEST_ZOOKEEPER lists the members of an ensemble, with commas between.
#include <gtest/gtest.h>

#include <thread>

#include "control/os/entropy.h"
#include "control/store/zookeeper/history.h"
#include "control/store/zookeeper/write_plan.h"
#include "control/store/zookeeper_store.h"
#include "core/base/text.h"

namespace snowgun::zk {

using enum StoreReply::Outcome;

TEST(ZooKeeperPaths, AreTheStoredFormat) {
  const Paths paths("/ns");
  EXPECT_EQ(paths.of(Entry{"ledger/meta"}), "/ns/records/ledger/meta=");
  EXPECT_EQ(paths.of(Entry{"ledger/streams/..a é"}), "/ns/records/ledger/streams/%2E.a%20%C3%A9=");
  EXPECT_EQ(paths.of(Entry{"counters/./1234"}), "/ns/records/counters/%2E/1234=");
  EXPECT_EQ(paths.of(Entry{"counters/a/123456789"}), "/ns/records/counters/a/1234+/5678+/9=");
  EXPECT_EQ(paths.of(Entry{"retired/host/12345"}), "/ns/records/retired/host/12345=");
  EXPECT_EQ(paths.of(SessionId{-2}), "/ns/sessions/fffffffffffffffe");
  // CRC-32C's check value is E3069283.
  EXPECT_EQ(paths.deletions_of("123456789"), "/ns/deletions/123456789-283");
  EXPECT_FALSE(paths.child_of({"counters/a/", true}, "12345="));
  EXPECT_FALSE(paths.child_of({"ledger/", true}, "%6Deta="));
}

TEST(ZooKeeperHistory, VouchesOnlyForWhatCannotHaveDiffered) {
  const auto reading = [](Zxid created, Zxid modified, int version, std::uint32_t removals = 0) {
    const NodeStat directory{.children_changed = created, .removals = removals};
    return RecordReading{{NodeStat{created, modified, 0, version}, std::to_string(modified)},
                         directory};
  };
  History history(10);
  history.begin_pass();
  history.note_record("/d/k", reading(5, 20, 3));
  history.begin_pass();
  const auto at_20 = [&](const RecordReading& now) -> std::string {
    const Node* node = history.at_instant("/d/k", now);
    return node == nullptr ? "unknown" : node->stat ? node->value : "absent";
  };
  EXPECT_EQ(at_20(reading(5, 20, 3)), "20");
  EXPECT_EQ(at_20(reading(5, 21, 4)), "20");
  EXPECT_EQ(at_20(reading(5, 22, 5)), "unknown");
  EXPECT_EQ(at_20(reading(20, 25, 4, 2)), "unknown");
  EXPECT_EQ(at_20(reading(21, 21, 0, 2)), "unknown");
  EXPECT_EQ(at_20({{}, NodeStat{.children_changed = 20, .removals = 2}}), "absent");
  EXPECT_EQ(at_20({{}, NodeStat{.children_changed = 21, .removals = 2}}), "unknown");
}

class ZooKeeper : public testing::Test {
 protected:
  void SetUp() override {
    const char* listed = secure_getenv("SNOWGUN_TEST_ZOOKEEPER");
    if (listed == nullptr) GTEST_SKIP() << "SNOWGUN_TEST_ZOOKEEPER is not set";
    for (const std::string_view each : split(listed, ",")) servers.emplace_back(each);
    store = open(0);
    connection.emplace(Connection::Options{Endpoint::parse(servers.front(), 0), 10s}, patience);
    connection->establish();
  }

  [[nodiscard]] std::unique_ptr<Store> open(std::size_t member) const {
    return std::make_unique<ZooKeeperStore>(ZooKeeperSettings{
        .servers = {servers[member % servers.size()]}, .name_space = name_space, .timeout = 20s});
  }
  static Records commit(Store& on, Transaction transaction) {
    StoreReply reply = on.execute({.transaction = std::move(transaction)});
    EXPECT_EQ(reply.outcome, done) << reply.error;
    return std::move(reply.records);
  }
  void put(const std::string& key, std::optional<std::string> value) {
    commit(*store, {.writes = {{key, std::move(value)}}});
  }
  // Whether a multi is applied if it arrives only after `meanwhile`.
  bool lands_after(const Transaction& transaction, const std::function<void()>& meanwhile) {
    const Multi multi = plan_writes(*connection, paths, transaction).value();
    meanwhile();
    return connection->write(multi).applied();
  }
  // Calls `step` again and again on a thread and a member of its own, until the result is dropped.
  template <class Step>
  std::jthread keep_doing(std::size_t member, Step step) {
    return std::jthread([step, own = open(member)](const std::stop_token& stop) {
      for (std::uint64_t round = 1; !stop.stop_requested() && !HasFailure(); ++round)
        step(*own, round);
    });
  }

  std::vector<std::string> servers;
  std::string name_space = fmt::format("test-{:x}", random_seed());
  Paths paths{'/' + name_space};
  Patience patience{20s};
  std::optional<Connection> connection;
  std::unique_ptr<Store> store;
};

TEST_F(ZooKeeper, ALateWriteFailsIfItsKeyWasDeletedAndMadeAgain) {
  put("k", "old");
  const Transaction late{{{"k", "old"}}, {{"other", "1"}}};
  EXPECT_TRUE(lands_after(late, [&] { put("neighbour", "1"), put("neighbour", {}); }));
  EXPECT_FALSE(lands_after(late, [&] { put("k", {}), put("k", "new"); }));
}

TEST_F(ZooKeeper, ALateWriteFailsIfItsKeyEndedWithALeaseAndWasMadeAgain) {
  auto holder = open(0);
  const LeaseId lease = holder->execute({.kind = StoreRequest::Kind::grant_lease, .ttl = 9s}).lease;
  commit(*holder, {.writes = {{"k", "old", lease}}});
  const Transaction late{{{"k", "old"}}, {{"other", "1"}}};
  EXPECT_TRUE(lands_after(late, [] {}));
  EXPECT_FALSE(lands_after(late, [&] {
    holder.reset();
    commit(*store, {{{"k", {}}}, {{"k", "new"}}});
  }));
}

TEST_F(ZooKeeper, ALateWriteFailsIfAnAbsentKeyHasAppeared) {
  EXPECT_FALSE(lands_after({{{"a", {}}}, {{"other", "1"}}}, [&] { put("a", "1"); }));
  EXPECT_FALSE(lands_after({.writes = {{"b", {}}}}, [&] { put("b", "1"); }));
}

// As in a backup from before its reads, the session's node has another version.
TEST_F(ZooKeeper, ALateWriteFailsOnceItsSessionHasPlannedAnother) {
  const Transaction late{.writes = {{"k", "1"}}};
  EXPECT_FALSE(lands_after(late, [&] { plan_writes(*connection, paths, late); }));
}

TEST_F(ZooKeeper, ListsADirectoryAgainOnlyWhenItsChildrenChange) {
  Lister lister;
  const auto list = [&] { return lister.list(*connection, paths, {{"d/", true}}).front(); };
  put("d/a", "1");
  const auto first = list();
  put("d/a", "2");
  EXPECT_EQ(list(), first);
  commit(*store, {.writes = {{"d/a", {}}, {"d/b", "1"}}});
  EXPECT_EQ(list()->entries, (std::vector<Entry>{{"d/b"}}));
}

TEST_F(ZooKeeper, EveryMemberSeesAWriteAtOnce) {
  const auto reader = open(1);
  const auto writer = open(2);
  for (int i = 0; i < 60; ++i) {
    const std::string value = std::to_string(i);
    commit(*store, {.writes = {{"k", value}}});
    ASSERT_EQ(commit(*reader, {.reads = {"k"}}), (Records{{"k", value}}));
    commit(*store, {.writes = {{"j", value}}});
    commit(*writer, {{{"j", value}}, {{"other", value}}});
  }
}

TEST_F(ZooKeeper, RivalsLoseNoIncrement) {
  put("n", "0");
  std::atomic<std::uint64_t> wins = 0;
  const auto increment = [&](Store& own, std::uint64_t) {
    const std::string seen = commit(own, {.reads = {"n"}})["n"];
    const std::string next = std::to_string(std::stoull(seen) + 1);
    StoreReply reply = own.execute({.transaction = {{{"n", seen}}, {{"n", next}}, {"n"}}});
    ASSERT_TRUE(reply.answered()) << reply.error;
    EXPECT_GT(std::stoull(reply.records["n"]), std::stoull(seen));
    wins += reply.outcome == done ? 1 : 0;
  };
  {
    const std::array rivals{keep_doing(0, increment), keep_doing(1, increment),
                            keep_doing(2, increment)};
    while (wins < 60 && !HasFailure()) std::this_thread::sleep_for(10ms);
  }
  EXPECT_EQ(commit(*store, {.reads = {"n"}})["n"], std::to_string(wins));
}

// Every write keeps the two halves of the ledger alike, so a torn read shows.
TEST_F(ZooKeeper, ReadsALargeLedgerAtOneInstantWhileHostsWrite) {
  constexpr std::uint64_t hosts = 1000;
  const auto both = [](const std::string& name, const std::optional<std::string>& value) {
    return Transaction{.writes = {{"l/a/" + name, value}, {"l/b/" + name, value}}};
  };
  for (std::uint64_t host = 0; host < hosts;) {
    Transaction some;
    for (int i = 0; i < 50; ++i) some.join(both(std::to_string(host++), "0"));
    commit(*store, some);
  }
  const auto renew = [&](Store& own, std::uint64_t round) {
    commit(own, both(std::to_string(round * 7 % hosts), std::to_string(round)));
  };
  const auto hammer = [&](Store& own, std::uint64_t round) {
    commit(own, both("busy", std::to_string(round)));
  };
  const auto come_and_go = [&](Store& own, std::uint64_t round) {
    commit(own, both(fmt::format("guest-{}", round), "0"));
    commit(own, both(fmt::format("guest-{}", round - 1), {}));
    std::this_thread::sleep_for(100ms);
  };
  const std::array writers{keep_doing(1, renew), keep_doing(2, hammer), keep_doing(0, come_and_go)};
  std::set<Records> seen;
  while (seen.size() < 5 && !HasFailure()) {
    std::array<Records, 2> halves;
    for (const auto& [key, value] : commit(*store, {.reads = {"l/"}}))
      halves.at(key[2] - 'a')[key.substr(4)] = value;
    ASSERT_GE(halves[0].size(), hosts);
    ASSERT_TRUE(halves[0] == halves[1]);
    seen.insert(halves[0]);
  }
}

TEST_F(ZooKeeper, AnInterruptedStoreFailsAtOnce) {
  put("k", "1");
  store->interrupt();
  EXPECT_TRUE(store->execute({.transaction = {.reads = {"k"}}}).error.ends_with("interrupted"));
}

}  // namespace snowgun::zk
