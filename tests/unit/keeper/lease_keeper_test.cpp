#include "core/keeper/lease_keeper.h"

#include "core/admin/store_life.h"
#include "core/store/claims.h"
#include "tests/support/property.h"
#include "tests/support/test_host.h"

namespace snowgun {

class KeeperTest : public testing::Test {
 protected:
  static constexpr Nanos renewal_interval = TestHost::lease / renewals_per_lease;
  static constexpr Nanos reach = TestHost::lease * 9 / 10;  // of a ceiling, from its renewal

  KeeperTest() { host.keeper.add_stream(spec); }

  // The pool is one range, so that every owner has the same workers.
  static StreamSpec one_range() {
    return {.name = "default", .kind = SnowflakeSpec{.pool = {{0, 16}}, .workers_per_core = 16}};
  }
  TestHost& start(std::uint64_t seed, const HostState& host_state = {}) {
    TestHost& other = others.emplace_back(store, seed, host_state);
    other.moment = host.moment;
    other.keeper.add_stream(spec);
    other.run();
    return other;
  }

  [[nodiscard]] UnixTime time_of(const Grant& grant) const {
    EXPECT_EQ(grant.status, Status::ok);
    const Layout& layout = spec.snowflake().layout;
    return layout.start_of(layout.decompose(grant.value).tick);
  }
  [[nodiscard]] Tenure stored_tenure(const std::string& token) const {
    return decode<Tenure>(store.records().at(Ledger::tenure_key(token)), token);
  }
  static Permit permit_of(const TestHost& owner) {
    return owner.keeper.report().streams.at("default").permits.at(0);
  }
  void operate(const Transaction& transaction) {
    ASSERT_EQ(store.execute({.transaction = transaction}, host.moment.boot).outcome,
              StoreReply::Outcome::done);
  }

