// Many hosts and streams on one store: what a call costs, and what a host must still notice.
#include <fmt/core.h>

#include "core/admin/advance.h"
#include "core/admin/followers.h"
#include "core/store/claims.h"
#include "tests/support/property.h"
#include "tests/support/test_host.h"

namespace snowgun {

struct TestFleet {
  void add_streams(std::size_t count, const StreamKind& kind = SnowflakeSpec{.pool = {{0, 1024}}}) {
    for (; count > 0; --count)
      streams.push_back(
          {.name = streams.empty() ? "default" : fmt::format("s{}", streams.size()), .kind = kind});
  }
  TestHost& add_host(const HostState& host_state = {}) {
    TestHost& host = hosts.emplace_back(store, ++seeds, host_state, "memory", cores, sizes);
    host.moment = hosts.front().moment;
    for (const StreamSpec& spec : streams) host.keeper.add_stream(spec);
    return host;
  }
  void start(std::size_t count) {
    for (; count > 0; --count) add_host().run();
  }
  // Each host takes one step in turn, so that they meet wherever they can.
  void run_for(Nanos span) {
    constexpr Nanos interval = 10ms;
    for (; span >= 0ns; span -= interval) {
      while (std::ranges::count_if(hosts, &TestHost::step) > 0) {
      }
      for (TestHost& host : hosts) host.pass(interval);
    }
  }
  [[nodiscard]] std::size_t total(std::size_t TestHost::*count) const {
    std::size_t sum = 0;
    for (const TestHost& host : hosts) sum += host.*count;
    return sum;
  }
  static std::string ranges_of(const TestHost& host) {
    std::string text;
    for (const auto& [name, report] : host.keeper.report().streams) {
      for (const Permit& permit : report.permits)
        text += permit.status == Status::ok ? permit.range.text() + ' ' : "none ";
    }
    return text;
  }
  [[nodiscard]] bool all_have_ranges() const {
    return std::ranges::none_of(hosts, [](const TestHost& host) {
      return ranges_of(host).find("none") != std::string::npos;
    });
  }

