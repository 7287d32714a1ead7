// The slices that a Client lends to its threads come back in time for a check, and in order.
#include "tests/unit/client/scripted_server.h"
#include "tools/client/cpp/session/exchange.h"

namespace snowgun {

class LendingTest : public testing::Test {
 protected:
  // Holds the values 1 to 1000.
  LendingTest() {
    exchange.provide(1000, false);
    pump();
  }

  void pump() {
    while (const auto datagram = exchange.next_datagram(now)) {
      Buffer bytes(datagram->bytes.begin(), datagram->bytes.end());
      server.serve(bytes);
      exchange.on_datagram(0, bytes, now);
    }
  }
  // As Session::try_take_slice does.
  std::pair<snowgun::Run, TimePoint> lend(std::uint32_t count) {
    EXPECT_TRUE(exchange.provide(count, false));
    EXPECT_GE(current.count, count);
    const snowgun::Run slice{current.first, count};
    current = {current[count], current.count - count};
    return {slice, exchange.lend()};
  }

  ScriptedServer server = ScriptedServer::counter(1);
  TimePoint now{1h};
  SessionSettings settings{
      .shared = std::make_shared<SharedSettings>(std::vector<std::string>{"a"}, ClientOptions{}),
      .used = std::make_shared<UsedClusters>(1)};
  std::vector<ServerState> servers{1};
  snowgun::Run current;
  Exchange exchange{settings, servers, current, 1};
};

TEST_F(LendingTest, ASliceIsDueBackWhileThereIsStillTimeToCheckIt) {
  for (int round = 0; round < 3; ++round) {
    const auto [slice, due] = lend(100);
    EXPECT_EQ(slice.first, 1U);
    EXPECT_EQ(due, now + Freshness::longest_unchecked / 2);
    now = due;
    pump();
    exchange.cache.put_back(slice);
  }
  EXPECT_EQ(server.takes, 1);
}

TEST_F(LendingTest, ASliceFromBeforeAnAdvanceIsNotTakenBack) {
  const auto [slice, due] = lend(100);
  server.advance_to(1'000'000);
  now = due;
  pump();
  exchange.cache.put_back(slice);
  EXPECT_EQ(lend(1).first.first, 1'000'001U);
}

TEST_F(LendingTest, NorIsOneThatWasOutWhenTheIdsWereDropped) {
  const snowgun::Run slice = lend(100).first;
  exchange.drop_ids();
  pump();
  exchange.cache.put_back(slice);
  EXPECT_GT(lend(1).first.first, 1000U);
}

TEST_F(LendingTest, WhatComesBackDoesNotCountAsUsed) {
  lend(500);  // so that the rate decides the target, and not the total
  for (int round = 0; round < 50; ++round) {
    const snowgun::Run slice = lend(100).first;
    now += 250ms;
    pump();
    exchange.cache.put_back(slice);
    exchange.cache.retarget(250ms, now);
  }
  EXPECT_EQ(exchange.cache.target(), 1U);
}

}  // namespace snowgun