  const StreamSpec spec = one_range();
  MemoryStore store;
  TestHost host{store};
  std::deque<TestHost> others;
};

TEST(KeeperOnItsOwnDisk, RenewsHalfAsOftenAndNeverRunsOutOfCeiling) {
  MemoryStore store;
  TestHost host(store, 1, {}, file_store_name);
  host.keeper.add_stream(snowflake_stream());
  EXPECT_EQ(host.run_until<Wait>().until, host.moment.boot + TestHost::lease / 3);
  const std::uint64_t before = host.keeper.report().renewals;
  for (int step = 0; step < 700; ++step) {
    host.run_for(10ms);
    ASSERT_GT(host.keeper.report().streams.at("default").permits.at(0).ceiling,
              host.moment.now + 1100ms);
  }
  EXPECT_EQ(host.keeper.report().renewals - before, 10U);
}

TEST_F(KeeperTest, RefusesUntilItHasClaimedAndThenRestsUntilTheRenewal) {
  EXPECT_EQ(host.ask().status, Status::no_lease);
  EXPECT_EQ(host.run_until<Wait>().until, host.moment.boot + renewal_interval);
  EXPECT_EQ(time_of(host.ask()), test_time);
}

TEST_F(KeeperTest, ACeilingIsStoredThenSavedAndOnlyThenPublished) {
  host.run();
  host.pass(1s);
  const HostState wanted = host.run_until<SaveState>().host_state;
  EXPECT_EQ(stored_tenure(wanted.token).ceiling, test_time + 1s + reach);
  EXPECT_EQ(wanted.ceiling, test_time + 1s + reach);
  EXPECT_EQ(permit_of(host).ceiling, test_time + reach);

  host.pass(1s);
  host.keeper.on_saved();
  EXPECT_EQ(host.keeper.report().last_renewal_took, 0s);  // it measures the store, not the disk
  EXPECT_EQ(host.ask().status, Status::no_lease);
  host.carry_out(host.run_until<PublishPermits>());
  EXPECT_EQ(host.ask().status, Status::ok);
}

TEST_F(KeeperTest, ASaveThatFailsRaisesNoCeilingAndCountsAsNoRenewal) {
  host.run();
  host.pass(renewal_interval);
  host.run_until<SaveState>();
  host.keeper.on_save_failed("the disk is full", host.moment);
  host.run();
  EXPECT_EQ(permit_of(host).ceiling, test_time + reach);
  EXPECT_EQ(host.keeper.report().error, "the disk is full");
  EXPECT_EQ(host.keeper.report().renewals, 1U);

  host.run_for(200ms);
  EXPECT_EQ(permit_of(host).ceiling, test_time + renewal_interval + reach);
  EXPECT_EQ(host.keeper.report().error, "");
}

TEST_F(KeeperTest, TheCeilingCountsFromWhenTheKeepaliveWasSent) {
  host.run();
  host.pass(1s);
  const auto keep_alive = host.run_until<StoreRequest>();
  ASSERT_EQ(keep_alive.kind, StoreRequest::Kind::keep_alive);
  host.pass(300ms);
  host.carry_out(keep_alive);
  host.run();
  EXPECT_EQ(permit_of(host).ceiling, test_time + 1s + reach);
}

TEST_F(KeeperTest, WithoutRenewalsItStopsAtTheCeiling) {
  host.run();
  host.pass(reach);
  EXPECT_EQ(host.ask().status, Status::ok);
  host.pass(1ns);
  EXPECT_EQ(host.ask().status, Status::no_lease);
}

TEST_F(KeeperTest, AFailedWriteIsFollowedByAPauseAndARead) {
  host.run();
  host.pass(renewal_interval);
  host.step();
  store.execute(host.run_until<StoreRequest>(), host.moment.boot);
  host.keeper.on_reply(StoreReply::failure("timed out"), host.moment);
  EXPECT_FALSE(host.step());
  host.pass(200ms);
  const auto next = host.run_until<StoreRequest>();
  EXPECT_TRUE(next.transaction.writes.empty());
  EXPECT_THAT(next.transaction.reads, testing::Contains(Ledger::tenure_key(host.disk.token)));
}

TEST_F(KeeperTest, AStoreSlowerThanTheRenewalsStillLeavesTurnsForClaims) {
  for (int call = 0; call < 12; ++call) {
    const auto request = host.run_until<StoreRequest>();
    host.pass(renewal_interval + 1ms);
    host.carry_out(request);
  }
  EXPECT_EQ(host.ask().status, Status::ok);
}

TEST_F(KeeperTest, ALostLeaseStopsNothingAndTheRangeComesUnderTheNextTenure) {
  host.run();
  const std::string first_token = host.disk.token;
  const WorkerRange range = permit_of(host).range;
  store.revoke(store.leases().at(0));
  host.pass(renewal_interval);
  while (host.step()) ASSERT_EQ(host.ask().status, Status::ok);

  EXPECT_NE(host.disk.token, first_token);
  EXPECT_EQ(host.keeper.report().leases_lost, 1U);
  EXPECT_EQ(holdings_of(ledger_in(store), "default", host.disk.token).at(0).range, range);
}

TEST_F(KeeperTest, ACleanStopLowersTheCeilingToTheLastTickIssued) {
  host.run();
  host.pass(5ms);
  const UnixTime last = time_of(host.ask());
  host.pass(5ms);
  host.keeper.stop();
  EXPECT_EQ(host.ask().status, Status::no_lease);
  EXPECT_FALSE(host.keeper.stopped());
  host.run();
  EXPECT_TRUE(host.keeper.stopped());
  EXPECT_FALSE(stored_tenure(host.disk.token).open);
  EXPECT_EQ(permit_of(start(2)).floor, last);
}

TEST_F(KeeperTest, AStopSavesTheLastTickBeforeItTriesTheStore) {
  host.run();
  const UnixTime last = time_of(host.ask());
  host.keeper.stop();
  host.run_until<StoreRequest>();
  EXPECT_EQ(host.disk.ceiling, last);
}

TEST_F(KeeperTest, AStopReleasesTheRangesThoughEverySaveFails) {
  host.run();
  host.keeper.stop();
  for (int turn = 0; turn < 10 && !host.keeper.stopped(); ++turn) {
    const KeeperAction action = host.keeper.next_action(host.moment);
    if (std::holds_alternative<SaveState>(action)) {
      host.keeper.on_save_failed("the disk is full", host.moment);
    } else {
      host.carry_out(action);
    }
  }
  EXPECT_TRUE(host.keeper.stopped());
  EXPECT_FALSE(stored_tenure(host.disk.token).open);
}

TEST_F(KeeperTest, AStopBetweenAReplyAndItsSavePublishesNoRange) {
  host.run();
  host.pass(renewal_interval);
  host.step();
  host.step();
  ASSERT_TRUE(host.keeper.is_mid_step());
  host.keeper.stop();
  while (host.step()) EXPECT_EQ(host.ask().status, Status::no_lease);
  EXPECT_TRUE(host.keeper.stopped());
}

TEST_F(KeeperTest, ARestartAfterACrashClosesTheOldTenureAndWaitsOutItsCeiling) {
  host.run();
  TestHost& again = start(2, host.disk);
  EXPECT_EQ(again.disk.host, host.disk.host);
  again.run_for(reach);
  EXPECT_EQ(again.ask().status, Status::busy);
  again.run_for(1ms);
  EXPECT_EQ(again.ask().status, Status::ok);
}

TEST_F(KeeperTest, ANeighbourTakesOverOnlyWhenTheLeaseEndsAndAboveItsCeiling) {
  host.run();
  TestHost& other = start(2);
  other.run_for(TestHost::lease - 1ms);
  EXPECT_TRUE(other.keeper.report().streams.at("default").pool_full);
  other.run_for(2 * renewal_interval);
  EXPECT_EQ(permit_of(other).floor, test_time + reach);
}

TEST_F(KeeperTest, ARollbackStopsEveryHostUntilRecovery) {
  host.run();
  const Records backup = store.records();
  host.run_for(1s);
  const std::string key = Ledger::tenure_key(host.disk.token);
  operate({.writes = {{key, backup.at(key)}}});
  host.run_for(1s);
  EXPECT_EQ(host.ask().status, Status::no_lease);
  EXPECT_TRUE(ledger_in(store).meta().rolled_back);
  EXPECT_EQ(start(2).keeper.report().noticed_by, "host1");

  const UnixTime floor = host.moment.now + 2s;
  StoreEditor editor = editor_of(store, host.moment);
  recover_store(editor, {}, {floor});
  host.run_for(2s + 1ms);
  EXPECT_FALSE(host.keeper.report().rolled_back);
  EXPECT_GT(time_of(host.ask()), floor);
}

TEST_F(KeeperTest, AStopStillMarksARollbackThatHasBeenNoticed) {
  host.run();
  store = MemoryStore();
  host.pass(renewal_interval);
  while (!host.keeper.report().rolled_back) ASSERT_TRUE(host.step());
  ASSERT_FALSE(ledger_in(store).meta().rolled_back);
  host.keeper.stop();
  host.run();
  EXPECT_TRUE(host.keeper.stopped() && ledger_in(store).meta().rolled_back);
}

TEST_F(KeeperTest, AStopDuringARollbackWritesNothing) {
  host.run();
  operate({.writes = {{Ledger::meta_key, encode(Meta{.rolled_back = true})}}});
  host.run_for(1s);
  const Records before = store.records();
  host.keeper.stop();
  host.run();
  EXPECT_TRUE(host.keeper.stopped());
  EXPECT_EQ(store.records(), before);
}

TEST_F(KeeperTest, AnUntrustedClockClaimsNothingAndStoresNoTime) {
  host.moment.trusted = false;
  host.run_for(1s);
  EXPECT_EQ(permit_of(host).status, Status::no_lease);
  EXPECT_EQ(stored_tenure(host.disk.token).ceiling, UnixTime{});
  EXPECT_EQ(stored_tenure(host.disk.token).clock, UnixTime{});
}

TEST_F(KeeperTest, AClockFarBehindTheHostsOwnCeilingIsAFault) {
  const UnixTime limit = test_time + TestHost::lease + TestHost::max_offset;
  EXPECT_EQ(start(2, {.ceiling = limit + 1ns}).ask().status, Status::clock_fault);
  EXPECT_EQ(start(3, {.ceiling = limit}).ask().status, Status::busy);
}

TEST_F(KeeperTest, AClockThatStillWaitsForTheCeilingIsNotRememberedAsTrusted) {
  TestHost& waiting = start(2, {.ceiling = test_time + 1s});
  EXPECT_EQ(waiting.disk.clock.time, UnixTime{});
  waiting.run_for(1s + renewal_interval + 50ms);
  EXPECT_GT(waiting.disk.clock.time, test_time + 1s);
}

TEST_F(KeeperTest, AcceptingAnEarlierClockNeedsARangeWhoseCeilingHasPassed) {
  host.run();
  EXPECT_THAT(error_of([&] { host.accept_clock(test_time - 1h); }),
              testing::HasSubstr("too few free ranges"));
  EXPECT_EQ(host.ask().status, Status::ok);
}

TEST(Keeper, AcceptingAnEarlierClockMovesToOtherWorkersAndLowersNoCeiling) {
  MemoryStore store;
  TestHost host(store);
  host.keeper.add_stream(snowflake_stream());
  host.run();
  const Layout layout = find_layout("snowflake").layout;
  const IdFields before = layout.decompose(host.ask().value);
  const HostState old = host.disk;

  host.accept_clock(test_time - 1h);
  host.moment.now -= 1h;
  host.run();
  const IdFields after = layout.decompose(host.ask().value);
  EXPECT_EQ(after.tick, layout.tick_at(test_time - 1h));
  EXPECT_NE(after.worker, before.worker);
  const Ledger ledger = ledger_in(store);
  EXPECT_EQ(ledger.ceiling_of(ledger.stream("default")->holdings.at(0)), old.ceiling);
}

// Two hosts an hour ahead, and then one whose clock is right.
class VoteTest : public testing::Test {
 protected:
  Status status_of_third_host(bool others_in_holdover) {
    for (std::uint64_t seed = 1; seed <= 3; ++seed) {
      TestHost& host = hosts.emplace_back(store, seed);
      if (seed < 3) host.moment = {test_time + 1h, host.moment.boot, true, others_in_holdover};
      host.keeper.add_stream(snowflake_stream());
      host.run();
    }
    return hosts.back().ask().status;
  }

  MemoryStore store;
  std::deque<TestHost> hosts;
};

TEST_F(VoteTest, AnOutvotedHostClaimsNothing) {
  EXPECT_EQ(status_of_third_host(false), Status::clock_fault);
}

TEST_F(VoteTest, HostsInHoldoverDoNotOutvoteARightClock) {
  EXPECT_EQ(status_of_third_host(true), Status::ok);
}

}  // namespace snowgun
