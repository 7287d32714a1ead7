// How little of a counter is wasted, its limits, and its count of tenants among several hosts.
#include "core/admin/advance.h"
#include "core/base/errors.h"
#include "core/host/block_size.h"
#include "tests/support/property.h"
#include "tests/support/test_host.h"

namespace snowgun {

class BlocksTest : public testing::Test {
 protected:
  TestHost& start(std::size_t cores = 1) {
    TestHost& host = hosts.emplace_back(store, hosts.size() + 1, HostState{}, "memory", cores);
    host.moment = hosts.front().moment;
    host.keeper.add_stream(spec);
    host.run();
    return host;
  }
  static Grant take(TestHost& host, std::uint32_t count, std::uint64_t tenant = 0) {
    Grant grant;
    for (int turn = 0; turn < 10 && (grant = host.ask(count, tenant)).status == Status::busy;
         ++turn)
      host.run_for(2ms);
    return grant;
  }
  static void stop(TestHost& host) {
    host.keeper.stop_after_cores();
    for (int pause = 0; pause < 5; ++pause) host.run_for(10ms);
    ASSERT_TRUE(host.keeper.stopped());
  }
  // Returns it undone.
  static StoreRequest first_write(TestHost& host) {
    for (;;) {
      auto request = host.run_until<StoreRequest>();
      if (!request.transaction.writes.empty()) return request;
      host.carry_out(request);
    }
  }
  void change(TestHost& host, const CounterSpec& counter) {
    spec.kind = counter;
    host.keeper.change_stream("default", spec);
    host.run();
  }
  [[nodiscard]] std::uint64_t reserved(std::uint64_t tenant = 0) const {
    return decode<CounterRecord>(store.records().at(Ledger::counter_key("default", tenant)), "")
        .next;
  }
  [[nodiscard]] std::uint64_t counted() const {
    return ledger_in(store).stream("default")->tenants;
  }
  // Two hosts make tenants at the same moment, until both have allowances. Returns how many.
  std::uint64_t contend() {
    start();
    start();
    std::uint64_t made = 0;
    for (int round = 0; round < 6; ++round) {
      for (TestHost& host : hosts) host.ask(1, ++made);
      for (int step = 0; step < 40; ++step) {
        for (TestHost& host : hosts) {
          host.step();
          host.pass(100us);
        }
      }
    }
    return made;
  }

