// What a host concludes from its state and the store that it finds.
#include "core/store/standing.h"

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
    return standing_in(stored.build(), host_state, store);
  }

  LedgerBuilder stored;
  StoreChoice store{"etcd:a"};
  HostState host_state{.host = "us",
                       .store = "etcd:a",
                       .generation = 5,
                       .commits = 9,
                       .cluster = ours,
                       .committed_at = test_time};
};

TEST_F(StandingTest, ARollbackShowsInFewerCommitsOrAnEarlierGeneration) {
  EXPECT_EQ(in({ours}), Standing::member);
  host_state.commits = 10;
  EXPECT_EQ(in({ours}), Standing::rolled_back);
  host_state.generation = 4;
  EXPECT_EQ(in({ours}), Standing::member);
  host_state.generation = 6;
  host_state.commits = 1;
  EXPECT_EQ(in({ours}), Standing::rolled_back);
}

TEST_F(StandingTest, AnEmptyStoreIsAWipeOnlyToAHostThatHasUsedIt) {
  stored = {};
  EXPECT_EQ(in({}), Standing::rolled_back);
  host_state = {};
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
  host_state = {};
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
  stored.put(Ledger::meta_key,
             *plan_rollback_mark(stored.build(), "first", test_time, 0).writes.at(0).value);
  host_state = {};
  EXPECT_EQ(in({ours}), Standing::rolled_back);
  EXPECT_TRUE(plan_rollback_mark(stored.build(), "second", test_time, 0).writes.empty());
}

TEST_F(StandingTest, AnotherNamespaceMakesAStrangerAndBothAreNamed) {
  store.name = "etcd:b";
  EXPECT_EQ(in({ours}), Standing::stranger);
  EXPECT_THAT(explain_standing(Standing::stranger, stored.build(), host_state, store),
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
  host_state = {};
  EXPECT_EQ(in({}), Standing::not_pinned);
  EXPECT_EQ(in({theirs}), Standing::not_pinned);
  EXPECT_EQ(in({ours}), Standing::member);
}

TEST_F(StandingTest, AStateWithNoClusterIdBelongsWhereItsCommitsAre) {
  host_state.cluster = {};
  EXPECT_EQ(in({theirs}), Standing::member);
  host_state.host = "unknown there";
  EXPECT_EQ(in({theirs}), Standing::stranger);
}

TEST_F(StandingTest, ASealedStoreServesNobody) {
  EXPECT_EQ(in({.id = ours, .successor = theirs}), Standing::member);
  host_state = {};
  EXPECT_EQ(in({.id = ours, .successor = theirs, .sealed = true}), Standing::left_behind);
}

TEST_F(StandingTest, AHostThatKnewOfAMoveDistrustsAStoreRecoveredWithoutIt) {
  host_state.generation = 4;
  host_state.arriving = theirs;
  EXPECT_EQ(in({ours}), Standing::move_lost);
  EXPECT_EQ(in({.id = ours, .adopted = {theirs}}), Standing::member);
  host_state.arriving = {};
  host_state.successor = theirs;
  EXPECT_EQ(in({ours}), Standing::move_lost);
  EXPECT_EQ(in({.id = ours, .adopted = {theirs}}), Standing::member);  // it has since moved back
}

}  // namespace snowgun
