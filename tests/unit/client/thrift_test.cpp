// A session takes few more of a counter's values than it uses, and yet has them when they are due.
#include <deque>
#include <functional>

#include "tests/unit/client/scripted_server.h"

namespace snowgun {

class ThriftTest : public ScriptedFleet {
 protected:
  using Server = ScriptedServer;
  // One call of the application's. It returns how many values it got.
  using Call = std::function<std::uint32_t()>;

  // No grant of its continues the one before.
  static Server shared_counter() {
    Server server = Server::counter(1);
    server.others_take = 3;
    return server;
  }
  static Server codes() { return {.cluster = cluster_number(1), .kind = CodeSpec{}}; }

  std::uint32_t one() { return session->try_next() ? 1 : 0; }
  std::uint32_t block(std::uint32_t count) { return session->try_take_block(count) ? count : 0; }

  void begin(std::vector<Server> fleet, const ClientOptions& options = {}) {
    open(std::move(fleet), options);
    replies_.clear();
    used = 0;
  }

  // Sends what is due, and delivers what has had its round trip.
  void turn() {
    for (; !replies_.empty() && replies_.front().first <= now; replies_.pop_front())
      deliver(replies_.front().second);
    if (auto answers = send(); !answers.empty())
      replies_.emplace_back(now + round_trip, std::move(answers));
  }
  [[nodiscard]] TimePoint next_event() const {
    return std::min(session->next_deadline(),
                    replies_.empty() ? TimePoint::max() : replies_.front().first);
  }
  void pass(Nanos span) {
    const TimePoint end = now + span;
    for (; next_event() <= end; turn()) now = std::max(now, next_event());
    now = end;
  }

  // Repeats the call until it succeeds. True if the first attempt did.
  bool complete(const Call& call) {
    for (int attempt = 0; attempt < 1000; ++attempt) {
      if (const std::uint32_t count = call()) {
        used += count;
        pass(0s);
        return attempt == 0;
      }
      now = std::max(now, next_event());
      turn();
    }
    ADD_FAILURE() << "the call never got values";
    return false;
  }

  [[nodiscard]] std::uint64_t taken() const {
    std::uint64_t sum = 0;
    for (const Server& server : servers) sum += server.granted;
    return sum;
  }

  // The process could end after any call, so the bound is checked after each.
  void expect_thrift(std::uint64_t total, Nanos pause, const Call& call) {
    while (used < total && !HasFailure()) {
      complete(call);
      ASSERT_LE(taken(), 2 * used);
      pass(pause);
    }
  }

  // How many calls had to wait. The first three do not count, nor do those that fit in five round
  // trips: a session that has used so little may not yet hold enough to cover one.
  int waits(int calls, Nanos pause, const Call& call) {
    const auto warm = 3 + 5 * round_trip / pause;
    int count = 0;
    for (int i = 0; i < calls; ++i, pass(pause)) count += !complete(call) && i >= warm ? 1 : 0;
    return count;
  }

  Nanos round_trip = 200us;
  std::uint64_t used = 0;