  MemoryStore store;
  std::vector<StreamSpec> streams;
  std::size_t cores = 1;
  ViewSizes sizes;
  std::uint64_t seeds = 0;
  std::deque<TestHost> hosts;
};

class FleetTest : public testing::Test, protected TestFleet {};

TEST(Fleet, ARefillReadsAsMuchWhateverElseTheStoreHolds) {
  const auto cost_of_refill = [](std::size_t hosts, std::size_t streams) {
    TestFleet fleet;
    fleet.add_streams(1, CounterSpec{});
    fleet.add_streams(streams);
    fleet.start(hosts);
    TestHost& host = fleet.hosts.back();
    host.calls = host.bytes_read = 0;
    EXPECT_EQ(host.ask(1000).count, 1000U);
    host.run();
    EXPECT_EQ(host.ask(1000).count, 1000U);
    EXPECT_EQ(host.calls, 1U);
    return host.bytes_read;
  };
  EXPECT_LE(cost_of_refill(12, 30), cost_of_refill(1, 1) + 10);  // some numbers have more digits
}

TEST_F(FleetTest, HostsThatStartTogetherTakeTurns) {
  add_streams(8);
  start(1);
  for (int i = 0; i < 12; ++i) add_host();
  const std::size_t before = total(&TestHost::refusals);
  std::size_t refused_claims = 0;
  for (int round = 0; round < 5000 && !all_have_ranges(); ++round) {
    for (TestHost& host : hosts) {
      const KeeperAction action = host.keeper.next_action(host.moment);
      const auto* request = std::get_if<StoreRequest>(&action);
      const std::size_t refusals = host.refusals;
      host.carry_out(action);
      if (request != nullptr && request->transaction.writes.size() > streams.size())
        refused_claims += host.refusals - refusals;
      host.pass(1ms);
    }
  }
  EXPECT_TRUE(all_have_ranges());
  EXPECT_GT(total(&TestHost::refusals), before);  // they did meet, at the turn
  EXPECT_EQ(refused_claims, 0U);
  run_for(0s);
  EXPECT_FALSE(store.records().contains(Ledger::turn_key));
}

TEST_F(FleetTest, ATurnWhoseHolderHasStalledIsTakenOver) {
  add_streams(1);
  start(1);
  store.execute({.transaction = {.writes = {{Ledger::turn_key, encode(TurnRecord{"frozen"})}}}},
                {});
  add_host();
  run_for(TestHost::lease / 4);
  EXPECT_FALSE(all_have_ranges());
  run_for(TestHost::lease / 2);
  EXPECT_TRUE(all_have_ranges());
}

TEST_F(FleetTest, AfterAPowerCutEachHostHasItsOwnRangesAgain) {
  cores = 2;
  add_streams(3);
  start(6);
  std::vector<std::pair<HostState, std::string>> before;
  for (const TestHost& host : hosts) before.emplace_back(host.disk, ranges_of(host));
  for (const Nanos outage : {Nanos(0s), Nanos(3h)}) {
    Moment moment = hosts.front().moment;
    moment = {moment.now + outage, moment.boot + outage};
    hosts.clear();
    std::ranges::reverse(before);
    for (const auto& [host_state, ranges] : before) add_host(host_state).moment = moment;
    run_for(1s);
    for (std::size_t i = 0; i < hosts.size(); ++i) {
      EXPECT_EQ(ranges_of(hosts[i]), before[i].second);
      before[i].first = hosts[i].disk;
    }
  }
  EXPECT_EQ(ledger_in(store).tenures().size(), hosts.size());
}

TEST_F(FleetTest, ANewHostLeavesTheRangeOfOneThatHasJustStoppedButNotForEver) {
  add_streams(1);
  start(1);
  hosts[0].keeper.stop();
  hosts[0].run();
  start(1);
  EXPECT_EQ(ranges_of(hosts[1]), "1 ");
  hosts[0].pass(11min);
  start(1);
  EXPECT_EQ(ranges_of(hosts[2]), "0 ");
}

// The store refuses a transaction that is too large, so these would never get their ranges.
TEST_F(FleetTest, ClaimsOfManyCoresInManyStreamsFitTheStore) {
  cores = 16;
  add_streams(64);
  start(10);
  EXPECT_TRUE(all_have_ranges());
}

TEST_F(FleetTest, OneWideRangeCanReplaceThoseOfMoreOwnersThanATransactionCanName) {
  add_streams(1, SnowflakeSpec{.pool = {{0, 256}}, .workers_per_core = 256});
  StreamRecord record{.identity = streams[0].identity()};
  for (std::uint32_t worker = 0; worker < 256; ++worker) {
    const std::string token = std::to_string(worker);
    record.holdings.push_back({{worker, 1}, {}, token});
    store.execute(
        {.transaction =
             {.writes = {{Ledger::tenure_key(token),
                          encode(
                              Tenure{token, "", 1, test_time - 1s + worker * 1ms, {}, false})}}}},
        {});
  }
  store.execute({.transaction = {.writes = {{Ledger::stream_key("default"), encode(record)}}}}, {});
  start(1);
  EXPECT_EQ(hosts[0].keeper.report().streams.at("default").permits.at(0).floor,
            test_time - 1s + 255ms);
}

TEST_F(FleetTest, ADeadHostWithAVeryLongNameHoldsNobodyUp) {
  add_streams(1);
  Records records;
  for (const std::size_t size : {900'000, 901'000, 1'550'000})
    records[Ledger::tenure_key(std::to_string(size))] =
        encode(Tenure{"old", std::string(size, 'n')});
  store = MemoryStore(records);
  start(1);
  run_for(1s);
  EXPECT_TRUE(all_have_ranges());
  EXPECT_EQ(hosts[0].keeper.report().failures, 0U);
  EXPECT_EQ(ledger_in(store).tenures().size(), 2U);  // its own, and one that no request can carry
}

TEST_F(FleetTest, ARecordThatCanGrowNoMoreIsReportedAndNotRetried) {
  add_streams(1);
  StreamRecord record{.identity = streams[0].identity()};
  record.adopted.emplace(max_transaction_bytes / 2, 'x');
  store.execute({.transaction = {.writes = {{Ledger::stream_key("default"), encode(record)}}}}, {});
  start(1);
  run_for(1s);
  EXPECT_TRUE(hosts[0].keeper.report().streams.at("default").record_full);
  EXPECT_EQ(hosts[0].keeper.report().failures, 0U);
}

// With no reading in rotation, only the change log can tell a host of a change.
class ChangeLogTest : public FleetTest {
 protected:
  ChangeLogTest() {
    sizes = {.tenures_in_sample = 1, .rotation_bytes = 0, .batch_bytes = 1};
    add_streams(ChangeLog::most_streams + 4);
  }
  [[nodiscard]] UnixTime floor_in(const StreamSpec& spec) const {
    return hosts.front().keeper.report().streams.at(spec.name).permits.at(0).floor;
  }
};

TEST_F(ChangeLogTest, AHostHasActedOnEveryAdvanceBeforeItSeemsToHaveFollowed) {
  start(1);
  TestHost& host = hosts[0];
  StoreEditor editor = editor_of(store, host.moment);
  for (const std::size_t count :
       {std::size_t{1}, std::size_t{1}, ChangeLog::most_streams, streams.size()}) {
    const UnixTime time = host.moment.now + 1s;
    for (std::size_t i = 0; i < count; ++i) advance_ceilings(editor, streams[i], time);
    const auto one_step = [&](Nanos) {
      if (!host.step()) host.pass(100ms);
    };
    EXPECT_TRUE(wait_for_hosts(editor_of(store, host.moment), {"default"}, {}, one_step).empty());
    for (std::size_t i = 0; i < count; ++i) EXPECT_EQ(floor_in(streams[i]), time) << count;
  }
}

TEST_F(ChangeLogTest, ALogThatWasDeletedAndMadeAgainHidesNoAdvance) {
  start(1);
  StoreEditor editor = editor_of(store, hosts[0].moment);
  for (const Nanos ahead : {1s, 2s}) {
    store.execute({.transaction = {.writes = {{Ledger::changes_key, std::nullopt}}}}, {});
    advance_ceilings(editor, streams[0], test_time + ahead);
    run_for(TestHost::lease / 4);
    EXPECT_EQ(floor_in(streams[0]), test_time + ahead);
  }
}

TEST_F(ChangeLogTest, ACommandThatNeverPausesDoesNotStopRenewals) {
  start(1);
  TestHost& host = hosts[0];
  StoreEditor editor = editor_of(store, host.moment);
  for (int step = 0; step < 600; ++step) {
    advance_ceilings(editor, streams[1], test_time);
    host.step();
    host.pass(10ms);
    ASSERT_EQ(host.ask().status, Status::ok) << step;
  }
}

TEST_F(FleetTest, AnotherHostsCountIsKeptThoughItOnceHadAHigherOne) {
  start(1);
  for (const std::uint64_t commits : {100, 2}) {
    store.execute({.transaction = {.writes = {{"retired/other/100", std::nullopt},
                                              {Ledger::tenure_key(std::to_string(commits)),
                                               encode(Tenure{"other", "", commits})}}}},
                  {});
    run_for(TestHost::lease);
    ASSERT_EQ(ledger_in(store).tenures().size(), 1U);
    EXPECT_EQ(ledger_in(store).commits_of("other"), commits);
  }
}

TEST_F(FleetTest, ReadingInRotationFindsARecordThatWasEditedByHand) {
  add_streams(40);
  start(1);
  store.execute({.transaction = {.writes = {{Ledger::stream_key("s9"), R"({"format":2})"}}}}, {});
  run_for(2 * TestHost::lease);
  EXPECT_THAT(hosts[0].keeper.report().streams.at("s9").conflict, testing::HasSubstr("format 2"));
}

TEST_F(FleetTest, SamplesOfTheRollCloseTheDeadAndNeverTheLiving) {
  add_streams(1);
  start(20);
  for (const char* stray : {"0", "00", "000", "1", "11", "111", "2"})
    store.execute({.transaction = {.writes = {{Ledger::live_key(stray), "{}"}}}}, {});
  const std::string dead = hosts.back().disk.token;
  hosts.pop_back();
  run_for(3 * TestHost::lease);
  EXPECT_FALSE(is_open(ledger_in(store), dead));
  for (const TestHost& host : hosts) {
    EXPECT_EQ(host.keeper.report().leases_lost, 0U);
    EXPECT_EQ(host.keeper.report().vote.hosts, hosts.size());
    EXPECT_FALSE(host.keeper.report().vote.apart);
  }
}

TEST_F(FleetTest, AStreamThatWasCreatedForAHostYetToStartIsNotReported) {
  add_streams(1);
  start(1);
  StoreEditor editor = editor_of(store, hosts[0].moment);
  const StreamIdentity identity = StreamSpec{.kind = CounterSpec{}}.identity();
  for (const std::string name : {"created", "left"}) {
    editor.change({Ledger::stream_key(name)}, [&](const Ledger&) -> Transaction {
      const StreamRecord record{.identity = identity, .vouched = name == "created"};
      return {.writes = {{Ledger::stream_key(name), encode(record)}}};
    });
  }
  run_for(TestHost::lease);
  EXPECT_THAT(hosts[0].keeper.report().unnamed_streams, testing::ElementsAre("left"));
}

TEST_F(FleetTest, AStreamThatOnlyOtherHostsServeIsNotReportedUntilTheyHaveGone) {
  add_streams(1);
  start(12);
  add_streams(1, CounterSpec{});
  start(1);
  const auto reports = [&] {
    return std::ranges::count_if(
        hosts, [](const TestHost& host) { return !host.keeper.report().unnamed_streams.empty(); });
  };
  for (int step = 0; step < 60; ++step) {
    run_for(100ms);
    ASSERT_EQ(reports(), 0);
  }
  hosts.pop_back();
  run_for(4 * TestHost::lease);
  EXPECT_EQ(reports(), 12);
}

// Every write waits this long for the disk.
TEST(KeeperOnASlowDisk, NeverRunsOutOfCeilingWhileCountersAreRefilled) {
  MemoryStore store;
  TestHost host(store, 1, {}, file_store_name);
  host.keeper.add_stream(snowflake_stream());
  host.keeper.add_stream({.name = "count", .kind = CounterSpec{}});
  host.run();
  for (int step = 0; step < 200; ++step) {
    host.ask({.count = 50'000, .stream = crc32c("count")});
    const KeeperAction action = host.keeper.next_action(host.moment);
    const auto* request = std::get_if<StoreRequest>(&action);
    if (std::holds_alternative<SaveState>(action) ||
        (request != nullptr && !request->transaction.writes.empty()))
      host.pass(510ms);
    ASSERT_EQ(host.ask().status, Status::ok) << step;
    if (!host.carry_out(action)) host.pass(50ms);
    ASSERT_GT(host.disk.committed_at, host.moment.now - 3 * TestHost::lease);
  }
}

TEST(KeeperOnItsOwnDisk, AfterACrashItsFloorCoversCommitsThatItsStateLacked) {
  MemoryStore store;
  TestHost host(store, 1, {}, file_store_name);
  host.keeper.add_stream(snowflake_stream());
  host.run();
  host.pass(1s);
  host.carry_out(host.run_until<PublishPermits>());
  const UnixTime ceiling = host.keeper.report().streams.at("default").permits.at(0).ceiling;
  ASSERT_LT(host.disk.ceiling, ceiling);
  TestHost again(store, 2, host.disk, file_store_name);
  again.moment = host.moment;
  again.run();
  EXPECT_EQ(again.keeper.report().host_floor, ceiling);
}

}  // namespace snowgun
