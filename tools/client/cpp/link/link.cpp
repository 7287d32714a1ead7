#include "tools/client/cpp/link/link.h"

#include <utility>

namespace snowgun {
namespace {

constexpr Nanos down_after = 200ms;
// So that a server which fails one stream and serves another is not reported at every reply.
constexpr Nanos up_after = 1s;
// A server answers questions even while it refuses ids. One that is wanted is asked for ids sooner.
constexpr Nanos refusal_lapses_after = 60s;
// A host sends only about one ICMP error a second, so silence between them says nothing new.
constexpr Nanos error_lasts = 3s;
// Long enough for `snowgun drain --wait` to see that its clients have gone.
constexpr Nanos drained_pause = 10s;
constexpr Nanos old_key_lasts = 10s;
constexpr std::size_t most_flights = 1 << 16;

}  // namespace

std::string_view name_of(EventKind kind) noexcept {
  constexpr std::array<std::string_view, 5> names{"server_down", "server_up", "failover",
                                                  "set_aside", "taken_back"};
  return names[static_cast<std::size_t>(kind)];
}

Link::Link(const Settings& given, std::uint64_t seed)
    : settings(given), keys(given.key_file), random(seed), first_tag_(random.next()) {}

std::vector<std::unique_ptr<Server>> Link::set_servers(std::vector<std::string> names) {
  if (names.empty()) throw ConfigError("no server is named");
  auto left = std::exchange(servers_, {});
  for (std::string& name : names) {
    const auto kept = std::ranges::find(left, name, &Server::name);
    servers_.push_back(kept != left.end() ? std::move(*kept)
                                          : std::make_unique<Server>(Server{std::move(name)}));
    servers_.back()->place = servers_.size() - 1;
    if (kept != left.end()) left.erase(kept);
  }
  for (const auto& server : left) {
    if (in_use_ == server.get()) in_use_ = nullptr;
    for (Flight& flight : flights_) {
      if (flight.server == server.get()) flight = {};
    }
  }
  return left;
}

void Link::make_room(TimePoint now) {
  const Flight& oldest = place_for(last_flight_ + 1);
  if (oldest.server == nullptr || now > oldest.sent_at + 1s || !settings.may_allocate() ||
      flights_.size() == most_flights)
    return;
  for (const Flight& flight : std::exchange(flights_, std::vector<Flight>(2 * flights_.size()))) {
    if (flight.server != nullptr) place_for(flight.number) = flight;
  }
}

Session::Datagram Link::send(Flight flight, std::size_t flow) noexcept {
  Server& server = *flight.server;
  note_request(server, flight.sent_at);
  make_room(flight.sent_at);
  flight.number = ++last_flight_;
  flight.key = keys.old && flight.sent_at < server.old_key_until ? keys.old : keys.current;
  place_for(flight.number) = flight;

  const std::uint64_t tag = first_tag_ + flight.number * max_messages;
  flight.questions.write(outgoing_.data(), flight.stream, tag);
  std::size_t at = flight.questions.size();
  for (std::uint64_t left = flight.ids; left > 0; ++at) {
    const auto count = static_cast<std::uint32_t>(std::min<std::uint64_t>(left, flight.each));
    write_request(&outgoing_[at * message_size],
                  {Operation::take, count, tag + at, flight.argument, flight.stream});
    left -= count;
  }
  const Bytes datagram(outgoing_.data(), at * message_size + (flight.key ? trailer_size : 0));
  if (flight.key) sign(datagram, *flight.key);
  return {server.place, flow, datagram};
}

void Link::note_request(Server& server, TimePoint now) noexcept {
  // Nobody reports the silence that meets a probe.
  const Nanos patience = server.patience(settings.deadline);
  if (server.unanswered_since <= now - patience) {
    if (server.asked_at <= now - std::max(patience, down_after)) on_silence(server, 0, now);
    server.silence.failures = std::max(server.silence.failures, 1);
  }
  if (server.silence.failures > 0) {
    server.silence.fail(now, random);
    server.old_key_until = now < server.old_key_until ? long_ago : now + old_key_lasts;
  }
  ++server.requests;
  server.asked_at = now;
  server.unanswered_since = std::min(server.unanswered_since, now);
  first_asked_at_ = std::min(first_asked_at_, now);
}

std::optional<std::pair<Flight, std::span<const Grant>>> Link::receive(Server& from,
                                                                       ConstBytes bytes,
                                                                       TimePoint now) noexcept {
  if (bytes.size() < message_size) return std::nullopt;
  Flight& flight = place_for((load<std::uint64_t>(&bytes[8]) - first_tag_) / max_messages);
  const std::size_t messages = flight.messages();
  if (flight.server != &from ||
      bytes.size() != messages * message_size + (flight.key ? trailer_size : 0) ||
      (flight.key && !is_signed(bytes, *flight.key)))
    return std::nullopt;
  for (std::size_t i = 0; i < messages; ++i) {
    const auto reply = read_reply(&bytes[i * message_size]);
    if (!reply || reply->tag != first_tag_ + flight.number * max_messages + i) return std::nullopt;
    answers_[i] = reply->grant;
  }
  if (flight.key == keys.current) {
    from.old_key_until = long_ago;
  } else if (from.silence.failures > 0) {
    from.old_key_until = now + old_key_lasts;
  }
  ++from.replies;
  from.unanswered_since = never;
  from.silence = {};
  from.error = 0;
  recover(from, from.refusal ? refusal_lapses_after : up_after, now);
  return {{std::exchange(flight, {}), std::span(answers_).first(messages)}};
}

void Link::await_none() noexcept { std::ranges::fill(flights_, Flight{}); }

void Link::reseed(std::uint64_t seed) noexcept {
  random = Random(seed);
  first_tag_ = random.next();
}

void Link::on_silence(Server& server, int error, TimePoint now) noexcept {
  server.silence.failures = std::max(server.silence.failures, 1);
  server.silence.pause(now, random);
  if (error != 0) server.error_at = now;
  if (error != 0 || now > server.error_at + error_lasts) server.error = error;
  // One that has never answered may just be far away.
  const Nanos round_trip = server.replies > 0 ? server.round_trip : 300ms;
  if (error != 0 || server.unanswered_since <= server.asked_at - down_after - round_trip)
    fail(server, {}, now);
}

void Link::on_refusal(Server& server, Status status, TimePoint now) noexcept {
  if (status == Status::draining)
    server.drained_until = now + random.between(drained_pause, 2 * drained_pause);
  fail(server, status, now);
}

void Link::fail(Server& server, std::optional<Status> refusal, TimePoint now) noexcept {
  server.refusal = refusal;
  server.failed_at = now;
  if (std::exchange(server.down, true)) return;
  report(EventKind::server_down, server,
         [&] { return server.name + " is down: " + explain(server, refusal); });
}

void Link::recover(Server& server, Nanos calm, TimePoint now) noexcept {
  if (!server.down || now < server.failed_at + calm) return;
  server.down = false;
  report(EventKind::server_up, server, [&] { return server.name + " is up again"; });
}

// A server that was merely overtaken stays the one in use.
void Link::on_ids(Server& server, TimePoint now) noexcept {
  server.drained_until = long_ago;
  recover(server, up_after, now);
  if (in_use_ == nullptr) in_use_ = servers_.front().get();
  const Server& before = *in_use_;
  if (server.down || (!before.down && server.place >= before.place)) return;
  in_use_ = &server;
  if (!before.down) return;
  ++failovers_;
  report(EventKind::failover, server, [&] {
    return fmt::format("ids now come from {}, in place of {}: {}", server.name, before.name,
                       explain(before, before.refusal));
  });
}

TimePoint Link::next_health_check(const Server& server) const noexcept {
  if (settings.takers != Takers::gateway || first_asked_at_ == never) return never;
  return std::max(server.asked_at, first_asked_at_) + (server.unanswered_since == never ? 5s : 1s);
}

std::string Link::explain(const Server& server, std::optional<Status> answer) const {
  if (answer == Status::no_lease) return "no_lease (it is up, but not ready: see its /readyz)";
  if (answer) return std::string(name_of(*answer));
  if (server.error == name_unresolved) return "its name does not resolve";
  if (server.error == ECONNREFUSED) return "Connection refused (no daemon is listening there)";
  if (server.error != 0) return error_text(server.error);
  if (!keys.current) {
    return server.replies > 0 ? "no answer any more (it is down, cut off, or now wants a key)"
                              : "no answer (it is down, wants a key, or refuses this address)";
  }
  const std::uint32_t key = keys.current->number;
  if (server.replies == 0)
    return fmt::format("no answer to key {} (it is down, or refuses that key or this address)",
                       key);
  return fmt::format("no answer any more to key {} (it is down, cut off, or has retired that key)",
                     key);
}

ClientStatistics Link::statistics() const {
  ClientStatistics statistics{.failovers = failovers_};
  for (const auto& each : servers_) {
    statistics.servers.push_back({each->name, !each->down,
                                  each->down ? explain(*each, each->refusal) : "", each->round_trip,
                                  each->requests, each->replies});
  }
  return statistics;
}

}  // namespace snowgun