 private:
  std::deque<std::pair<TimePoint, std::vector<Answer>>> replies_;
};

TEST_F(ThriftTest, TakesAtMostTwiceTheValuesThatItHasUsed) {
  for (const Nanos pause : {0us, 1us, 100us}) {
    begin({shared_counter()});
    expect_thrift(100'000, pause, [&] { return one(); });
  }
}

TEST_F(ThriftTest, TakesAtMostTwiceTheCodesThatItHasUsed) {
  begin({codes()});
  expect_thrift(3000, 0s, [&] { return one(); });
}

TEST_F(ThriftTest, BlocksOfAnySizeTakeAtMostTwiceWhatTheyUse) {
  for (const Nanos pause : {0ms, 10ms, 1000ms}) {
    for (const std::uint32_t size : {2, 1000, 40'000}) {
      begin({shared_counter()});
      expect_thrift(100 * size, pause, [&] { return block(size); });
    }
  }
}

TEST_F(ThriftTest, SoDoesAMixOfBlocksAndSingleValues) {
  Random random(1);
  for (const Nanos pause : {0ms, 1ms, 100ms}) {
    begin({shared_counter()});
    while (used < 200'000 && !HasFailure()) {
      const auto size = static_cast<std::uint32_t>(1 + random.below(2000));
      const bool whole = random.one_in(4);
      expect_thrift(used + 1, pause, [&] { return whole ? block(size) : one(); });
    }
  }
}

TEST_F(ThriftTest, BlocksOfOneSizeLeaveNoRemainders) {
  begin({shared_counter()});
  for (int i = 0; i < 1000; ++i, pass(100ms)) complete([&] { return block(700); });
  EXPECT_LE(taken(), used + 3 * 700);
}

TEST_F(ThriftTest, ABlockThatIsRefusedCostsNoneOfTheHeldValues) {
  begin({shared_counter()});
  for (int i = 0; i < 1000; ++i, pass(1ms)) complete([&] { return one(); });
  EXPECT_FALSE(session->try_take_block(65'537));
  pass(1ms);
  EXPECT_EQ(session->take_refusal(), Cause::too_many);
  while (one() == 1) ++used;
  EXPECT_EQ(used, taken());
}

TEST_F(ThriftTest, ValuesRiseAcrossBlocksAndSingleValues) {
  Random random(1);
  begin({shared_counter()});
  for (Id last = 0; used < 100'000 && !HasFailure(); pass(1ms)) {
    const auto size = static_cast<std::uint32_t>(random.one_in(4) ? 1 + random.below(500) : 1);
    complete([&]() -> std::uint32_t {
      const auto run = session->try_take_block(size);
      if (!run) return 0;
      EXPECT_GT(run->first, std::exchange(last, (*run)[size - 1]));
      return size;
    });
  }
}

TEST_F(ThriftTest, RetriesToServersThatHaveStalledStayWithinTheBound) {
  for (const std::size_t count : {1, 3}) {
    round_trip = 200us;
    begin(std::vector(count, shared_counter()));
    while (used < 10'000) complete([&] { return one(); });
    round_trip = 2s;
    while (one() == 1) ++used;
    pass(1900ms);
    EXPECT_LE(taken(), 2 * used) << count << " servers";
  }
}

TEST_F(ThriftTest, SoDoTheRetriesOfALargeRequestWithoutPrefetching) {
  round_trip = 2s;
  begin({shared_counter()}, {.max_age = 5s, .prefetch = false});
  complete([&] { return session->try_take(50'000).value_or(snowgun::Run{}).count; });
  EXPECT_LE(taken(), 2 * used);
}

TEST_F(ThriftTest, RepliesThatAllComeAfterMaxAgeGiveNothingAndWasteLittle) {
  round_trip = 2s;
  begin({shared_counter()}, {.prefetch = false});
  for (const TimePoint end = now + 1min; now < end; pass(10ms))
    ASSERT_FALSE(session->try_take(50'000));
  EXPECT_LE(taken(), 101'000U);
}

TEST_F(ThriftTest, AtASteadyRateNoCallWaits) {
  for (const Nanos pause : {2'000'000us, 300'000us, 10'000us, 1000us, 50us, 5us}) {
    for (const Server& server : {shared_counter(), codes()}) {
      // A datagram brings 31 codes, which bounds their rate.
      if (std::holds_alternative<CodeSpec>(server.kind) && pause < 50us) continue;
      begin({server});
      const int calls = std::max(50, static_cast<int>(1s / pause));
      EXPECT_EQ(waits(calls, pause, [&] { return one(); }), 0) << pause.count() << " ns apart";
    }
  }
}

TEST_F(ThriftTest, NorDoesACallForABlock) {
  for (const Nanos pause : {1'000'000us, 100'000us, 1000us, 100us}) {
    begin({shared_counter()});
    const int calls = std::max(50, static_cast<int>(1s / pause));
    EXPECT_EQ(waits(calls, pause, [&] { return block(700); }), 0) << pause.count() << " ns apart";
  }
}

TEST_F(ThriftTest, NorDoSingleValuesBetweenBlocks) {
  begin({shared_counter()});
  EXPECT_EQ(waits(5000, 50us, [&] { return one(); }), 0);
  for (const std::uint32_t size : {10, 600, 20'000}) {
    complete([&] { return block(size); });
    pass(1ms);
    for (int i = 0; i < 5000; ++i, pass(50us)) ASSERT_EQ(one(), 1U) << i << " after " << size;
  }
}

TEST_F(ThriftTest, NorDoesACallAsItsServerFallsSilent) {
  begin({shared_counter(), Server::counter(1)});
  servers[1].position = 1'000'000'000;
  EXPECT_EQ(waits(3000, 100us, [&] { return one(); }), 0);
  servers[0].silent = true;
  for (int i = 0; i < 30'000; ++i, pass(100us)) ASSERT_EQ(one(), 1U) << i;
}

TEST_F(ThriftTest, NorDoesACallOnceAnExhaustedCounterHasBeenWidened) {
  begin({shared_counter()});
  waits(1000, 1ms, [&] { return one(); });
  servers[0].take_status = Status::exhausted;
  for (int i = 0; i < 1000; ++i, pass(1ms)) one();
  ASSERT_EQ(session->take_refusal(), Cause::exhausted);
  servers[0].take_status = Status::ok;
  waits(10'000, 1ms, [&] { return one(); });
  EXPECT_EQ(waits(1000, 1ms, [&] { return one(); }), 0);
}

TEST_F(ThriftTest, ALimitOnBatchesIsTriedAgainOnlyNowAndThen) {
  begin({shared_counter()}, {.prefetch = false});
  const auto takes_for_100 = [&] {
    const int before = servers[0].takes;
    for (std::uint64_t end = used + 100; used < end;) {
      const auto left = static_cast<std::uint32_t>(end - used);
      complete([&] { return session->try_take(left).value_or(snowgun::Run{}).count; });
    }
    pass(1s);
    return servers[0].takes - before;
  };
  servers[0].max_batch = 10;
  EXPECT_EQ(takes_for_100(), 11);
  EXPECT_EQ(takes_for_100(), 10);
  servers[0].max_batch = 100;
  for (int i = 0; i < 5; ++i) takes_for_100();
  EXPECT_EQ(takes_for_100(), 1);
}

TEST_F(ThriftTest, OverALongLinkASteadyCallerSoonStopsWaiting) {
  constexpr Nanos pause = Nanos(1s) / 900;
  for (const Nanos link : {100ms, 250ms}) {
    for (const Server& server : {shared_counter(), codes(), Server::snowflake(1, {{0, 1}})}) {
      round_trip = link;
      begin({server});
      const TimePoint start = now;
      Nanos last_wait{};
      for (; now < start + 10s; pass(pause)) {
        if (!complete([&] { return one(); })) last_wait = now - start;
        if (used > 2) ASSERT_LE(taken(), 2 * used);
      }
      EXPECT_LT(last_wait, 18 * link) << last_wait / 1ms << " ms, kind " << server.kind.index();
    }
  }
}

TEST_F(ThriftTest, MinHeldCoversEveryBurstAndIsAllThatIsTakenBeyondTheBound) {
  for (const Server& server : {shared_counter(), codes(), Server::snowflake(1, {{0, 1}})}) {
    begin({server});
    session->set_min_held(1000);
    EXPECT_FALSE(session->try_warm_up());
    pass(10ms);
    EXPECT_TRUE(session->try_warm_up());
    EXPECT_LE(taken(), 1000U);
    for (const Nanos pause : {2000ms, 10ms, 500ms, 505ms, 740ms, 250ms, 995ms, 70'000ms, 1ms}) {
      for (int i = 0; i < 1000; ++i, ++used) ASSERT_EQ(one(), 1U) << i;
      pass(pause);
      EXPECT_LE(taken(), 2 * used + 1000);
    }
  }
}

TEST_F(ThriftTest, SnowflakeIdsAreHeldBeforeAnyIsUsed) {
  begin({Server::snowflake(1, {{0, 1}})});
  pass(1ms);
  for (int i = 0; i < 64; ++i) ASSERT_EQ(one(), 1U);
}

}  // namespace snowgun
