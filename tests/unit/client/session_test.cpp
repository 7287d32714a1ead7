// The client's protocol logic, with the test carrying its datagrams.
#include <snowgun/session.h>

#include "tests/support/fixtures.h"
#include "tests/support/property.h"

namespace snowgun {

class SessionTest : public testing::Test {
 protected:
  struct Answer {
    std::size_t server;
    Buffer bytes;
  };

  void open(const ClientOptions& options) {
    session.emplace(std::vector<std::string>{"a", "b"}, options, 1);
  }

  // The reply to the session's next datagram, not yet delivered.
  Answer send() {
    const Session::Datagram datagram = session->next_datagram(now).value();
    Answer answer{datagram.server, {datagram.bytes.begin(), datagram.bytes.end()}};
    serve_one(core.responder, answer.bytes);
    return answer;
  }
  void deliver(const Answer& answer) { session->on_datagram(answer.server, answer.bytes, now); }
  Answer ask_for_one() {
    EXPECT_FALSE(session->try_next());
    return send();
  }

  TestCore core;
  TimePoint now{1h};
  std::optional<Session> session;
};

TEST_F(SessionTest, BelievesOneUndamagedReplyFromTheServerAsked) {
  open({.prefetch = false});
  const Answer answer = ask_for_one();
  for (std::size_t bit = 0; bit < answer.bytes.size() * 8; ++bit) {
    Answer damaged = answer;
    damaged.bytes[bit / 8] ^= 1U << bit % 8;
    deliver(damaged);
  }
  deliver({1, answer.bytes});
  EXPECT_FALSE(session->try_next());
  deliver(answer);
  EXPECT_TRUE(session->try_next());
  deliver(answer);
  EXPECT_FALSE(session->try_next());
}

TEST_F(SessionTest, HedgesToTheSecondServerAndReturnsToTheFirst) {
  open({.prefetch = false});
  deliver(ask_for_one());
  ASSERT_TRUE(session->try_next());
  const Answer late = ask_for_one();
  EXPECT_EQ(session->next_deadline(), now + 1ms);
  now += 1ms;
  const Answer hedge = send();
  EXPECT_EQ(hedge.server, 1U);
  deliver(hedge);
  deliver(late);
  EXPECT_TRUE(session->try_next());
  now += 2ms;
  EXPECT_EQ(ask_for_one().server, 0U);
}

TEST_F(SessionTest, AReplyThatLayUnreadDoesNotLengthenItsPatience) {
  open({.prefetch = false});
  for (const Nanos unread : {0ms, 200ms, 200ms, 200ms}) {
    const Answer answer = ask_for_one();
    EXPECT_LE(session->next_deadline(), now + 8ms);
    now += unread;
    deliver(answer);
    ASSERT_TRUE(session->try_next());
  }
}

TEST_F(SessionTest, WithoutPrefetchingAReplyToAnAbandonedCallIsNotKept) {
  open({.prefetch = false});
  const Answer late = ask_for_one();
  session->give_up();
  deliver(late);
  EXPECT_FALSE(session->try_next());
}

TEST_F(SessionTest, BacksOffFromServersThatAreDown) {
  open({});
  int sent = 0;
  for (const TimePoint end = now + 20s; now < end; now = std::max(now, session->next_deadline())) {
    for (; const auto datagram = session->next_datagram(now); ++sent)
      session->on_unreachable(datagram->server, ECONNREFUSED, now);
  }
  EXPECT_GT(sent, 2 * 20);
  EXPECT_LT(sent, 2 * (12 + 40));
  EXPECT_THAT(session->error(Cause::unavailable).what(),
              testing::HasSubstr("b: Connection refused"));
}

TEST_F(SessionTest, ReplacesIdsBeforeTheyGrowOldAndDiscardsThemThen) {
  open({});
  deliver(send());
  deliver(send());
  EXPECT_EQ(session->next_deadline(), now + 750ms);
  now += 1s - 1ns;
  send();
  EXPECT_TRUE(session->try_next());
  now += 1ns;
  EXPECT_FALSE(session->next_datagram(now));
  EXPECT_FALSE(session->try_next());
}

TEST_F(SessionTest, SizesItsBatchesToTheRateAndNeverRunsDry) {
  open({});
  int datagrams = 0;
  for (int ms = 0; ms < 3000; ++ms, now += 1ms) {
    core.set_time(test_time + ms * 1ms);
    for (int i = 0; i < 100; ++i) ASSERT_TRUE(session->try_next() || ms < 10) << ms;
    for (; session->next_deadline() <= now && session->next_deadline() < now - 1min; ++datagrams)
      deliver(send());
  }
  EXPECT_LT(datagrams, 100);
  EXPECT_LT(core.lane.ids.get(), 340'000U);
}

TEST_F(SessionTest, AStreamIsUnknownOnlyWhenEveryServerSaysSo) {
  open({.stream = "other"});
  deliver(ask_for_one());
  EXPECT_EQ(session->take_refusal(), Cause::none);
  deliver(send());
  EXPECT_EQ(session->take_refusal(), Cause::unknown_stream);
}

TEST_F(SessionTest, AnIdAfterAnotherIsAHeldOneIfThatIsHighEnough) {
  open({});
  deliver(send());
  deliver(send());
  const Id first = session->try_next().value();
  EXPECT_EQ(session->try_next_after(first + 5), first + 6);
  const Id later = first + (Id{5} << 22);
  EXPECT_FALSE(session->try_next_after(later));
  EXPECT_EQ(session->try_next(), first + 7);
  core.set_time(test_time + 6ms);
  deliver(send());
  EXPECT_GT(session->try_next_after(later), later);
}

TEST_F(SessionTest, AnIdOfTheFutureIsRefusedWhileAServerIsDownAndOnlyToItsOwnCall) {
  for (const bool asks_again : {true, false}) {
    open({.prefetch = false});
    deliver(ask_for_one());
    const Id future = session->try_next().value() + (Id{3'600'000} << 22);
    session->on_unreachable(1, ECONNREFUSED, now);
    EXPECT_FALSE(session->try_next_after(future));
    deliver(send());
    EXPECT_FALSE(asks_again ? session->try_next_after(future) : session->try_next());
    EXPECT_EQ(session->take_refusal(), asks_again ? Cause::bad_request : Cause::none);
  }
}

TEST_F(SessionTest, ATenantIsNotSentOnAsAnAfter) {
  open({.tenant = 5});
  deliver(ask_for_one());
  deliver(send());
  EXPECT_FALSE(session->try_next());
  EXPECT_THAT(session->error(session->take_refusal()).what(), testing::HasSubstr("only a counter"));
}

}  // namespace snowgun
