// Counters with the production keeper behind them, on a store in memory.
#include <snowgun/id.h>

#include <numeric>
#include <set>

#include "tests/support/property.h"
#include "tests/support/test_host.h"

namespace snowgun {

class CounterTest : public testing::Test {
 protected:
  void start(const CounterSpec& counter) { start_stream(counter); }
  void start_stream(const StreamKind& kind) {
    host.keeper.add_stream({.name = "default", .kind = kind});
    host.run();
  }

  // Counts the times that it is told to wait.
  Grant take(std::uint32_t count, std::uint64_t tenant = 0) {
    Grant grant;
    for (int turn = 0; turn < 3 && (grant = host.ask(count, tenant)).status == Status::busy;
         ++turn, ++waits) {
      host.pass(10ms);
      host.run();
    }
    return grant;
  }

  MemoryStore store;
  TestHost host{store};
  int waits = 0;
};

TEST_F(CounterTest, CountsFromStartByStepWithoutGapsToItsVeryEnd) {
  start({.start = 3, .step = 8, .max = 40'000});
  for (std::uint64_t value = 3; value <= 40'000; value += 8)
    ASSERT_EQ(take(1), (Grant{Status::ok, 1, value, 8}));
  EXPECT_EQ(take(1).status, Status::exhausted);
}

TEST_F(CounterTest, ARequestIsGrantedWholeOrNotAtAll) {
  start({.max = 10});
  EXPECT_EQ(take(7), (Grant{Status::ok, 7, 1, 1}));
  EXPECT_EQ(take(4).status, Status::exhausted);
  EXPECT_EQ(take(3), (Grant{Status::ok, 3, 8, 1}));
}

TEST_F(CounterTest, ARequestForTenBlocksWaitsOnce) {
  start({});
  EXPECT_EQ(take(10'000).count, 10'000U);
  EXPECT_EQ(waits, 1);
}

TEST_F(CounterTest, SteadyLoadNeverWaitsThoughRefillsAreSlow) {
  start({});
  std::uint64_t last = 0;
  for (int ms = 0; ms < 20'000; ++ms, host.pass(1ms)) {
    if (ms % 200 == 0) host.run();
    for (int i = 0; i < 10; ++i) {
      const Grant grant = host.ask(100);
      ASSERT_TRUE(grant.status == Status::ok || (grant.status == Status::busy && ms < 2000)) << ms;
      if (grant.status == Status::ok) {
        ASSERT_GT(grant.value, std::exchange(last, grant.last()));
      }
    }
  }
}

TEST_F(CounterTest, ABlockOfUnknownFateIsNeverUsed) {
  start({});
  ASSERT_EQ(host.ask(1000).count, 1000U);
  store.execute(host.run_until<StoreRequest>(), host.moment.boot);
  host.keeper.on_reply(StoreReply::failure("timed out"), host.moment);
  EXPECT_EQ(host.ask(1).status, Status::no_lease);
  host.pass(300ms);
  host.run();
  EXPECT_GT(take(1).value, 2000U);
}

TEST_F(CounterTest, ABlockIsUsedOnlyOnceItsCommitIsInTheHostsState) {
  start({});
  ASSERT_EQ(host.ask(1000).count, 1000U);
  host.run_until<SaveState>();
  EXPECT_EQ(host.ask(1).status, Status::busy);
  host.keeper.on_saved();
  host.step();
  EXPECT_EQ(host.ask(1).value, 1001U);
}

TEST_F(CounterTest, EachTenantCountsForItselfUpToTheLimit) {
  start({.max_tenants = 2});
  for (const std::uint64_t value : {1, 2}) {
    for (const std::uint64_t tenant : {UINT64_MAX, 7UL, 0UL})
      EXPECT_EQ(take(1, tenant).value, value);
  }
  EXPECT_EQ(take(1, 8).status, Status::bad_request);
}

TEST_F(CounterTest, ThreeCharacterCodesAreABijectionThatDecodes) {
  const CodeShape shape{3, 32};
  start_stream(CodeSpec{{.start = 0, .max = shape.space() - 1}, shape});
  Permutation permutation({}, shape.space());
  std::set<std::string> codes;
  for (std::uint64_t value = 0; value < shape.space(); ++value) {
    const std::string code = shape.spell(take(5).value);
    ASSERT_EQ(permutation.unscramble(shape.parse(code)), value);
    codes.insert(code);
  }
  EXPECT_EQ(codes.size(), 32U * 32 * 32);
  EXPECT_EQ(take(1).status, Status::exhausted);
  for (const char* other : {"ab", "0abc", "ABC", "abi", "ab "})
    EXPECT_THROW(std::ignore = shape.parse(other), InvalidId);
}

TEST(Permutation, WalksEveryBase62CodeOfThreeCharactersExactlyOnce) {
  constexpr std::uint64_t space = 62UL * 62 * 62;
  Permutation permutation({1, {1, 2, 3}}, space);
  std::vector<std::uint64_t> numbers(space);
  std::iota(numbers.begin(), numbers.end(), 0);
  const std::vector<std::uint64_t> all = numbers;
  for (std::size_t at = 0; at < space; at += 62)
    permutation.scramble(std::span(numbers).subspan(at, 62));
  int neighbours = 0;
  for (std::size_t i = 1; i < space; ++i)
    neighbours += numbers[i] / 62 == numbers[i - 1] / 62 ? 1 : 0;
  EXPECT_LT(neighbours, 120);  // chance gives 62
  std::ranges::sort(numbers);
  EXPECT_TRUE(numbers == all);
}

}  // namespace snowgun
