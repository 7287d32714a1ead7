// Operators' commands, with the production keeper beside them, on stores in memory.
#include "core/admin/advance.h"
#include "core/admin/ceilings.h"
#include "core/admin/followers.h"
#include "core/admin/move/move.h"
#include "core/admin/stream_life.h"
#include "core/base/errors.h"
#include "tests/support/property.h"
#include "tests/support/test_host.h"

namespace snowgun {

class ChangesTest : public testing::Test {
 protected:
  static StreamSpec counter(const std::string& name = "default") {
    return {.name = name, .kind = CounterSpec{.max_tenants = 20'000}};
  }
  void serve(const StreamSpec& spec) {
    host.keeper.add_stream(spec);
    host.run();
  }
  void stop() {
    host.keeper.stop();
    host.run();
  }
  static CounterLevels levels_in(const StoreEditor& store, const std::string& key) {
    const Ledger ledger = store.read();
    return read_levels(store, key, stored_stream(ledger, key), ledger.meta());
  }
  [[nodiscard]] MoveRequest move_with(const std::vector<StreamSpec>& streams) const {
    return {.host = {host.disk, {"new"}, host.moment.now},
            .streams = streams,
            .lease = TestHost::lease,
            .source = {"memory"},
            .pause = [](Nanos) {}};
  }
  // False if the move was interrupted, for needing more writes than that.
  bool move_until_write(int left, const MoveRequest& request) {
    const auto failing = [&](MemoryStore& real) {
      return StoreEditor([&](const Transaction& each) {
        if (!each.writes.empty() && left-- == 0) throw Error("interrupted");
        return real.execute({.transaction = each}, host.moment.boot);
      });
    };
    StoreEditor from = failing(store);
    StoreEditor to = failing(other);
    return error_of([&] { move_host(from, to, request); }).empty();
  }

  MemoryStore store;
  MemoryStore other;
  TestHost host{store};
  StoreEditor editor = editor_of(store, host.moment);
  StoreEditor destination = editor_of(other, host.moment);
};

TEST_F(ChangesTest, ARehearsalSeesItsOwnWritesAndMakesNone) {
  const Records before = store.records();
  StoreEditor rehearsal = editor.rehearsal();
  advance_counters(rehearsal, counter(), {{{{7, 500}}}});
  EXPECT_EQ(levels_in(rehearsal, "default").by_tenant.at(7), 500U);
  EXPECT_EQ(store.records(), before);
}

TEST_F(ChangesTest, CountersAreReadWholeAcrossPagesAndRetiredToTheHighest) {
  CounterLevels levels;
  for (std::uint64_t tenant = 0; tenant < 10'000; ++tenant)
    levels.by_tenant[tenant] = 1 + tenant % 777;
  advance_counters(editor, counter(), {levels});
  EXPECT_TRUE(levels_in(editor, "default").by_tenant == levels.by_tenant);
  retire_stream(editor, "default", {test_time + 1min, test_time + 1h}, false);
  EXPECT_TRUE(editor.read_all("counters/").empty());
  EXPECT_EQ(levels_in(editor, "default").least, 777U);
}

TEST_F(ChangesTest, ABlockPlannedBeforeARetirementCannotLand) {
  serve(counter());
  host.ask(1, 7);
  const auto late = host.run_until<StoreRequest>();
  ASSERT_FALSE(late.transaction.writes.empty());
  store.revoke(store.leases().at(0));
  retire_stream(editor, "default", {test_time + 1min, test_time + 1h}, false);
  EXPECT_EQ(store.execute(late, host.moment.boot).outcome, StoreReply::Outcome::refused);
}

TEST(Levels, AreCarriedOverByValueWhateverTheEnd) {
  const CounterLevels levels{{{0, 10}, {7, 0}}};  // 3, 11, ... 75
  const CounterSpec from{3, 8};
  EXPECT_EQ(translate_levels(levels, from, from).by_tenant, levels.by_tenant);
  EXPECT_EQ(translate_levels(levels, from, {1, 1, 50}).by_tenant.at(0), 82U);
  EXPECT_EQ(translate_levels(levels, from, {82, 5}).by_tenant.at(0), 1U);
  EXPECT_EQ(translate_levels(levels, from, {83, 5}).by_tenant.at(0), 0U);
  EXPECT_EQ(translate_levels(levels, from, {1, 1, 2}).by_tenant.at(0), 82U);
}

TEST(Levels, DoNotFallInAMoveThereAndBack) {
  const CounterSpec first{1, 4};
  const CounterSpec second{2, 4};
  const CounterLevels there = translate_levels({{{0, 10}}}, first, second);
  EXPECT_GE(translate_levels(there, second, first).by_tenant.at(0), 10U);
}

TEST_F(ChangesTest, AnAdvanceCountsAHostWhoseLeaseWasRevokedUntilItsCeiling) {
  serve(snowflake_stream());
  store.revoke(store.leases().at(0));
  advance_ceilings(editor, snowflake_stream(), test_time + 1h);
  const auto behind = [&](UnixTime passed) {
    return wait_for_hosts(editor, {"default"}, passed, [](Nanos) {});
  };
  EXPECT_THAT(behind(host.disk.ceiling - 1ns), testing::ElementsAre("host1"));
  EXPECT_TRUE(behind(host.disk.ceiling).empty());
}

TEST_F(ChangesTest, AnAdvanceWaitsForARenewalAndNoLonger) {
  serve(counter());
  advance_counters(editor, counter(), {{{{0, 5000}}}});
  EXPECT_TRUE(wait_for_hosts(editor, {"default"}, test_time, [&](Nanos span) {
                host.run_for(span);
              }).empty());
  EXPECT_LT(host.moment.now, test_time + 2 * TestHost::lease / renewals_per_lease);
  host.ask();
  host.run();
  EXPECT_GT(host.ask().value, 5000U);
}

TEST_F(ChangesTest, AMoveCarriesARecoverysMarginToStreamsThatWereLost) {
  serve(snowflake_stream());
  stop();
  recover_store(editor, {}, {test_time, 9000});
  move_host(editor, destination, move_with({snowflake_stream()}));
  advance_counters(destination, counter("lost"), {});
  EXPECT_EQ(levels_in(destination, "lost").by_tenant.at(0), 9000U);
}

TEST_F(ChangesTest, AMarginThatAMoveHasBroughtGoesOnWithTheNextMove) {
  serve(snowflake_stream());
  stop();
  recover_store(editor, {}, {test_time, 9000});
  const HostState moved =
      move_host(editor, destination, move_with({snowflake_stream()})).host_state.value();
  MemoryStore third;
  StoreEditor next = editor_of(third, host.moment);
  MoveRequest request = move_with({snowflake_stream()});
  request.host = {moved, {"third"}, host.moment.now};
  request.source = {"new"};
  advance_counters(next, counter("lost"), {{{{0, 500}}}});
  next.change_all({StoreEditor::edit_stream(
      "lost", [](StreamRecord& record, const Ledger&) { record.state = StreamState::elsewhere; })});
  move_host(destination, next, request);
  EXPECT_EQ(stored_stream(next.read(), "lost").state, StreamState::active);
  EXPECT_GE(levels_in(next, "lost").by_tenant.at(0), 9000U);
}

TEST_F(ChangesTest, AMovesFirstStepFreesACounterThatOnlyTheNewStoreHas) {
  serve(snowflake_stream());
  TestHost staying(store, 2);
  staying.keeper.add_stream(snowflake_stream());
  staying.run();
  stop();
  MoveRequest request = move_with({snowflake_stream(), counter("new")});
  request.host.store.pinned = init_store(destination, request.host, ClusterId{7}).id;
  advance_counters(destination, counter("new"), {{{{0, 500}}}});
  const std::pair before{store, other};
  int interruptions = 0;
  for (bool done = false; !done; ++interruptions) {
    std::tie(store, other) = before;
    done = move_until_write(interruptions, request);
    move_host(editor, destination, request);
    ASSERT_TRUE(destination.read().cluster().is_moving());
    ASSERT_EQ(stored_stream(destination.read(), "new").state, StreamState::active) << interruptions;
  }
  EXPECT_GT(interruptions, 4);
}

TEST_F(ChangesTest, AFileStoreThatHasIssuedNothingIsNotTakenForTheOnlyOne) {
  host.moment.trusted = false;
  serve(snowflake_stream());
  stop();
  MoveRequest request = move_with({snowflake_stream()});
  request.from_files = true;
  EXPECT_THAT(error_of([&] { move_host(editor, destination, request); }),
              testing::HasSubstr("may be in another's"));
  EXPECT_TRUE(other.records().empty());
}

TEST_F(ChangesTest, AMoveThatIsInterruptedAnywhereCanBeRunAgain) {
  serve(counter());
  stop();
  const Records before = store.records();
  int interruptions = 0;
  for (bool done = false; !done; ++interruptions) {
    store = MemoryStore(before);
    other = MemoryStore();
    done = move_until_write(interruptions, move_with({counter()}));
    const bool both_serve = !editor.read().cluster().sealed &&
                            destination.read().stream("default") != nullptr &&
                            destination.read().stream("default")->state == StreamState::active;
    ASSERT_FALSE(both_serve) << interruptions;
    TestHost moved(
        other, 2, move_host(editor, destination, move_with({counter()})).host_state.value(), "new");
    moved.keeper.add_stream(counter());
    moved.run();
    ASSERT_EQ(moved.ask().value, 1001U) << interruptions;
  }
  EXPECT_GT(interruptions, 6);
}

TEST_F(ChangesTest, AMoveOfManyStreamsTakesFewerCallsThanStreams) {
  std::vector<StreamSpec> streams;
  for (std::uint32_t number = 1; number <= 200; ++number) {
    streams.push_back(counter("c" + std::to_string(number)));
    advance_counters(editor, streams.back(), {{{{0, number}, {7, 2 * number}}}});
    streams.push_back(snowflake_stream());
    streams.back().name = "s" + std::to_string(number);
    advance_ceilings(editor, streams.back(), test_time - number * 1s);
  }
  serve(streams[1]);
  stop();
  std::size_t calls = 0;
  const auto counting = [&](MemoryStore& real) {
    return StoreEditor([&](const Transaction& each) {
      ++calls;
      StoreReply reply = real.execute({.transaction = each}, host.moment.boot);
      if (!reply.answered()) throw Error("{}", reply.error);
      return reply;
    });
  };
  StoreEditor from = counting(store);
  StoreEditor to = counting(other);
  move_host(from, to, move_with(streams));
  EXPECT_LT(calls, streams.size() / 2);
  const Ledger moved = destination.read();
  const Records counters = destination.read_all(Ledger::all_counters_prefix);
  for (std::uint32_t number = 1; number <= 200; ++number) {
    const std::string key = "c" + std::to_string(number);
    const StreamRecord& ids = stored_stream(moved, "s" + std::to_string(number));
    ASSERT_EQ(stored_stream(moved, key).state, StreamState::active);
    ASSERT_THAT(levels_among(counters, key, stored_stream(moved, key), moved.meta()).by_tenant,
                testing::ElementsAre(testing::Pair(0, number), testing::Pair(7, 2 * number)));
    ASSERT_TRUE(ids.floor == test_time - number * 1s && workers_elsewhere(ids).empty());
  }
}

TEST_F(ChangesTest, StepsTooLargeForOneTransactionAreSplit) {
  StoreEditor::Steps steps;
  for (int number = 0; number < 10; ++number) {
    const Write write{"large/" + std::to_string(number), std::string(200'000, 'x')};
    steps.push_back({{write.key}, [write](const Ledger&) { return std::vector{write}; }});
  }
  editor.change_all(steps);
  EXPECT_EQ(editor.read_all("large/").size(), steps.size());
}

TEST_F(ChangesTest, AWriteThatIsSentTwiceCountsOnceThoughOthersFollowedIt) {
  StoreEditor resending([&](const Transaction& each) {
    if (!each.writes.empty()) {
      store.execute({.transaction = each}, host.moment.boot);
      editor.change({}, [](const Ledger& now) { return Transaction{.writes = {touch_meta(now)}}; });
    }
    return store.execute({.transaction = each}, host.moment.boot);
  });
  recover_store(resending, {}, {test_time, 9000});
  EXPECT_EQ(editor.read().meta().skipped, 9000U);

  advance_counters(editor, counter("old"), {{{{0, 20'000}}}});
  advance_counters(editor, counter("new"), {});
  EXPECT_THAT(raise_counters(resending, {{"new", {{{0, 10'000}}}}}), testing::ElementsAre("new"));
  EXPECT_EQ(
      unite_names(resending, {"new", "old"}, counter().identity(), {test_time, test_time}).size(),
      1U);
  EXPECT_EQ(levels_in(editor, "new").by_tenant.at(0), 20'000U);
}

// An advance stores a stream, which only the waiting held back. The move's first write ends that.
TEST_F(ChangesTest, AStreamAdvancedInAWaitingStoreIsNotServedBeforeItIsCopied) {
  const std::vector<StreamSpec> streams{snowflake_stream(), counter("tickets"), counter("new")};
  host.keeper.add_stream(streams[0]);
  serve(streams[1]);
  const Id issued = host.ask().value;
  stop();
  const Records before = store.records();
  const auto take = [](TestHost& from, const char* stream) {
    return from.ask({.stream = crc32c(stream)});
  };
  for (int interruptions = 0;; ++interruptions) {
    store = MemoryStore(before);
    other = MemoryStore();
    destination.change({}, [](const Ledger& ledger) {
      return plan_awaiting(ledger, ClusterId{least_cluster_id}, test_time);
    });
    advance_ceilings(destination, streams[0], test_time - 1h);
    advance_counters(destination, streams[1], {{{{0, 5}}}});
    advance_counters(destination, streams[2], {{{{0, 5}}}});
    int left = interruptions;
    StoreEditor failing([&](const Transaction& each) {
      if (!each.writes.empty() && left-- == 0) throw Error("interrupted");
      return other.execute({.transaction = each}, host.moment.boot);
    });
    const bool done = error_of([&] { move_host(editor, failing, move_with(streams)); }).empty();

    TestHost newcomer(other, 2, {}, "new");
    for (const StreamSpec& spec : streams) newcomer.keeper.add_stream(spec);
    newcomer.run();
    newcomer.pass(done ? 1ms : 0ms);
    const Grant ticket = take(newcomer, "tickets");
    const Grant id = take(newcomer, "default");
    ASSERT_TRUE(ticket.status != Status::ok || ticket.value == 1001) << interruptions;
    ASSERT_TRUE(id.status != Status::ok || id.value >> 22 > issued >> 22) << interruptions;
    if (!done) {
      ASSERT_LT(interruptions, 50);
      continue;
    }
    EXPECT_EQ(ticket.status, Status::ok);
    EXPECT_EQ(id.status, Status::ok);
    EXPECT_EQ(take(newcomer, "new").value, 6U);  // the old store never had it
    return;
  }
}

TEST(Ceilings, NoEditLowersOneOrSplitsAHeldRange) {
  Random random(11);
  for (int round = 0; round < 300; ++round) {
    StreamRecord record{.identity = snowflake_stream("js53").identity(),
                        .holdings = {{{8, 4}, test_time, "host"}}};
    std::array<UnixTime, 32> least{};
    for (int edit = 0; edit < 8; ++edit) {
      const auto first = static_cast<std::uint32_t>(random.below(32));
      const WorkerRange range{first, 1 + static_cast<std::uint32_t>(random.below(32 - first))};
      const UnixTime ceiling = test_time + random.between(-3ns, 3ns);
      raise_ceilings(record, range, ceiling);
      for (std::uint32_t each = range.first; each < range.end(); ++each)
        least[each] = std::max(least[each], ceiling);
    }
    std::array<UnixTime, 32> found{};
    for (const Holding& holding : decode<StreamRecord>(encode(record), "test").holdings)
      std::fill_n(found.begin() + holding.range.first, holding.range.count, holding.ceiling);
    for (std::uint32_t each = 0; each < 32; ++each) {
      const bool held = each >= 8 && each < 12;
      ASSERT_TRUE(held ? found[each] >= std::max(least[each], test_time)
                       : found[each] == least[each])
          << "round " << round;
    }
    ASSERT_EQ(std::ranges::find(record.holdings, "host", &Holding::owner)->range,
              (WorkerRange{8, 4}));
  }
}

TEST_F(ChangesTest, IdentifyHasEachPartAndARevisionThatAnAdvanceChanges) {
  const auto identify = [&](std::uint64_t part) {
    Request request = take_request(0, part);
    request.operation = Operation::identify;
    return host.ask(request);
  };
  const StreamSpec spec{.name = "default", .kind = SnowflakeSpec{.pool = {{0, 8}, {64, 16}}}};
  host.keeper.add_stream(spec);
  EXPECT_EQ(identify(0).status, Status::no_lease);
  host.run();
  const Grant first = identify(0);
  EXPECT_EQ(ClusterId{first.value}, host.disk.cluster);
  EXPECT_EQ(std::pair(identify(2).value, identify(2).count), std::pair(64UL, 16U));
  EXPECT_EQ(identify(3).count, 0U);
  EXPECT_EQ(identify(identify_part::pool_summary).count, 2U);
  EXPECT_EQ(identify(identify_part::pool_summary + 1).status, Status::bad_request);
  EXPECT_EQ(identify(first.value).count, 1U);
  EXPECT_EQ(identify(first.value ^ 1).count, 0U);
  host.run_for(1s);
  EXPECT_EQ(identify(0), first);
  advance_ceilings(editor, spec, test_time);
  host.run_for(1s);
  EXPECT_NE(identify(0).count, first.count);
}

}  // namespace snowgun
