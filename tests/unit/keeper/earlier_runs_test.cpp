// A run that may be a clone's original: no command takes a later run's word for it.
#include "core/admin/move/move.h"
#include "core/admin/stream_life.h"
#include "core/store/stream_names.h"
#include "tests/unit/keeper/outage_fixture.h"

namespace snowgun {

TEST_F(OutageTest, ACloneOfItsDiskDoesNotAnswerForAHostThatIsCutOff) {
  TestMachine& original = add_machine();
  original->is_cut_off = true;
  clone_disk(original);
  ASSERT_EQ(original->ask().status, Status::ok);
  EXPECT_THAT(advance(), testing::ElementsAre("host1 (earlier run)"));
  run_for(cover);
  EXPECT_THAT(advance(), testing::IsEmpty());
}

TEST_F(OutageTest, TwoHostsThatRunFromOneDiskAreNeverTakenForOne) {
  TestMachine& original = add_machine();
  clone_disk(original);
  run_for(2 * cover);
  const auto both = testing::ElementsAre("host1 (earlier run)", "host2 (earlier run)");
  const std::set<std::string> names = advance();
  EXPECT_THAT(names, both);
  for (const std::string& name : names)
    EXPECT_THAT(error_of([&] { forget(name); }), testing::HasSubstr("has a lease"));
  original->is_cut_off = true;
  run_for(3 * lease);
  EXPECT_THAT(advance(), both);
}

TEST_F(CounterOutageTest, OnlyARunThatWasNeitherEndedNorResumedMustBeRuledOut) {
  TestMachine& host = add_machine();
  restart(host);
  EXPECT_THAT(advance(), testing::IsEmpty());
  stop_cleanly(host);
  reboot(host);
  EXPECT_THAT(advance(), testing::IsEmpty());
  reboot(host);
  run_for(2 * cover);  // a reserve has no end in time
  EXPECT_THAT(advance(), testing::ElementsAre("host3 (earlier run)"));
  forget("host3 (earlier run)");
  EXPECT_THAT(advance(), testing::IsEmpty());
}

TEST_F(CounterOutageTest, ACloneThatStopsLeavesItsOriginalToBeRuledOutOrRestarted) {
  TestMachine& original = add_machine();
  stop_cleanly(clone_disk(original));
  EXPECT_THAT(error_of([&] { forget("host1 (earlier run)"); }), testing::HasSubstr("restart"));
  original->is_cut_off = true;
  run_for(3 * lease);
  EXPECT_THAT(advance(), testing::Contains("host1 (earlier run)"));
  restart(original);
  for (const std::string& name : advance()) forget(name);
  EXPECT_THAT(advance(), testing::IsEmpty());
  original->is_cut_off = true;
  EXPECT_THAT(advance(), testing::ElementsAre("host3"));
}

TEST_F(CounterOutageTest, EachEarlierRunAndThePresentOneAreForgottenApart) {
  TestMachine& original = add_machine();
  original->is_cut_off = true;
  TestMachine& clone = clone_disk(original);
  reboot(clone);
  clone->is_cut_off = true;
  run_for(3 * lease);
  EXPECT_THAT(error_of([&] { forget("host2"); }), testing::HasSubstr("host2 (earlier run)"));
  forget("host2 (earlier run)");
  EXPECT_THAT(advance(), testing::ElementsAre("host1 (earlier run)", "host3"));
  forget("host3");
  EXPECT_THAT(advance(), testing::ElementsAre("host1 (earlier run)"));
}

TEST_F(CounterOutageTest, AnEarlierRunConcernsOnlyTheStreamsThatItServed) {
  spec.name = "other";
  TestMachine& host = add_machine();
  spec.name = "default";
  other_streams = {{.name = "other", .kind = spec.kind}};
  reboot(host);
  EXPECT_THAT(advance(), testing::IsEmpty());
}

TEST_F(CounterOutageTest, AStreamIsNotRetiredUnderARunThatMayBeServingIt) {
  TestMachine& original = add_machine();
  original->is_cut_off = true;
  stop_cleanly(clone_disk(original));
  StoreEditor editor = editor_of(store, moment);
  const auto retire = [&] {
    retire_stream(editor, "default", {moment.now, moment.now + 1h}, false);
  };
  EXPECT_THAT(error_of(retire), testing::HasSubstr("host1 (earlier run)"));
  run_for(cover);
  EXPECT_EQ(error_of(retire), "");
}

TEST_F(CounterOutageTest, ACloneDoesNotReportInForItsOriginal) {
  TestMachine& original = add_machine();
  const Records backup = store.records();
  original->is_cut_off = true;
  TestMachine& clone = clone_disk(original);
  restore(backup);
  recover(clone);
  restart(clone);
  run_for(4 * lease);
  const auto missing = testing::ElementsAre("host1 (earlier run)");
  EXPECT_THAT(hosts_missing(ledger_in(store)), missing);
  EXPECT_THAT(clone->keeper.report().missing_hosts, missing);
  EXPECT_TRUE(ledger_in(store).meta().recovery.awaits_hosts);
  forget("host1 (earlier run)");
  run_for(lease);
  EXPECT_FALSE(ledger_in(store).meta().recovery.awaits_hosts);
}

class MovingCloneTest : public CounterOutageTest {
 protected:
  // Returns what the command says.
  std::string move(TestMachine& machine) {
    machine->is_cut_off = true;
    StoreEditor from = editor_of(store, moment);
    return move_host(from, destination,
                     {.host = {machine->disk, choice, moment.now},
                      .streams = {spec},
                      .lease = lease,
                      .source = {"memory"},
                      .pause = [this](Nanos span) { run_for(span); }})
        .text;
  }
  std::set<std::string> not_following() {
    return wait_for_hosts(destination, {spec.name}, moment.now, [](Nanos) {});
  }
  void make_destination(TestMachine& machine) {
    choice.pinned = init_store(destination, {machine->disk, choice, moment.now}, ClusterId{7}).id;
  }

  StoreChoice choice{"new"};
  MemoryStore other;
  StoreEditor destination = editor_of(other, moment);
};

TEST_F(MovingCloneTest, TellsTheNewStoreOfItsOriginal) {
  EXPECT_THAT(move(add_machine()), testing::HasSubstr("Not known to be dead: host1 (earlier run)"));
  EXPECT_THAT(not_following(), testing::ElementsAre("host1 (earlier run)"));
}

TEST_F(MovingCloneTest, DoesSoForAStreamThatTheNewStoreHasUnderAnotherName) {
  TestMachine& host = add_machine();
  spec.name = "cases";
  spec.aliases = {"default"};
  make_destination(host);
  advance_counters(destination, spec, {{{{0, 5}}}});
  move(host);
  ASSERT_EQ(key_of(destination.read(), "default"), "cases");
  EXPECT_THAT(not_following(), testing::ElementsAre("host1 (earlier run)"));
}

TEST_F(MovingCloneTest, DoesNotHoldUpTheLastHost) {
  TestMachine& first = add_machine();
  TestMachine& last = add_machine();
  make_destination(first);
  move(first);
  stop_cleanly(last);
  EXPECT_THAT(move(last), testing::HasSubstr("The move is finished"));
  EXPECT_THAT(not_following(), testing::ElementsAre("host1 (earlier run)"));
}

}  // namespace snowgun
