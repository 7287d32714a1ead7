// A session uses no id from a server that does not belong with those that it has used.
#include <sys/wait.h>
#include <unistd.h>

#include "tests/unit/client/scripted_server.h"
#include "tools/client/cpp/checks/belonging.h"

namespace snowgun {

class SetAsideTest : public ScriptedFleet {
 protected:
  using Server = ScriptedServer;

  // Why the second is set aside once the first has been used; empty if it is used too.
  std::string verdict_on(const Server& first, const Server& second) {
    open({first, second});
    EXPECT_NE(next_from(0), 0U);
    run_for(1ms);
    const bool refused = next_from(1) == 0;
    EXPECT_EQ(refused, !set_aside().empty());
    return set_aside();
  }
  void expect_refused(const Server& first, const Server& second,
                      const std::vector<std::string>& words) {
    const std::string verdict = verdict_on(first, second);
    for (const std::string& each : words) EXPECT_THAT(verdict, testing::HasSubstr(each));
  }

  static WorkerPool every_fourth_worker(std::uint32_t first, std::uint32_t intervals) {
    WorkerPool pool;
    for (std::uint32_t i = 0; i < intervals; ++i) pool.push_back({first + 4 * i, 1});
    return pool;
  }
  static Server code(std::uint64_t cluster, CounterSpec counter, CodeShape shape = {}) {
    return {.cluster = cluster_number(cluster), .kind = CodeSpec{counter, shape}};
  }
};

TEST_F(SetAsideTest, AFirstCallAndAFailoverEachTakeOneDatagram) {
  EXPECT_EQ(verdict_on(Server::snowflake(1, {{0, 64}}), Server::snowflake(2, {{64, 64}})), "");
  EXPECT_EQ(servers[0].datagrams, 1);
  EXPECT_EQ(servers[1].datagrams, 1);
}

TEST_F(SetAsideTest, HostsOfOneClusterBelongWhateverTheyOverlap) {
  EXPECT_EQ(verdict_on(Server::snowflake(1, {{0, 64}}), Server::snowflake(1, {{0, 64}})), "");
  EXPECT_EQ(verdict_on(Server::counter(1), Server::counter(1)), "");
}

TEST_F(SetAsideTest, TwoClustersBelongOnlyIfTheyCannotMeet) {
  expect_refused(Server::snowflake(1, {{0, 65}}), Server::snowflake(2, {{64, 64}}),
                 {"b: ", "c000000000000002", "c000000000000001", "workers 64-64"});
  EXPECT_EQ(verdict_on(Server::counter(1, {1, 2}), Server::counter(2, {2, 2})), "");
  EXPECT_EQ(verdict_on(Server::counter(1, {1, 1, 99}), Server::counter(2, {100, 3})), "");
  expect_refused(Server::counter(1, {1, 1, 100}), Server::counter(2, {100, 3}),
                 {"reach 100", "step 3", "step 1"});
  EXPECT_EQ(verdict_on(code(1, {1, 2}), code(2, {2, 2})), "");
  expect_refused(code(1, {1, 2}), code(2, {3, 2}), {"reach 3"});
}

TEST_F(SetAsideTest, ADifferenceInTheStreamIsNamedWithBothValues) {
  const Server first = Server::snowflake(1, {{0, 64}});
  expect_refused(first, Server::counter(1), {"kind", "counter", "snowflake"});
  Server second = Server::snowflake(2, {{64, 64}});
  std::get<SnowflakeSpec>(second.kind).layout.epoch -= 24h;
  expect_refused(first, second, {"epoch", "2024-12-31", "2025-01-01"});
  second = Server::snowflake(2, {{64, 64}});
  std::get<SnowflakeSpec>(second.kind).layout.tick = 2ms;
  expect_refused(first, second, {"layout", "tick 2ms", "tick 1ms"});

  expect_refused(code(1, {1, 2}), code(2, {2, 2}, {8}), {"8 char", "7 char"});
  second = code(2, {2, 2});
  second.fingerprint = 8;
  expect_refused(code(1, {1, 2}), second, {"code key", "00000008", "00000007"});
}

TEST_F(SetAsideTest, AServerThatCannotIdentifyItselfIsPassedOverEvenIfItAnswersFirst) {
  open({Server::counter(1), Server::counter(1, {500})});
  servers[0].identify_status = Status::bad_request;
  for (Id id = 500; id < 510; ++id) ASSERT_EQ(next(), id);
  EXPECT_EQ(set_aside(), "a: it cannot identify itself, and must be upgraded\n");
  EXPECT_EQ(servers[0].takes, 1);
}

TEST_F(SetAsideTest, AServerThatIsUpgradedIsTakenBackAndThenJudgedLikeAnyOther) {
  open({Server::counter(1), Server::counter(2)});
  EXPECT_EQ(next_from(0), 1U);
  servers[1].identify_status = Status::bad_request;
  EXPECT_EQ(next_from(1), 0U);
  servers[1].identify_status = Status::ok;
  EXPECT_EQ(next_from(1), 0U);
  EXPECT_THAT(set_aside(), testing::HasSubstr("b: it is of cluster c000000000000002"));
  servers[1].cluster = cluster_number(1);
  EXPECT_NE(next_from(1), 0U);
  EXPECT_EQ(set_aside(), "");
}

TEST_F(SetAsideTest, ALoneServerThatBeginsAgainIsCaughtAndTheErrorSaysWhy) {
  open({Server::counter(1)});
  EXPECT_EQ(next(), 1U);
  servers[0] = Server::counter(2);
  EXPECT_EQ(next(), 0U);
  EXPECT_THAT(session->error(Cause::unavailable).what(),
              testing::HasSubstr("a: set aside: it is of cluster c000000000000002"));
}

TEST_F(SetAsideTest, AServerIsCheckedAgainstEveryClusterThatWasUsed) {
  open({Server::counter(1, {1, 2}), Server::counter(2, {2, 2}), Server::counter(3, {2, 4})});
  EXPECT_EQ(next_from(0), 1U);
  EXPECT_EQ(next_from(1), 2U);
  EXPECT_EQ(next_from(2), 0U);
  EXPECT_THAT(set_aside(), testing::HasSubstr("from cluster c000000000000002"));
}

TEST_F(SetAsideTest, AServerThatGaveNoIdsIsNotTheMeasureOfTheOthers) {
  open({Server::snowflake(1, {{0, 1}}), Server::counter(2)});
  servers[0].take_status = Status::draining;
  EXPECT_EQ(next(), 1U);
  EXPECT_THROW((void)session->widen(1, Format::ulid), InvalidId);
}

TEST_F(SetAsideTest, IdsFromAServerThatCannotSayWhoItIsAreNotUsed) {
  open({Server::counter(1)});
  servers[0].identify_status = Status::no_lease;
  EXPECT_EQ(next(), 0U);
  EXPECT_THAT(session->error(Cause::unavailable).what(), testing::HasSubstr("a: no_lease"));
  EXPECT_EQ(set_aside(), "");
}

TEST_F(SetAsideTest, ManyIntervalsArePagedWithOrWithoutASummary) {
  for (const bool has_high_parts : {true, false}) {
    Server first = Server::snowflake(1, every_fourth_worker(0, 100));
    Server second = Server::snowflake(2, every_fourth_worker(2, 100));
    first.has_high_parts = second.has_high_parts = has_high_parts;
    EXPECT_EQ(verdict_on(first, second), "");
    // This is an interval of the first's that is on no first page, and that no id has shown.
    std::get<SnowflakeSpec>(second.kind).pool[90] = {360, 1};
    expect_refused(first, second, {"workers 360-360"});
  }
}

TEST_F(SetAsideTest, TheWorkersOfItsIdsStandInForAServerThatDiedWhileItWasPaged) {
  open({Server::snowflake(1, every_fourth_worker(0, 100)), Server::snowflake(2, {{396, 1}}),
        Server::snowflake(3, {{397, 1}})});
  EXPECT_NE(next_from(0), 0U);
  EXPECT_EQ(servers[0].datagrams, 1);
  EXPECT_EQ(next_from(1), 0U);
  EXPECT_NE(next_from(2), 0U);
}

TEST_F(SetAsideTest, APoolThatGrowsIsCheckedAgain) {
  EXPECT_EQ(verdict_on(Server::snowflake(1, {{0, 64}}), Server::snowflake(2, {{64, 64}})), "");
  servers[1].kind = SnowflakeSpec{.pool = {{0, 128}}};
  EXPECT_EQ(next(), 0U);
  servers[1].links = {cluster_number(1)};
  EXPECT_NE(next(), 0U);
  EXPECT_EQ(set_aside(), "");
}

TEST_F(SetAsideTest, OneSidesWordIsEnoughForAMoveBetweenStores) {
  open({Server::counter(1), Server::counter(1)});
  EXPECT_EQ(next_from(0), 1U);
  servers[0].cluster = cluster_number(2);
  servers[0].links = {cluster_number(1)};
  EXPECT_NE(next_from(0), 0U);
  EXPECT_NE(next_from(1), 0U);
  EXPECT_EQ(set_aside(), "");
}

TEST_F(SetAsideTest, AClusterCanTakeOverMoreStoresThanOneDatagramAsksAbout) {
  open({Server::counter(1)});
  Server successor = Server::counter(99);
  for (std::uint64_t i = 1; i <= 20; ++i) {
    servers[0] = Server::counter(i, {i, 20});
    successor.links.insert(cluster_number(i));
    ASSERT_NE(next(), 0U);
  }
  servers[0] = successor;
  EXPECT_NE(next(), 0U);
}

TEST_F(SetAsideTest, AStrangerGetsNoMoreTakesAndIsTakenBackOnceMended) {
  expect_refused(Server::counter(1), Server::counter(2), {"cluster"});
  EXPECT_EQ(servers[1].takes, 1);
  const int datagrams = servers[1].datagrams;
  run_for(10s);
  EXPECT_LE(servers[1].datagrams, datagrams + 11);
  servers[1].cluster = cluster_number(1);
  run_for(1s);
  EXPECT_EQ(set_aside(), "");
}

TEST_F(SetAsideTest, AStrangerDoesNotEndACallThatAnotherServerMayYetAnswer) {
  open({Server::counter(1), Server::snowflake(2, {{0, 1}})}, {.tenant = 5, .prefetch = false});
  EXPECT_EQ(next_from(0), 1U);
  EXPECT_EQ(next_from(1), 0U);
  EXPECT_EQ(session->take_refusal(), Cause::none);
  servers[0].silent = false;
  EXPECT_EQ(next(), 2U);
}

TEST_F(SetAsideTest, PastItsBoundNoFurtherClusterIsUsedAndNoneIsForgotten) {
  open({Server::counter(1)});
  for (std::uint64_t i = 1; i <= max_used_clusters + 1; ++i) {
    servers[0] = Server::counter(i, {i, 100});
    ASSERT_EQ(next() != 0, i <= max_used_clusters) << i;
  }
  EXPECT_THAT(set_aside(), testing::HasSubstr("64 other clusters"));
  servers[0] = Server::counter(1, {1, 100});
  EXPECT_NE(next(), 0U);
}

TEST_F(SetAsideTest, AForkedChildKnowsWhatItsParentUsed) {
  open({Server::counter(1), Server::counter(2)});
  EXPECT_EQ(next_from(0), 1U);
  const pid_t child = fork();
  if (child == 0) _exit(next_from(1) == 0 && next_from(0) == 2 ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

}  // namespace snowgun
