#include "core/base/random.h"
#include "tests/support/fixtures.h"
#include "tests/support/property.h"

namespace snowgun {

// One core and its clock on a machine whose three clocks can each be bent.
class ClockTest : public testing::Test {
 protected:
  ClockTest() { start({}); }

  void start(const ClockPolicy& policy, const ClockBounds& bounds = {}) {
    const ClockSample first = machine;
    pass(20ms);
    clock.emplace(policy, first, machine, bounds);
    core.link.clock.write(clock->segment());
  }

  void pass(Nanos span) {
    machine.wall += span;
    machine.boot += span;
    move_tsc(static_cast<std::int64_t>(to_seconds(span) * tsc_hz));
  }

  void move_tsc(std::int64_t ticks) {
    machine.tsc = TscTicks{static_cast<std::uint64_t>(machine.tsc) + ticks};
  }

  void sample(int times = 1, Nanos interval = clock_sample_interval) {
    for (int i = 0; i < times; ++i) {
      pass(interval);
      clock->on_sample(machine);
      core.link.clock.write(clock->segment());
    }
  }

  // Every id that is granted must exceed those before it.
  Status take() {
    core.begin(machine.tsc);
    const Grant grant = core.ask(take_request());
    if (grant.status == Status::ok) {
      EXPECT_GT(grant.value, std::exchange(last, grant.value));
    }
    return grant.status;
  }

  [[nodiscard]] Nanos last_id_lag() const {
    const Layout layout = find_layout("snowflake").layout;
    return machine.wall - layout.start_of(layout.decompose(last).tick);
  }

  ClockSample machine{TscTicks{1'000'000'000'000}, test_time, BootTime(1h)};
  double tsc_hz = 3e9;
  TestCore core;
  std::optional<ClockDiscipline> clock;
  Id last = 0;
};

TEST_F(ClockTest, AStartInTheSameBootKnowsHowMuchTimeHasPassed) {
  const ClockBounds bounds{.last_trusted = machine.wall, .trusted_at = machine.boot};
  pass(24h);
  machine.wall += 2s + 1ms;
  start({}, bounds);
  EXPECT_EQ(take(), Status::clock_fault);
  machine.wall -= 2ms;
  sample();
  EXPECT_EQ(take(), Status::ok);
}

TEST_F(ClockTest, AStartAfterARebootRefusesOnlyAFalseTimeThatWasSeen) {
  start({}, {.last_trusted = test_time - 24h, .latest = machine.wall});
  EXPECT_EQ(take(), Status::clock_fault);
  start({}, {.last_trusted = test_time - 24h});
  EXPECT_EQ(take(), Status::ok);
}

TEST_F(ClockTest, AStartFarBehindFollowsTheCorrectionAndThenNoOtherStep) {
  start({}, {.ceiling = test_time + 1h, .patience = 4s});
  EXPECT_EQ(take(), Status::clock_fault);
  machine.wall += 2h;
  sample(2);
  EXPECT_EQ(take(), Status::ok);
  machine.wall += 2h;
  sample();
  EXPECT_EQ(take(), Status::clock_fault);
}

TEST_F(ClockTest, AFlickeringWallClockCausesNoPause) {
  Random random(2);
  for (int i = 0; i < 5000; ++i) {
    const Nanos flip = random.one_in(2) ? 100ms : 0ms;
    machine.wall -= flip;
    sample();
    machine.wall += flip;
    ASSERT_EQ(take(), Status::ok);
  }
}

TEST_F(ClockTest, AStepWithinMaxOffsetIsSlewedOutAtTenPercent) {
  for (const Nanos step : {Nanos(-1990ms), Nanos(1990ms)}) {
    machine.wall += step;
    for (int i = 0; i < 300; ++i) {
      sample();
      ASSERT_EQ(take(), Status::ok);
      ASSERT_LE(std::abs(clock->report().slew), 0.1);
    }
    EXPECT_LT(abs(clock->report().offset), 1ms);
  }
}

TEST_F(ClockTest, AStepBackStopsIssuingUntilTheWallClockPassesTheLastId) {
  ASSERT_EQ(take(), Status::ok);
  machine.wall -= 2010ms;
  sample(20);
  EXPECT_EQ(take(), Status::clock_fault);
  sample(3);
  EXPECT_EQ(take(), Status::ok);
}

TEST_F(ClockTest, AStepForwardIsNotFollowedAndEndsWhenTheClockReturns) {
  for (const Nanos step : {Nanos(2010ms), Nanos(365 * 24h)}) {
    machine.wall += step;
    sample(50);
    EXPECT_EQ(take(), Status::clock_fault);
    EXPECT_FALSE(clock->moment_at(machine.boot).trusted);
    machine.wall -= step;
    sample();
    EXPECT_EQ(take(), Status::ok);
    EXPECT_LT(abs(last_id_lag()), 2ms);
  }
}

TEST_F(ClockTest, HoldoverKeepsIssuingFromTheTsc) {
  start({.on_step = OnStep::holdover});
  machine.wall -= 8h;
  sample(100);
  EXPECT_EQ(clock->report().state, ClockState::stepped_back);
  EXPECT_EQ(take(), Status::ok);
  EXPECT_LT(abs(last_id_lag() + 8h), 2ms);
}

TEST_F(ClockTest, AcceptAdoptsTheWallClock) {
  machine.wall += 1h;
  sample();
  clock->accept(machine);
  sample();
  EXPECT_EQ(take(), Status::ok);
  EXPECT_LT(abs(last_id_lag()), 2ms);
}

TEST_F(ClockTest, AFastTscIsTamedForDaysAndAcrossARestart) {
  tsc_hz *= 1.0005;
  for (int half_hour = 0; half_hour < 3 * 48; ++half_hour) {
    sample(3600, 500ms);
    ASSERT_EQ(take(), Status::ok);
    ASSERT_LT(abs(clock->report().offset), 1ms);
  }
  start({});
  EXPECT_EQ(take(), Status::ok);
}

TEST_F(ClockTest, ATscThatJumpsOrResetsYieldsNoFutureId) {
  const auto reset = -static_cast<std::int64_t>(machine.tsc);
  for (const std::int64_t jump : {reset, std::int64_t{15'000'000'000}, INT64_MAX / 2}) {
    sample(5);
    move_tsc(jump);
    EXPECT_EQ(take(), Status::busy);
    sample();
    EXPECT_EQ(take(), Status::ok);
    EXPECT_GE(last_id_lag(), 0ns);
    EXPECT_LT(last_id_lag(), 2ms);
  }
  EXPECT_EQ(clock->report().tsc_faults, 3U);
}

TEST_F(ClockTest, RecalibratesAfterASuspendOntoAnotherFrequency) {
  tsc_hz = 0;
  sample(1, 1h);
  tsc_hz = 2e9;
  sample(10);
  EXPECT_EQ(take(), Status::ok);
  EXPECT_LT(abs(last_id_lag()), 2ms);
  EXPECT_NEAR(clock->report().tsc_hz, 2e9, 1e6);
}

}  // namespace snowgun
