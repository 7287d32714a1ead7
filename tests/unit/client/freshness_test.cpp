// A session hands out no held id from before an `advance`, and loses none without one.
#include "core/admin/followers.h"
#include "tests/unit/client/scripted_server.h"

namespace snowgun {

class FreshnessTest : public ScriptedFleet {
 protected:
  using Server = ScriptedServer;
  static constexpr Id million = 1'000'000;

  // Takes 1 to 21 from the first server, and leaves more held.
  void take_21(std::vector<Server> fleet, const ClientOptions& options = {}) {
    open(std::move(fleet), options);
    const std::uint32_t step = std::get<CounterSpec>(servers[0].kind).step;
    for (Id i = 0; i < 21; ++i) ASSERT_EQ(next(), 1 + i * step);
    pump();
    ASSERT_GT(servers[0].position, 22U);
  }
};

TEST_F(FreshnessTest, HeldValuesAreTrustedForASecondFromTheSend) {
  take_21({Server::counter(1)});
  now += 1s - 1ns;
  send();
  EXPECT_EQ(session->try_next(), 22U);
  now += 1ns;
  send();
  EXPECT_FALSE(session->try_next());
}

TEST_F(FreshnessTest, AnAdvanceDropsWhatAnIdleCallerHolds) {
  take_21({Server::counter(1)});
  servers[0].advance_to(million);
  now += 12s;
  EXPECT_GT(next(), million);
}

TEST_F(FreshnessTest, AnAdvanceDropsSnowflakeIdsWhateverTheirMaxAge) {
  open({Server::snowflake(1, {{0, 1}})}, {.max_age = 1h});
  ASSERT_NE(next(), 0U);
  pump();
  servers[0].advance_to(million);
  now += 1s;
  EXPECT_GT(next() >> 22, million);
}

TEST_F(FreshnessTest, ACheckThatFindsNoChangeTakesNothingAndLeavesNoGap) {
  take_21({Server::counter(1)});
  const int takes = servers[0].takes;
  now += 12s;
  send();
  EXPECT_FALSE(session->try_next());
  run_for(1min);
  EXPECT_EQ(servers[0].takes, takes);
  EXPECT_EQ(session->try_next(), 22U);
}

TEST_F(FreshnessTest, AnEventLoopIsNeverHeldBackWhileAHostOfTheClusterAnswers) {
  take_21({Server::counter(1), Server::counter(1)});
  for (const bool silent : {false, true}) {
    servers[0].silent = silent;
    run_for(3456ms);
    EXPECT_EQ(session->try_next(), silent ? 23U : 22U);
  }
}

TEST_F(FreshnessTest, WithNoAnswerValuesStopAtMaxAgeAndGoOnWithNoGap) {
  for (const Nanos max_age : {100ms, 1000ms, 14'000ms}) {
    take_21({Server::counter(1)}, {.max_age = max_age});
    servers[0].silent = true;
    run_for(max_age - 1ns);
    EXPECT_EQ(session->try_next(), 22U);
    run_for(1ns);
    EXPECT_EQ(next(1min), 0U);
    EXPECT_THAT(session->error(Cause::unavailable).what(), testing::HasSubstr("a: no answer"));
    servers[0].silent = false;
    for (Id id = 23; id < 100; ++id) ASSERT_EQ(next(), id);
  }
}

TEST_F(FreshnessTest, AnIdleCallerGetsNothingThatNoServerConfirms) {
  take_21({Server::counter(1)});
  servers[0].silent = true;
  now += 12s;
  EXPECT_EQ(next(), 0U);
}

TEST_F(FreshnessTest, WhenAnOutageEndsWithAnotherClusterFewOfItsValuesAreTaken) {
  take_21({Server::counter(1, {1, 2}), Server::counter(2, {2, 2})});
  servers[0].silent = servers[1].silent = true;
  now += 12s;
  EXPECT_EQ(next(), 0U);
  EXPECT_EQ(next_from(1), 2U);
  EXPECT_LE(servers[1].granted, 20U);
}

TEST_F(FreshnessTest, DroppingIdsAlsoDropsThoseOnTheirWay) {
  take_21({Server::counter(1)});
  while (session->try_next()) {
  }
  const auto late = send();
  const Id granted = servers[0].position;
  session->drop_ids();
  deliver(late);
  EXPECT_EQ(next(), granted + 1);
  pump();
  const Id held = servers[0].position;
  ASSERT_GT(held, granted + 1);
  session->drop_ids();
  EXPECT_EQ(next(), held + 1);
}

TEST_F(FreshnessTest, SilenceLongAgoSparesNoCheckWhateverMaxAge) {
  for (const Nanos driven_for : {600ms, 650ms, 750ms}) {
    take_21({Server::counter(1)}, {.max_age = 1h});
    servers[0].silent = true;
    run_for(driven_for);
    servers[0].silent = false;
    servers[0].advance_to(million);
    now += 1200ms;
    EXPECT_GT(next(), million);
  }
}

TEST_F(FreshnessTest, AnotherHostOfTheClusterAnswersForADeadOne) {
  for (const bool advanced : {false, true}) {
    take_21({Server::counter(1), Server::counter(1)});
    if (advanced) servers[1].advance_to(million);
    now += 12s;
    EXPECT_EQ(next_from(1), advanced ? million + 1 : 22);
  }
}

TEST_F(FreshnessTest, ValuesThatOnlyAnotherClusterIsLeftToAnswerForAreDropped) {
  take_21({Server::counter(1, {1, 2}), Server::counter(2, {2, 2})});
  now += 12s;
  EXPECT_EQ(next_from(1), 2U);
}

TEST_F(FreshnessTest, ValuesOfAStoreThatWasReplacedAreDropped) {
  take_21({Server::counter(1)});
  servers[0] = Server::counter(2);
  now += 12s;
  EXPECT_EQ(next(), 0U);
  EXPECT_NE(set_aside(), "");
}

TEST_F(FreshnessTest, AnotherClustersRevisionDropsNothing) {
  take_21({Server::counter(1, {1, 2}), Server::counter(2, {2, 2})});
  servers[1].revision = 5;
  servers[0].silent = true;
  run_for(550ms);
  servers[0].silent = false;
  run_for(10s);
  EXPECT_GT(servers[1].datagrams, 0);
  EXPECT_EQ(session->try_next(), 43U);
}

TEST_F(FreshnessTest, ALateConfirmationConfirmsNothing) {
  take_21({Server::counter(1)});
  now += 500ms;
  const auto late = send();
  ASSERT_FALSE(late.empty());
  servers[0].advance_to(million);
  now += 1200ms;
  deliver(late);
  EXPECT_FALSE(session->try_next());
  EXPECT_GT(next(), million);
}

TEST_F(FreshnessTest, ALateGrantDoesNotBringOldValuesBack) {
  open({Server::counter(1)}, {});
  const auto late = send();
  servers[0].advance_to(million);
  now += 300ms;
  EXPECT_EQ(next(), million + 1);
  deliver(late);
  for (Id id = million + 2; id < million + 50; ++id) ASSERT_EQ(next(), id);
}

TEST_F(FreshnessTest, AdvanceOutwaitsTheDefaultMaxAge) {
  take_21({Server::counter(1)});
  servers[0].silent = true;
  run_for(time_for_clients);
  EXPECT_FALSE(session->try_next());
}

TEST_F(FreshnessTest, AServerThatCannotIdentifyItselfNeitherConfirmsValuesNorDropsThem) {
  take_21({Server::counter(1)});
  servers[0].identify_status = Status::bad_request;
  now += 12s;
  EXPECT_EQ(next(), 0U);
  servers[0].identify_status = Status::ok;
  EXPECT_EQ(next(), 22U);
}

}  // namespace snowgun