  StreamSpec spec{
      .name = "default", .max_batch = 1'000'000, .kind = CounterSpec{.max_tenants = 1000}};
  MemoryStore store;
  std::deque<TestHost> hosts;
};

TEST_F(BlocksTest, InABurstACoreHoldsLittleMoreThanItHasUsed) {
  TestHost& host = start();
  for (std::uint64_t used = 100; used <= 200'000; used += 100) {
    ASSERT_EQ(host.ask(100).status, Status::ok);
    host.run_for(100us);
    ASSERT_LE(reserved(), used * 5 / 2 + 2000);
  }
}

TEST_F(BlocksTest, UnderLastingUseACoreSoonHoldsEnoughForHalfALease) {
  TestHost& host = start();
  for (std::uint64_t used = 100; used <= 500'000; used += 100) {
    ASSERT_EQ(host.ask(100).status, Status::ok);
    host.run_for(1ms);
    ASSERT_TRUE(used < 200'000 || reserved() - used >= 100 * (TestHost::lease / 2 / 1ms) - 200)
        << used;
  }
}

TEST_F(BlocksTest, ARefusedRequestGetsItsOwnValuesAndEnlargesNothingElse) {
  TestHost& host = start();
  for (int i = 0; i < 20; ++i) ASSERT_EQ(host.ask(60'000).status, Status::busy);
  host.run_for(1ms);
  EXPECT_EQ(reserved(), 61'000U);
  ASSERT_EQ(host.ask(70'000).status, Status::busy);
  host.run_for(1ms);
  EXPECT_EQ(reserved(), 131'000U);
}

TEST_F(BlocksTest, NorDoRequestsThatWereRefusedWhileTheStoreWasAway) {
  TestHost& host = start();
  host.ask(1000);
  host.run_until<StoreRequest>();
  host.keeper.on_reply(StoreReply::failure("timed out"), host.moment);
  for (int i = 0; i < 300; ++i, host.pass(1ms)) ASSERT_EQ(host.ask(100).status, Status::no_lease);
  host.run();
  EXPECT_EQ(reserved(), 2000U);
}

TEST_F(BlocksTest, ARequestThatCanNeverBeGrantedReservesNothing) {
  spec.kind = CounterSpec{.max = 500'000};
  TestHost& host = start();
  EXPECT_EQ(take(host, 500'001).status, Status::exhausted);
  take(start(), 100'000);
  const std::uint64_t before = reserved();
  EXPECT_EQ(take(host, 450'000).status, Status::exhausted);
  EXPECT_EQ(reserved(), before);
  EXPECT_EQ(take(host, 1).value, 1U);
}

TEST_F(BlocksTest, ACleanStopGivesBackWhatEveryCoreAndTenantHasLeft) {
  TestHost& host = start(3);
  take(host, 700);
  take(host, 7, 42);
  host.run();
  stop(host);
  EXPECT_EQ(reserved(), 700U);
  EXPECT_EQ(reserved(42), 7U);
  EXPECT_EQ(take(start(), 1).value, 701U);
}

TEST_F(BlocksTest, CodesThatWereMadeReadyAreGivenBackToo) {
  spec.kind = CodeSpec{{.start = 0, .max = CodeShape{}.space() - 1}};
  TestHost& host = start();
  for (int i = 0; i < 3; ++i) take(host, 1);
  stop(host);
  EXPECT_EQ(reserved(), 3U);
}

TEST_F(BlocksTest, NothingIsGivenBackOnceAnotherHostHasReserved) {
  TestHost& host = start();
  take(host, 1);
  take(host, 1, 42);
  start();
  stop(host);
  EXPECT_EQ(reserved(), 2000U);
  EXPECT_EQ(reserved(42), 1U);
}

TEST_F(BlocksTest, AReturnOfUnknownFateIsNotTriedAgain) {
  TestHost& host = start();
  host.keeper.stop_after_cores();
  store.execute(first_write(host), host.moment.boot);
  ASSERT_EQ(reserved(), 0U);
  host.keeper.on_reply(StoreReply::failure("timed out"), host.moment);
  start();  // and the record reads as it did
  host.run_for(300ms);
  EXPECT_TRUE(host.keeper.stopped());
  EXPECT_EQ(reserved(), 1000U);
}

TEST_F(BlocksTest, NorIsOneThatLandedAndWasRefusedWhenItCameAgain) {
  TestHost& host = start();
  host.keeper.stop_after_cores();
  const auto request = first_write(host);
  store.execute(request, host.moment.boot);
  start();
  host.carry_out(request);
  ASSERT_EQ(host.refusals, 1U);
  host.run_for(300ms);
  EXPECT_TRUE(host.keeper.stopped());
  EXPECT_EQ(reserved(), 1000U);
}

TEST_F(BlocksTest, AStopAtAnyMomentOfAnAdvanceDoesNotUndoIt) {
  for (int stop_at = 0; stop_at < 12; ++stop_at) {
    hosts.clear();
    store = MemoryStore();
    TestHost& host = start();
    int calls = 0;
    StoreEditor editor([&](const Transaction& transaction) {
      if (calls++ == stop_at) stop(host);
      return store.execute({.transaction = transaction}, host.moment.boot);
    });
    advance_counters(editor, spec, {{{{0, 500}}}});
    if (calls <= stop_at) stop(host);
    EXPECT_GE(reserved(), 500U) << stop_at;
  }
}

TEST_F(BlocksTest, ANewMaxTakesEffectAtOnceAndWastesNothing) {
  spec.kind = CounterSpec{.max = 10};
  TestHost& host = start();
  EXPECT_EQ(take(host, 8).value, 1U);
  EXPECT_EQ(take(host, 3).status, Status::exhausted);
  change(host, {.max = 1'000'000});
  EXPECT_EQ(take(host, 3).value, 9U);
  change(host, {.max = 12});
  EXPECT_EQ(host.ask(2).status, Status::exhausted);
  EXPECT_EQ(host.ask(1).value, 12U);
  EXPECT_EQ(host.ask(1).status, Status::exhausted);
}

TEST_F(BlocksTest, ANewMaxTenantsAdmitsThoseThatWereTurnedAway) {
  spec.kind = CounterSpec{};
  TestHost& host = start();
  EXPECT_EQ(take(host, 1, 7).status, Status::bad_request);
  change(host, {.max_tenants = 1});
  EXPECT_EQ(take(start(), 1, 8).value, 1U);
  EXPECT_EQ(take(host, 1, 7).status, Status::bad_request);
  change(host, {.max_tenants = 2});
  EXPECT_EQ(take(host, 1, 7).value, 1U);
  change(host, {});
  EXPECT_EQ(take(host, 1, 7).status, Status::bad_request);
}

TEST_F(BlocksTest, HostsWithAllowancesMakeTenantsWithoutMeetingAndThenLeaveTheCountExact) {
  std::uint64_t made = contend();
  ASSERT_GT(counted(), made);
  const std::size_t refusals = hosts[0].refusals + hosts[1].refusals;
  for (int round = 0; round < 3; ++round) {
    for (TestHost& host : hosts) host.ask(1, ++made);
    while (std::ranges::count_if(hosts, &TestHost::step) > 0) {
    }
  }
  EXPECT_EQ(hosts[0].refusals + hosts[1].refusals, refusals);
  for (TestHost& host : hosts) host.run_for(1100ms);
  EXPECT_EQ(counted(), made);
}

TEST_F(BlocksTest, AnAdvanceCanMakeTheLastTenantThoughHostsHaveAllowances) {
  const std::uint64_t made = contend();
  ASSERT_GT(counted(), made);
  spec.kind = CounterSpec{.max_tenants = made + 1};
  StoreEditor editor = editor_of(store, hosts[0].moment);
  advance_counters(editor, spec, {{{{5000, 7}}}});
  EXPECT_EQ(counted(), made + 1);
  EXPECT_THROW(advance_counters(editor, spec, {{{{5001, 7}}}}), ConfigError);
}

TEST_F(BlocksTest, TheLimitIsExactThoughAHostHasCrashedWithItsAllowance) {
  std::uint64_t made = contend();
  ASSERT_GT(counted(), made);
  TestHost& host = start();
  while (take(host, 1, made + 1).status == Status::ok) ++made;
  EXPECT_EQ(made, 1000U);
  EXPECT_EQ(counted(), 1000U);
  for (std::size_t i = 0; i < 2; ++i) {
    hosts[i].moment = host.moment;
    hosts[i].run_for(100ms);
    EXPECT_EQ(take(hosts[i], 1, 5000).status, Status::bad_request);
  }
}

TEST(Pace, GivesAnEighthAtOnceAndTheRestOverAMonth) {
  const CounterSpec counter{.max = 80'000'000};
  const Pace fresh(counter, {}, test_time);
  EXPECT_EQ(fresh.allow(10'000'000), 10'000'000U);
  EXPECT_EQ(fresh.allow(10'000'001), 10'000'000U);
  const UnixTime spent = fresh.after(10'000'000);
  EXPECT_EQ(Pace(counter, spent, test_time + 900ms).allow(1000), 0U);
  EXPECT_EQ(Pace(counter, spent, test_time + 24h).allow(counter.max), 2'666'666U);
  EXPECT_EQ(Pace(counter, spent, test_time + 365 * 24h).allow(counter.max), 10'000'000U);
}

TEST(Pace, IsNotStoppedForLongByAClockThatWasAhead) {
  const CounterSpec counter{.max = 80'000'000};
  const UnixTime spent = Pace(counter, {}, test_time).after(10'000'000);
  EXPECT_EQ(Pace(counter, spent + 59min, test_time).allow(1000), 0U);
  EXPECT_EQ(Pace(counter, spent + 61min, test_time).allow(1000), 1000U);
}

TEST(Pace, LeavesAloneCountersThatAreTinyOrVastOrExempt) {
  for (const CounterSpec& counter : {CounterSpec{.max = 100'000}, CounterSpec{},
                                     CounterSpec{.max = 80'000'000, .paced = false}}) {
    const Pace pace(counter, {}, test_time);
    EXPECT_EQ(pace.allow(counter.max), counter.max);
    EXPECT_EQ(pace.after(counter.max), UnixTime{});
  }
  EXPECT_EQ(Pace({.max = 100'001}, {}, test_time).allow(100'001), 100'000U);
}

}  // namespace snowgun
