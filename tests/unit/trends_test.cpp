// What the monitor makes of counts over time.
#include "control/monitor/trends.h"

#include <gtest/gtest.h>

#include "control/monitor/busiest_sources.h"
#include "control/monitor/room_watch.h"

namespace snowgun {

constexpr BootTime boot{1h};

TEST(Spell, IsSustainedOnlyOnceACountHasKeptRisingAndEndsWithAPause) {
  Spell spell;
  spell.note(1000, boot, 1min);
  spell.note(1001, boot + 30s, 1min);
  spell.note(1002, boot + 59s, 1min);
  EXPECT_FALSE(spell.is_sustained());
  spell.note(1003, boot + 60s, 1min);
  EXPECT_TRUE(spell.is_sustained());
  spell.note(1003, boot + 90s, 1min);
  EXPECT_TRUE(spell.is_sustained());
  spell.note(1004, boot + 91s, 1min);
  EXPECT_FALSE(spell.is_sustained());
}

TEST(CounterPace, FollowsTheLastHourAndForgetsABurst) {
  CounterPace pace;
  pace.note(500, boot);
  pace.note(1'000'000, boot + 1s);
  EXPECT_FALSE(pace.per_second(boot + 59s, 1min));
  EXPECT_GT(pace.per_second(boot + 60s, 1min), 16'000);
  for (int second = 2; second <= 7200; ++second)
    pace.note(1'000'000 + 10 * second, boot + second * 1s);
  EXPECT_NEAR(pace.per_second(boot + 2h, 1min).value_or(0), 10, 0.01);
  pace.note(1'072'000, boot + 3h);
  EXPECT_EQ(pace.per_second(boot + 3h, 1min), 0);
}

TEST(CounterPace, SpreadsWhatOtherHostsUsedOverTheWholeTimeSinceItsLastRefill) {
  CounterPace pace;
  for (int hour = 0; hour < 100; ++hour) pace.note(0, boot + hour * 1h);
  pace.note(360'000, boot + 100h);
  EXPECT_EQ(pace.per_second(boot + 100h, 1min), 1);
}

TEST(BusiestSources, KeepsAHeavySenderThroughAMillionOthersAndThenForgetsIt) {
  BusiestSources sources(boot);
  const IpAddress heavy = IpAddress::parse("10.0.0.1").value_or(IpAddress{});
  for (std::uint32_t i = 0; i < 1'000'000; ++i) {
    SourceSample light{.datagrams = 1};
    store(light.source.bytes.data(), i);
    sources.add(i % 100 == 0 ? SourceSample{heavy, 1} : light);
  }
  sources.rank(boot + 5s);
  EXPECT_EQ(sources.top().size(), BusiestSources::most_shown);
  EXPECT_EQ(sources.top().front().address, heavy);
  EXPECT_EQ(sources.top().front().datagrams_per_s, 2000);
  sources.rank(boot + 10s);
  EXPECT_TRUE(sources.top().empty());
}

TEST(RoomTrend, AlarmsWeeksBeforeAStoreFillsAndNeverForOneThatHasSettled) {
  const auto after_an_hour = [](double used, double growth) {
    RoomTrend trend;
    trend.add({"etcd", used - growth, 2000}, boot);
    return trend.add({"etcd", used, 2000}, boot + 1h);
  };
  EXPECT_EQ(after_an_hour(400, 16).full_in, 100h);
  EXPECT_TRUE(after_an_hour(400, 16).is_alarming());
  EXPECT_FALSE(after_an_hour(400, 1).is_alarming());
  EXPECT_FALSE(after_an_hour(100, 100).is_alarming());  // new, and not yet compacted once
  EXPECT_FALSE(after_an_hour(1500, 0).is_alarming());
  EXPECT_TRUE(after_an_hour(1700, 0).is_alarming());
}

}  // namespace snowgun
