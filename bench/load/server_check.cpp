#include "bench/load/server_check.h"

#include <poll.h>
#include <sys/socket.h>

#include <thread>
#include <utility>

#include "control/os/entropy.h"
#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/protocol/trailer.h"
#include "tools/client/cpp/checks/used_clusters.h"
#include "tools/client/cpp/net/resolve.h"
#include "tools/common/output.h"

namespace snowgun {
namespace {

constexpr std::chrono::milliseconds answer_patience{200};
constexpr int most_failed_rounds = 5;

// Empty if no good reply came in time.
std::vector<Grant> ask_questions(const UdpSocket& socket, const Questions& questions,
                                 std::uint32_t stream, const std::optional<Key>& key) {
  std::array<std::uint8_t, max_datagram_size + trailer_size> bytes{};
  const Bytes datagram(bytes.data(), questions.size() * message_size + (key ? trailer_size : 0));
  const std::uint64_t first_tag = random_seed();
  questions.write(bytes.data(), stream, first_tag);
  if (key) sign(datagram, *key);
  send(socket.get(), datagram.data(), datagram.size(), 0);

  const auto limit = std::chrono::steady_clock::now() + answer_patience;
  for (pollfd replies{socket.get(), POLLIN, 0}; std::chrono::steady_clock::now() < limit;) {
    poll(&replies, 1, 10);
    if (std::cmp_not_equal(recv(socket.get(), bytes.data(), bytes.size(), 0), datagram.size()) ||
        (key && !is_signed(datagram, *key)))
      continue;
    std::vector<Grant> answers;
    for (std::size_t i = 0; i < questions.size(); ++i) {
      const auto reply = read_reply(&bytes[i * message_size]);
      if (reply && reply->tag == first_tag + i) answers.push_back(reply->grant);
    }
    if (answers.size() == questions.size()) return answers;
  }
  return {};
}

// Nothing if it lacks the stream, and so has no ids to repeat. Throws Error unless it belongs.
std::optional<Identity> identity_if_it_belongs(const UdpSocket& socket, const std::string& stream,
                                               const UsedClusters& used,
                                               const std::optional<Key>& key) {
  Inquiry inquiry;
  std::string trouble;
  for (int failures = 0; failures < most_failed_rounds;) {
    const Questions questions = inquiry.questions(used.links_to_ask(inquiry));
    const std::vector<Grant> answers = ask_questions(socket, questions, crc32c(stream), key);
    const Status status = answers.empty() ? Status::busy : inquiry.read(questions, answers);
    if (status == Status::unknown_stream) return std::nullopt;
    if (status != Status::ok || (inquiry.identity() == nullptr && !inquiry.cannot_identify())) {
      trouble = answers.empty() ? "no answer" : name_of(status);
      if (!answers.empty()) std::this_thread::sleep_for(answer_patience);
      ++failures;
      continue;
    }
    const Verdict verdict = used.judge(inquiry, questions.links);
    if (const auto* mismatch = std::get_if<Mismatch>(&verdict))
      throw Error("in stream {}, {}", quote(stream), mismatch->text());
    if (std::holds_alternative<Belongs>(verdict) && inquiry.is_complete())
      return *inquiry.identity();
  }
  throw Error("it cannot be checked: {}", trouble);
}

}  // namespace

std::vector<Endpoint> servers_that_belong(const std::vector<Endpoint>& servers,
                                          const std::vector<std::string>& streams,
                                          const std::optional<Key>& key) {
  std::vector<UsedClusters> used(streams.size());

  std::vector<Endpoint> kept;
  std::string last_trouble;
  for (const Endpoint& server : servers) {
    try {
      const UdpSocket socket = connect_udp(server);
      if (!socket) throw Error("it cannot be checked: {}", error_text());
      std::vector<std::optional<Identity>> identities(streams.size());
      for (std::size_t i = 0; i < streams.size(); ++i)
        identities[i] = identity_if_it_belongs(socket, streams[i], used[i], key);
      for (std::size_t i = 0; i < streams.size(); ++i) {
        if (const auto& identity = identities[i]) used[i].add(*identity);
      }
      kept.push_back(server);
    } catch (const Error& error) {
      last_trouble = fmt::format("{} is set aside: {}", server.text(), error.what());
      complain("warning: " + last_trouble);
    }
  }
  if (kept.empty()) throw Error("no server could be checked; {}", last_trouble);
  return kept;
}

}  // namespace snowgun
