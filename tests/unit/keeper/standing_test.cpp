// What a host concludes from its memory and the store that it finds.
#include "core/ledger/standing.h"

#include "tests/support/ledgers.h"
#include "tests/support/property.h"

namespace snowgun {

class StandingTest : public testing::Test {
 protected:
  static constexpr ClusterId ours{least_cluster_id + 1};
  static constexpr ClusterId theirs{least_cluster_id + 2};

  StandingTest() { stored.meta({.generation = 5}).tenure("t", {.host = "us", .commits = 9}); }

  Standing in(const Cluster& cluster) {
    stored.records.erase(Ledger::cluster_key);
    if (cluster.id != ClusterId::none) stored.put(Ledger::cluster_key, encode(cluster));
    return standing_in(stored.build(), memory, store);
  }

  LedgerBuilder stored;
  StoreChoice store{"etcd:a"};
  HostMemory memory{.host = "us",
                    .store = "etcd:a",
                    .generation = 5,
                    .commits = 9,
                    .cluster = ours,
                    .committed_at = test_time};
};

TEST_F(StandingTest, ARollbackShowsInFewerCommitsOrAnEarlierGeneration) {
  EXPECT_EQ(in({ours}), Standing::member);
  memory.commits = 10;
  EXPECT_EQ(in({ours}), Standing::rolled_back);
  memory.generation = 4;
  EXPECT_EQ(in({ours}), Standing::member);
  memory.generation = 6;
  memory.commits = 1;
  EXPECT_EQ(in({ours}), Standing::rolled_back);
}

TEST_F(StandingTest, AnEmptyStoreIsAWipeOnlyToAHostThatHasUsedIt) {
  stored = {};
  EXPECT_EQ(in({}), Standing::rolled_back);
  memory = {};
  EXPECT_EQ(in({}), Standing::no_store);
  EXPECT_EQ(in({ours}), Standing::member);
}

TEST_F(StandingTest, ADemonstrationsStoreServesOnlyADemonstration) {
  const Cluster made{.id = ours, .is_demonstration = true};
  EXPECT_EQ(in(made), Standing::no_store);
  store.is_demonstration = true;
  EXPECT_EQ(in(made), Standing::member);
}

TEST_F(StandingTest, ALogThatHasLostItsLeadOrIsAnotherShowsARestoreToANewHost) {
  memory = {};
  const Cluster cluster{.id = ours, .lead = {"log", 7, 9}};
  const auto with = [&](const LogLead& now) {
    stored.put(Ledger::lead_key, encode(now));
    return in(cluster);
  };
  EXPECT_EQ(in(cluster), Standing::member);
  EXPECT_EQ(with({"log", 0, 7}), Standing::member);
  EXPECT_EQ(with({"log", 0, 6}), Standing::rolled_back);
  EXPECT_EQ(with({"other", 50, 50}), Standing::rolled_back);
}

TEST_F(StandingTest, AMarkStopsANewHostTooAndIsMadeOnce) {
  stored.put(Ledger::meta_key, *plan_rollback_mark(stored.build(), "first").writes.at(0).value);
  memory = {};
  EXPECT_EQ(in({ours}), Standing::rolled_back);
  EXPECT_TRUE(plan_rollback_mark(stored.build(), "second").writes.empty());
}

TEST_F(StandingTest, AnotherNamespaceMakesAStrangerAndBothAreNamed) {
  store.name = "etcd:b";
  EXPECT_EQ(in({ours}), Standing::stranger);
  EXPECT_THAT(explain_standing(Standing::stranger, stored.build(), memory, store),
              testing::AllOf(testing::HasSubstr("etcd:a"), testing::HasSubstr("etcd:b")));
}

TEST_F(StandingTest, AnotherIdIsAWipeOnlyIfItWasMadeSinceOurLastCommit) {
  EXPECT_EQ(in({theirs, test_time}), Standing::stranger);
  EXPECT_EQ(in({theirs, test_time + 1ns}), Standing::rolled_back);
  store.pinned = theirs;
  EXPECT_EQ(in({theirs, test_time + 1ns}), Standing::stranger);
}

TEST_F(StandingTest, APinKeepsOutANewHostButStillLetsAnOldOneReportAWipe) {
  store.pinned = ours;
  stored = {};
  EXPECT_EQ(in({}), Standing::rolled_back);
  memory = {};
  EXPECT_EQ(in({}), Standing::not_pinned);
  EXPECT_EQ(in({theirs}), Standing::not_pinned);
  EXPECT_EQ(in({ours}), Standing::member);
}

TEST_F(StandingTest, ADirectoryOfTheFirstReleaseBelongsWhereItsCommitsAre) {
  memory.cluster = {};
  EXPECT_EQ(in({theirs}), Standing::member);
  memory.host = "unknown there";
  EXPECT_EQ(in({theirs}), Standing::stranger);
}

TEST_F(StandingTest, ASealedStoreServesNobody) {
  EXPECT_EQ(in({.id = ours, .successor = theirs}), Standing::member);
  memory = {};
  EXPECT_EQ(in({.id = ours, .successor = theirs, .sealed = true}), Standing::left_behind);
}

TEST_F(StandingTest, AHostThatKnewOfAMoveDistrustsAStoreRecoveredWithoutIt) {
  memory.generation = 4;
  memory.arriving = theirs;
  EXPECT_EQ(in({ours}), Standing::move_lost);
  EXPECT_EQ(in({.id = ours, .adopted = {theirs}}), Standing::member);
  memory.arriving = {};
  memory.successor = theirs;
  EXPECT_EQ(in({ours}), Standing::move_lost);
  EXPECT_EQ(in({.id = ours, .adopted = {theirs}}), Standing::member);  // it has since moved back
}

}  // namespace snowgun
