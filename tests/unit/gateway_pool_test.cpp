// The gateway's pool, driven one step at a time against a socket that the test answers.
#include <poll.h>

#include "tests/unit/client/scripted_server.h"
#include "tools/gateway/serving/client_pool.h"

namespace snowgun {

class GatewayPool : public testing::Test {
 protected:
  std::string listen() {
    EXPECT_EQ(bind(socket_.get(), &address_.any, size_), 0);
    getsockname(socket_.get(), &address_.any, &size_);
    return fmt::format("127.0.0.1:{}", ntohs(address_.v4.sin_port));
  }

  // Returns once the pool could read the reply.
  void answer_one() {
    std::array<std::uint8_t, max_datagram_size> bytes{};
    const auto length = static_cast<std::size_t>(
        recvfrom(socket_.get(), bytes.data(), bytes.size(), 0, &address_.any, &size_));
    server_.serve({bytes.data(), length});
    sendto(socket_.get(), bytes.data(), length, 0, &address_.any, size_);
    pollfd replies{pool.fd(), POLLIN, 0};
    ASSERT_EQ(poll(&replies, 1, 10'000), 1);
  }

  void ask() {
    id.reset();
    pool.take({}, [&](const IdResult& result) { id = result.runs.at(0).first; });
    work();
  }

  // All that the gateway's loop would do before it next waits.
  void work() {
    pool.service();
    while (pool.next_deadline() <= loop.now()) {
      loop.run_once(loop.now(), [&] { pool.service(); });
      pool.service();
    }
  }

 private:
  UdpSocket socket_{socket(AF_INET, SOCK_DGRAM, 0)};
  SocketAddress address_ = Endpoint{*IpAddress::parse("127.0.0.1"), 0}.socket_address();
  socklen_t size_ = address_.size();
  ScriptedServer server_ = ScriptedServer::counter(1);

 protected:
  static TimePoint read_clock() noexcept { return now; }

  static inline TimePoint now = std::chrono::steady_clock::now();
  EventLoop loop{{read_clock, read_clock}};
  ClientPool pool{loop, {listen()}, {.deadline = 1h}};
  std::optional<Id> id;
};

// The pool reads its sockets when a retry is due, and not only when the loop says so. Nothing would
// wake a request whose reply was read then and left unserved.
TEST_F(GatewayPool, AReplyThatArrivesAsARetryFallsDueIsServedAtOnce) {
  ask();
  now = pool.next_deadline();
  loop.run_once(loop.now(), [] {});
  answer_one();
  work();
  EXPECT_EQ(id, 1U);
}

TEST_F(GatewayPool, AProcessThatWasFrozenInATurnServesNothingByThatTurnsTime) {
  ask();
  for (int grants = 0; grants < 2; ++grants) {
    answer_one();
    loop.run_once(loop.now(), [] {});
    work();
  }
  ASSERT_EQ(id, 1U);
  now += 1s;
  EXPECT_FALSE(pool.try_next("default"));
  ask();
  EXPECT_FALSE(id);
  answer_one();
  loop.run_once(loop.now(), [] {});
  work();
  EXPECT_EQ(id, 2U);
}

}  // namespace snowgun
