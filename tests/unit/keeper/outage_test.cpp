// A host without its store: how far it may go, how it restarts, and what the others must allow for.
#include "tests/unit/keeper/outage_fixture.h"

namespace snowgun {

TEST_F(OutageTest, AHostServesForItsCoverAndNoLonger) {
  TestMachine& host = add_machine();
  host->is_cut_off = true;
  EXPECT_EQ(use(host, cover), 0);
  run_for(2 * lease);
  EXPECT_EQ(host->ask().status, Status::no_lease);
}

TEST_F(OutageTest, NoRequestIsRefusedWhenTheStoreReturns) {
  TestMachine& host = add_machine();
  const WorkerRange before = range_of(host);
  host->is_cut_off = true;
  EXPECT_EQ(use(host, cover / 2), 0);
  host->is_cut_off = false;
  EXPECT_EQ(use(host, 2 * lease), 0);
  EXPECT_EQ(range_of(host), before);
  EXPECT_GE(cover_left(host), cover);
}

TEST_F(OutageTest, NobodyTakesTheRangeOfAHostWhoseTenureWasClosed) {
  TestMachine& away = add_machine();
  away->is_cut_off = true;
  run_for(3 * lease);
  TestMachine& newcomer = add_machine();
  run_for(3 * lease);
  EXPECT_FALSE(ledger_in(store).is_running(away->disk.token));
  EXPECT_FALSE(range_of(newcomer).overlaps(range_of(away)));
  EXPECT_EQ(use(away, 1s) + use(newcomer, 1s), 0);
}

TEST_F(OutageTest, ACrashLoopKeepsOneRangeWithOrWithoutTheStore) {
  TestMachine& host = add_machine();
  const WorkerRange first = range_of(host);
  for (int crash = 0; crash < 40; ++crash) {
    restart(host, crash % 8 >= 4);
    ASSERT_EQ(use(host, 300ms), 0) << crash;
    ASSERT_EQ(range_of(host), first);
  }
}

TEST_F(OutageTest, AfterARebootAHostNeedsTheStoreAndItsOwnMarkButNotItsCeiling) {
  TestMachine& host = add_machine();
  const WorkerRange first = range_of(host);
  EXPECT_EQ(use(host, 1s), 0);
  host.memory.records.clear();
  restart(host, true);
  run_for(2 * lease);
  EXPECT_EQ(host->ask().status, Status::no_lease);
  host->is_cut_off = false;
  run_for(lease);
  EXPECT_EQ(use(host, 1s), 0);
  EXPECT_NE(range_of(host), first);  // which a twin of its disk could be using
}

TEST_F(OutageTest, AStopThatReleasedItsRangeLeavesNoRightToIt) {
  TestMachine& host = add_machine();
  host->keeper.stop();
  run_for(10ms);
  ASSERT_TRUE(host->keeper.stopped());
  restart(host, true);
  EXPECT_EQ(host->ask().status, Status::no_lease);
}

TEST_F(OutageTest, AStopThatReleasedNothingGoesOnWithoutTheStore) {
  TestMachine& host = add_machine();
  host->is_cut_off = true;
  run_for(2 * lease);
  host->keeper.stop();
  run_for(lease);
  restart(host, true);
  EXPECT_EQ(use(host, 1s), 0);
}

TEST_F(OutageTest, OnlyAsManyRangesAreCoveredAsThePoolCouldReplace) {
  TestMachine& first = add_machine();
  TestMachine& second = add_machine();
  EXPECT_GE(cover_left(first), cover);
  EXPECT_GE(cover_left(second), cover);
  TestMachine& third = add_machine();
  EXPECT_TRUE(report_of(third).lacks_room);
  EXPECT_LE(cover_left(third), lease);
  EXPECT_EQ(use(third, 1s), 0);
}

TEST_F(OutageTest, CoverIsGivenBackInEveryStreamWithinALeaseOfThePoolsFilling) {
  sizes.rotation_bytes = 600;
  for (int number = 0; number < 40; ++number)
    other_streams.push_back({.name = "s" + std::to_string(number), .kind = spec.kind});
  TestMachine& first = add_machine();
  ASSERT_GE(cover_left(first), cover);
  for (int more = 0; more < 3; ++more) add_machine();
  for (TestMachine& machine : machines) {
    for (const auto& [name, report] : machine->keeper.report().streams)
      ASSERT_LE(report.ceilings.at(0) - moment.now, 2 * lease) << name;
  }
}

TEST_F(OutageTest, OnceEveryHostServesAPowerCutLeavesARangeForEach) {
  sizes.rotation_bytes = 600;
  for (int number = 0; number < 40; ++number)  // so that a host seldom reads the pool that fills
    other_streams.push_back({.name = "s" + std::to_string(number), .kind = SnowflakeSpec{}});
  const auto time_until_all_serve = [&] {
    const UnixTime began = moment.now;
    const auto serves = [](TestMachine& each) { return each->ask().status == Status::ok; };
    while (!std::ranges::all_of(machines, serves) && moment.now < began + cover / 2) run_for(1ms);
    return moment.now - began;
  };
  add_machine();
  add_machine();
  for (int more = 0; more < 2; ++more) start(machines.emplace_back(), {});
  EXPECT_LT(time_until_all_serve(), lease / 2);
  for (TestMachine& machine : machines) {
    machine.memory.records.clear();
    start(machine, HostState(machine->disk));
  }
  EXPECT_LT(time_until_all_serve(), 2 * lease);
}

TEST_F(OutageTest, ANewHostDoesNotWaitLongForCoverThatNobodyGivesBack) {
  for (int host = 0; host < 2; ++host) add_machine();
  for (TestMachine& machine : machines) machine.daemon.reset();
  TestMachine& newcomer = machines.emplace_back();
  start(newcomer, {});
  run_for(lease / 4);
  EXPECT_TRUE(report_of(newcomer).awaits_room);
  EXPECT_EQ(newcomer->ask().status, Status::no_lease);
  run_for(lease / 4);
  EXPECT_EQ(newcomer->ask().status, Status::ok);
}

TEST_F(OutageTest, ANewHostsWaitForRoomEndsWithoutTheStoreToo) {
  for (int host = 0; host < 2; ++host) add_machine();
  TestMachine& newcomer = machines.emplace_back();
  start(newcomer, {});
  newcomer->run();
  ASSERT_TRUE(report_of(newcomer).awaits_room);
  newcomer->is_cut_off = true;
  run_for(lease / 2);
  EXPECT_EQ(newcomer->ask().status, Status::ok);
}

TEST_F(OutageTest, AHostInServiceDoesNotWaitForRoomInAStreamThatItAdds) {
  const StreamSpec added = std::exchange(spec, {.name = "first", .kind = SnowflakeSpec{}});
  for (int host = 0; host < 3; ++host) add_machine();
  for (TestMachine& machine : machines) {
    machine->keeper.add_stream(added);
    machine->run();
    EXPECT_EQ(report_of(machine).permits[0].status, Status::ok);
  }
}

TEST_F(OutageTest, TheRangesOfHostsThatAreExpectedBackAreNoRoomForCover) {
  TestMachine& staying = add_machine();
  for (int more = 0; more < 3; ++more) add_machine();
  for (std::size_t gone = 1; gone < machines.size(); ++gone) machines[gone].daemon.reset();
  run_for(5 * lease);
  EXPECT_TRUE(report_of(staying).lacks_room);
  run_for(11min);
  EXPECT_GE(cover_left(staying), cover);
}

TEST_F(OutageTest, ARecoveryKeepsARangeThatIsShownAndRestsOneThatIsNot) {
  TestMachine& near = add_machine();
  const Records backup = store.records();
  TestMachine& unheard_of = add_machine();
  unheard_of->is_cut_off = true;
  const WorkerRange kept = range_of(near);
  run_for(lease);
  restore(backup);
  run_for(lease);
  ASSERT_TRUE(near->keeper.report().rolled_back);
  recover(near);
  run_for(lease);
  EXPECT_EQ(range_of(near), kept);
  TestMachine& newcomer = add_machine();
  run_for(4 * lease);
  EXPECT_NE(newcomer->ask().status, Status::ok);
  EXPECT_EQ(use(near, 1s) + use(unheard_of, 1s), 0);

  unheard_of->is_cut_off = false;
  run_for(lease);
  EXPECT_TRUE(hosts_missing(ledger_in(store)).empty());
  StoreEditor editor = editor_of(store, moment);
  account_for_hosts(editor, moment.now + lease);
  run_for(2 * lease);
  EXPECT_EQ(use(near, 1s) + use(unheard_of, 1s) + use(newcomer, 1s), 0);
}

TEST_F(CounterOutageTest, AReserveLastsTheCoverAtTheRateOfLateAndOutlastsCrashes) {
  TestMachine& host = add_machine();
  use(host, 11min);
  EXPECT_LE(report_of(host).reserve, 1000 * (cover / 1s) * 5 / 4);
  host->is_cut_off = true;
  EXPECT_EQ(use(host, cover / 2), 0);
  restart(host, true);
  EXPECT_EQ(use(host, cover / 4), 0);
  EXPECT_GT(use(host, cover), 0);
}

TEST_F(CounterOutageTest, ACleanRestartHasItsFullCoverAtOnce) {
  TestMachine& host = add_machine();
  for (const std::uint64_t tenant : {0, 7}) {
    issued.clear();
    use(host, 11min, tenant);
    stop_cleanly(host);
    ASSERT_EQ(report_of(host).reserve, 0U);
    restart(host);
    run_for(lease);
    host->is_cut_off = true;
    // A core may ask for its first block, and refuse the request that made it ask.
    EXPECT_LE(use(host, cover * 3 / 4, tenant), tenant == 0 ? 0 : 1) << tenant;
    host->is_cut_off = false;
    run_for(2 * lease);
  }
}

TEST_F(CounterOutageTest, AReserveThatWaitsForTheStoreIsNoCover) {
  TestMachine& host = add_machine();
  use(host, 30s);
  add_machine();  // which reserves above it, so that it can give nothing back
  stop_cleanly(host);
  restart(host, true);
  run_for(lease);
  ASSERT_GT(report_of(host).reserve, 0U);
  EXPECT_EQ(host->ask().status, Status::no_lease);
  EXPECT_EQ(report_of(host).reserves_last, 0ns);
}

TEST_F(CounterOutageTest, AReserveKeptOverACleanStopIsVoidIfARestoreMayHaveHiddenAnAdvance) {
  TestMachine& host = add_machine();
  use(host, 30s);
  TestMachine& other = add_machine();  // which reserves above it, so that it can give nothing back
  stop_cleanly(host);
  const Records backup = store.records();
  ASSERT_THAT(advance(), testing::IsEmpty());
  run_for(lease);
  restore(backup);
  recover(other, 2'000'000);
  restart(host);
  run_for(4 * lease);
  const Grant grant = host->ask();
  ASSERT_EQ(grant.status, Status::ok);
  EXPECT_GT(grant.value, 1'000'000U);
}

TEST_F(CounterOutageTest, AShortCoverLeavesACoreNoWorseOffThanNone) {
  TestMachine& host = add_machine(100ms);
  const auto refusals_in = [&](int requests) {
    int refused = 0;
    for (; requests > 0; --requests, run_for(10ms))
      refused += host->ask(1000).status == Status::ok ? 0 : 1;
    return refused;
  };
  refusals_in(1000);
  host->is_cut_off = true;
  EXPECT_EQ(refusals_in(lease / 3 / 10ms), 0);
}

TEST_F(CounterOutageTest, WithNoCoverNothingIsHeldInReserve) {
  TestMachine& host = add_machine(0s);
  use(host, 30s);
  EXPECT_EQ(report_of(host).reserve, 0U);
}

}  // namespace snowgun
