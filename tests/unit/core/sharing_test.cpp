// What control and a core share, under real threads. Run under ThreadSanitizer.
#include <gtest/gtest.h>

#include <thread>

#include "tests/support/fixtures.h"

namespace snowgun {

TEST(Published, AReaderNeverSeesHalfOfAWrite) {
  using Value = std::array<std::uint64_t, 8>;
  constexpr std::uint64_t writes = 100'000;
  Published<Value> shared;
  const std::jthread writer([&] {
    Value value{};
    for (std::uint64_t i = 1; i <= writes; ++i) {
      value.fill(i);
      shared.write(value);
    }
  });
  for (Value seen{}; seen.front() < writes;) {
    shared.try_read(seen);
    ASSERT_EQ(std::ranges::count(seen, seen.front()), 8);
  }
}

TEST(Handover, TheReadersVersionLastsAndAtMostTwoAreKept) {
  using Value = std::array<std::uint64_t, 8>;
  constexpr std::uint64_t offers = 50'000;
  Handover<Value> shared(std::make_shared<Value>());
  std::vector<std::weak_ptr<const Value>> offered;
  {
    const std::jthread reader([&] {
      for (std::uint64_t seen = 0; seen < offers;) {
        const Value& value = shared.take();
        ASSERT_GE(value.front(), seen);
        seen = value.front();
        ASSERT_EQ(std::ranges::count(value, seen), 8);
      }
    });
    for (std::uint64_t i = 1; i <= offers; ++i) {
      auto value = std::make_shared<Value>();
      value->fill(i);
      offered.push_back(value);
      shared.offer(std::move(value));
    }
  }
  EXPECT_LE(std::ranges::count(offered, false, &std::weak_ptr<const Value>::expired), 2);
}

TEST(RateLimit, CoresThatRaceForABucketGetASecondsWorthBetweenThem) {
  for (const std::uint64_t rate : {100'000, 2'000'000}) {
    const RateLimit limit(rate, 4, std::make_shared<TokenBucket>());
    std::atomic<std::uint64_t> granted = 0;
    std::vector<std::jthread> cores(4);
    for (std::jthread& core : cores) {
      core = std::jthread([&] {
        std::uint64_t credit = 0;
        for (std::optional<Nanos> wait; !wait || *wait <= 1us;) {
          wait = limit.top_up(credit, 10, 10, {TscTicks{1}, 1'000'000'000});
          credit -= wait ? 0 : 10;
          granted += wait ? 0 : 10;
        }
      });
    }
    cores.clear();
    EXPECT_LE(granted, rate);
    EXPECT_GE(granted, rate - rate / 500);
  }
}

TEST(CoreLink, NoIdOfATermIsLaterThanWhatItsHaltReturned) {
  constexpr std::uint32_t terms = 300;
  TestCore core;
  std::array<UnixTime, terms> halted{};
  std::array<UnixTime, terms> issued{};
  core.link.halt();
  {
    // Each term has its own worker, so an id shows which permit it came from.
    const std::jthread poller([&](const std::stop_token& stop) {
      const Layout layout = find_layout("snowflake").layout;
      for (UnixTime now = test_time; !stop.stop_requested(); now += 400us) {
        core.set_time(now);
        const Grant grant = core.ask(take_request());
        const IdFields fields = layout.decompose(grant.value);
        if (grant.status == Status::ok) issued.at(fields.worker) = layout.start_of(fields.tick);
      }
    });
    for (std::uint32_t term = 0; term < terms; ++term) {
      const std::uint64_t before = core.lane.ids.get();
      core.link.publish(core.lane, open_permit({term, 1}));
      while (core.lane.ids.get() < before + 2) std::this_thread::yield();
      halted.at(term) = core.link.halt();
    }
  }
  for (std::uint32_t term = 0; term < terms; ++term) EXPECT_LE(issued.at(term), halted.at(term));
}

}  // namespace snowgun
