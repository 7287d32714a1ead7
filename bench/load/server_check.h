// The questions before any load: who the servers are, whether they belong together, and whether
// load would use up a stream. They take no ids.
#pragma once

#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "bench/load/generator.h"
#include "control/os/entropy.h"
#include "core/base/errors.h"
#include "core/base/key.h"
#include "core/base/text.h"
#include "core/protocol/address.h"
#include "core/protocol/description.h"
#include "tools/client/cpp/checks/belonging.h"

namespace snowgun {

// Those that belong, in every stream, with the ones kept before them. It names each of the others
// on standard error, with the reason. Throws Error if none is left.
std::vector<Endpoint> servers_that_belong(const std::vector<Endpoint>& servers,
                                          const std::vector<std::string>& streams,
                                          const std::optional<Key>& key);

inline constexpr std::string_view silence_advice =
    "no request was answered; check that the server is running at that address. A server with "
    "key_files needs --key-file, and one with an allow list must have this host on it";

// The server's answer, or nothing if none came in time. It asks over the load's
// own kind of channel, since a kernel socket may not reach a DPDK server.
template <class Channel>
std::optional<Grant> ask_once(Channel& channel, const Load& load, Operation operation,
                              std::uint32_t stream) {
  constexpr Nanos patience = 200ms;
  const std::uint64_t tag = random_seed();
  const std::size_t size = message_size + (load.key ? trailer_size : 0);
  channel.send(1, size, [&](Burst& burst) {
    write_request(burst.data[0], {operation, 0, tag, 0, stream});
    if (load.key) sign(burst.bytes(0), *load.key);
  });
  std::optional<Grant> answer;
  const auto read = [&](const Burst& burst) {
    for (const std::size_t i : burst.live) {
      const Bytes datagram = burst.bytes(i);
      if (datagram.size() != size || (load.key && !is_signed(datagram, *load.key))) continue;
      if (const auto reply = read_reply(datagram.data())) {
        if (reply->tag == tag) answer = reply->grant;
      } else if (load.echo && read_request(datagram.data()).tag == tag) {
        answer = {Status::unknown_stream};  // an echo has no streams
      }
    }
  };
  const auto limit = std::chrono::steady_clock::now() + patience;
  while ((!answer || answer->status == Status::busy) && std::chrono::steady_clock::now() < limit) {
    if (!channel.receive(read)) std::this_thread::sleep_for(100us);
  }
  return answer;
}

// Throws Error if the server stays silent.
template <class Channel>
Grant ask_server(Channel& channel, const Load& load, Operation operation, const std::string& name) {
  constexpr int most_attempts = 10;
  std::optional<Grant> answer;
  for (int attempt = 0; attempt < most_attempts && (!answer || answer->status == Status::busy);
       ++attempt) {
    answer = ask_once(channel, load, operation, crc32c(name));
  }
  if (!answer) throw Error("{}", silence_advice);
  return *answer;
}

// Throws Error if the server lacks `identify`.
template <class Channel>
void refuse_unidentified_server(Channel& channel, const Load& load, const std::string& name) {
  if (ask_server(channel, load, Operation::identify, name).status == Status::bad_request)
    throw Error("the server is refused: {}", Mismatch{Mismatch::Reason::unidentified}.text());
}

// Throws ConfigError for a counter or a code stream, and Error if the server does not say.
template <class Channel>
void refuse_finite_stream(Channel& channel, const Load& load, const std::string& name) {
  const Grant answer = ask_server(channel, load, Operation::describe, name);
  // The load will be refused in the same way.
  if (answer.status == Status::unknown_stream || answer.status == Status::forbidden) return;
  const auto kind = answer.status == Status::ok ? read_description(answer) : std::nullopt;
  if (!kind) {
    throw Error("cannot learn the kind of stream {}: the server answers {}", quote(name),
                name_of(answer.status));
  }
  if (std::holds_alternative<Layout>(*kind)) return;
  throw ConfigError(
      "{} is a {}, and load would use up its values{} for good. Name a Snowflake stream with "
      "--stream; or, if this one exists only for tests, add --use-up",
      quote(name), std::holds_alternative<CodeShape>(*kind) ? "code stream" : "counter",
      load.tenants > 0 ? " and its places for tenants" : "");
}

}  // namespace snowgun
