// A run that may be a clone's original: no command takes a later run's word for it.
#include "core/admin/move/move.h"
#include "core/admin/stream_life.h"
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

TEST_F(CounterOutageTest, ACloneThatMovesTellsTheNewStoreOfItsOriginal) {
  TestMachine& host = add_machine();
  host->is_cut_off = true;
  run_for(3 * lease);
  MemoryStore other;
  StoreEditor from = editor_of(store, moment);
  StoreEditor to = editor_of(other, moment);
  const MoveOutcome outcome = move_host(from, to,
                                        {.host = {host->disk, {"new"}, moment.now},
                                         .streams = {spec},
                                         .lease = lease,
                                         .source = {"memory"},
                                         .pause = [](Nanos) {}});
  EXPECT_THAT(outcome.text, testing::HasSubstr("Not known to be dead: host1 (earlier run)"));
  EXPECT_THAT(wait_for_hosts(to, {"default"}, moment.now, [](Nanos) {}),
              testing::ElementsAre("host1 (earlier run)"));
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

}  // namespace snowgun
