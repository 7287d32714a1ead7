// Threads take from a window with no lock, while the engine fills it, drops from it and enlarges
// it.
#include <thread>

#include "tests/unit/client/scripted_server.h"
#include "tools/client/cpp/cache/cache.h"

namespace snowgun {

class WindowTest : public testing::Test {
 protected:
  WindowTest() { link.set_servers({"a"}); }

  OriginId origin_at(std::uint32_t revision) {
    const Flight flight{.server = link.servers().front().get(), .sent_at = now};
    const Grant head{Status::ok, revision, static_cast<std::uint64_t>(cluster_number(1))};
    origins.confirm(flight, head, now);
    return origins.use(flight, head).value();
  }
  Id next(std::optional<Id> after = {}) {
    bool rang = false;
    const snowgun::Run run = cache.take(1, after, now, rang);
    rings += rang ? 1 : 0;
    return run.count > 0 ? run.first : 0;
  }

  TimePoint now{1h};
  Link link{{{}, Takers::background}, 1};
  Origins origins{link};
  Cache cache{origins, link.settings};
  std::atomic<int> rings = 0;
};

TEST_F(WindowTest, IdsAreHandedOutOnlyWhileTheyAreConfirmedAndYoung) {
  cache.add({1, 10}, origin_at(0), now + 1500ms);
  now += 1s - 1ns;
  EXPECT_EQ(next(), 1U);
  now += 1ns;
  EXPECT_EQ(next(), 0U);
  origin_at(0);
  EXPECT_EQ(next(), 2U);
  now += 500ms;
  EXPECT_EQ(next(), 0U);
}

TEST_F(WindowTest, WhatAThreadKeepsToItselfEndsWithAnAdvanceOrADrop) {
  cache.open_lanes();
  for (const bool advance : {true, false}) {
    cache.add({1, 100'000}, origin_at(0), never);
    while (cache.left_in_lanes() == 0) ASSERT_NE(next(), 0U);
    advance ? void(origin_at(1)) : origins.drop_all();
    origin_at(0);  // even if that revision comes back
    EXPECT_EQ(next(), 0U);
    cache.age(now);
    EXPECT_EQ(cache.held(), 0U);
  }
}

TEST_F(WindowTest, TheValuesThatAThreadKeepsOutlastALapseOfTrust) {
  cache.open_lanes();
  cache.add({1, 100'000}, origin_at(0), never);
  Id last = 0;
  while (!cache.has_ids_in_lane()) last = next();
  now += 1min;
  EXPECT_EQ(next(), 0U);
  origin_at(0);
  EXPECT_EQ(next(), last + 1);
}

TEST_F(WindowTest, AThreadKeepsASmallShareOfWhatItHasJustUsed) {
  cache.open_lanes();
  cache.add({1, 100'000}, origin_at(0), never);
  for (Id id = 1; id <= 100'000; ++id) {
    ASSERT_EQ(next(), id);
    ASSERT_LE(cache.left_in_lanes(), std::min<Id>(id / 16, 255));
  }
}

TEST_F(WindowTest, OnlyTheTakerOfTheLastIdRingsForABackgroundThread) {
  cache.add({1, 10}, origin_at(0), never);
  cache.add({21, 10}, origin_at(0), never);
  cache.ring_at(cache.added(), never);
  while (next() < 29) EXPECT_EQ(rings, 0);
  EXPECT_EQ(next(), 30U);
  EXPECT_EQ(rings, 1);
}

TEST_F(WindowTest, ABlockJoinsRunsThatFollowEachOther) {
  for (const snowgun::Run run : {snowgun::Run{1, 3}, {11, 3}, {14, 3}})
    cache.add(run, origin_at(0), never);
  EXPECT_FALSE(cache.find({Demand::block, 7}, now));
  const Held block = cache.find({Demand::block, 5}, now).value();
  EXPECT_EQ(block.run.first, 11U);
  cache.take_found(block);
  EXPECT_EQ(next(), 16U);
  EXPECT_EQ(cache.used(), 6U);
}

TEST_F(WindowTest, EachIdGoesToOneThreadOrIsDroppedAndEachThreadsIdsRise) {
  constexpr Id last = 300'000;
  const OriginId from = origin_at(0);
  std::array<std::vector<Id>, 3> taken;
  std::atomic<bool> is_filled = false;
  std::vector<std::jthread> threads(taken.size());
  for (std::size_t i = 0; i < taken.size(); ++i) {
    threads[i] = std::jthread([&, i] {
      for (bool more = true; more;) {
        more = !is_filled;
        while (const Id id = next()) taken[i].push_back(id);
        std::this_thread::yield();
      }
    });
  }
  Random random(1);
  for (Id first = 1; first <= last;) {
    const auto count = static_cast<std::uint32_t>(1 + random.below(random.one_in(9) ? 999 : 3));
    cache.add({first, count}, from, never);
    first += count;
    if (random.one_in(50)) cache.drop_before(std::min(cache.passed() + 5, cache.added()));
  }
  is_filled = true;
  threads.clear();
  std::vector<Id> all;
  for (const auto& ids : taken) {
    EXPECT_TRUE(std::ranges::is_sorted(ids));
    all.insert(all.end(), ids.begin(), ids.end());
  }
  std::ranges::sort(all);
  EXPECT_EQ(std::ranges::adjacent_find(all), all.end());
  EXPECT_EQ(all.size(), cache.used());
  EXPECT_GT(all.size(), last / 2);
}

}  // namespace snowgun
