// The windows that a Client lends to its threads come back in time for a check, and in order.
#include "tests/unit/client/scripted_server.h"
#include "tools/client/cpp/session/exchange.h"

namespace snowgun {

class WindowTest : public testing::Test {
 protected:
  // Holds the values 1 to 1000.
  WindowTest() {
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
  // As Session::try_take_window does.
  std::pair<snowgun::Run, TimePoint> lend(std::uint32_t count) {
    EXPECT_TRUE(exchange.provide(count, false));
    EXPECT_GE(current.count, count);
    const snowgun::Run window{current.first, count};
    current = {current[count], current.count - count};
    return {window, exchange.lend()};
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

TEST_F(WindowTest, AWindowIsDueBackWhileThereIsStillTimeToCheckIt) {
  for (int round = 0; round < 3; ++round) {
    const auto [window, due] = lend(100);
    EXPECT_EQ(window.first, 1U);
    EXPECT_EQ(due, now + Freshness::longest_unchecked / 2);
    now = due;
    pump();
    exchange.cache.put_back(window);
  }
  EXPECT_EQ(server.takes, 1);
}

TEST_F(WindowTest, AWindowFromBeforeAnAdvanceIsNotTakenBack) {
  const auto [window, due] = lend(100);
  server.advance_to(1'000'000);
  now = due;
  pump();
  exchange.cache.put_back(window);
  EXPECT_EQ(lend(1).first.first, 1'000'001U);
}

TEST_F(WindowTest, NorIsOneThatWasOutWhenTheIdsWereDropped) {
  const snowgun::Run window = lend(100).first;
  exchange.drop_ids();
  pump();
  exchange.cache.put_back(window);
  EXPECT_GT(lend(1).first.first, 1000U);
}

TEST_F(WindowTest, WhatComesBackDoesNotCountAsUsed) {
  lend(500);  // so that the rate decides the target, and not the total
  for (int round = 0; round < 50; ++round) {
    const snowgun::Run window = lend(100).first;
    now += 250ms;
    pump();
    exchange.cache.put_back(window);
    exchange.cache.retarget(250ms, now);
  }
  EXPECT_EQ(exchange.cache.target(), 1U);
}

}  // namespace snowgun
