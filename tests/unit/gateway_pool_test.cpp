// The gateway's pool, driven one step at a time against a socket that the test answers.
#include <poll.h>

#include "tests/unit/client/scripted_server.h"
#include "tools/gateway/serving/client_pool.h"

namespace snowgun {

// The pool reads its sockets when a retry is due, and not only when the loop says so. Nothing would
// wake a request whose reply was read then and left unserved.
TEST(GatewayPool, AReplyThatArrivesAsARetryFallsDueIsServedAtOnce) {
  const UdpSocket server(socket(AF_INET, SOCK_DGRAM, 0));
  SocketAddress address = Endpoint{*IpAddress::parse("127.0.0.1"), 0}.socket_address();
  socklen_t size = address.size();
  ASSERT_EQ(bind(server.get(), &address.any, size), 0);
  getsockname(server.get(), &address.any, &size);

  EventLoop loop;
  ClientPool pool(loop, {fmt::format("127.0.0.1:{}", ntohs(address.v4.sin_port))},
                  {.deadline = 1h});
  std::optional<Id> id;
  pool.take({}, [&](const IdResult& result) { id = result.runs.at(0).first; });
  pool.service();
  while (loop.now() < pool.next_deadline()) loop.run_once(pool.next_deadline(), [] {});

  std::array<std::uint8_t, max_datagram_size> bytes{};
  const auto length = static_cast<std::size_t>(
      recvfrom(server.get(), bytes.data(), bytes.size(), 0, &address.any, &size));
  ScriptedServer::counter(1).serve({bytes.data(), length});
  sendto(server.get(), bytes.data(), length, 0, &address.any, size);
  pollfd replies{pool.sessions().fd(), POLLIN, 0};
  ASSERT_EQ(poll(&replies, 1, 10'000), 1);

  pool.service();
  EXPECT_EQ(id, 1U);
}

}  // namespace snowgun
