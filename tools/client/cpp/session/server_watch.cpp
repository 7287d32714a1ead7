#include "tools/client/cpp/session/server_watch.h"

#include "core/base/errors.h"
#include "core/base/text.h"

namespace snowgun {
namespace {

constexpr Nanos down_after = 200ms;
constexpr Nanos longest_patience = 500ms;
// So that a server which fails one stream and serves another is not reported at every reply.
constexpr Nanos up_after = 1s;
// A server answers questions even while it refuses ids. One that is wanted is asked for ids sooner.
constexpr Nanos refusal_lapses_after = 60s;
constexpr Nanos health_check_every = 5s;
constexpr Nanos health_check_in_doubt = 1s;

}  // namespace

std::string_view name_of(EventKind kind) noexcept {
  constexpr std::array<std::string_view, 5> names{"server_down", "server_up", "failover",
                                                  "set_aside", "taken_back"};
  return names[static_cast<std::size_t>(kind)];
}

std::string silence_text(int error) {
  if (error == name_unresolved) return "its name does not resolve";
  return error != 0 ? error_text(error)
                    : "no answer (down, or wanting another key or source address)";
}

bool ServerWatch::Health::has_long_been_silent() const noexcept {
  return unanswered_since && asked_at - *unanswered_since >= down_after;
}

std::string ServerWatch::Health::trouble() const {
  if (!down) return "";
  return refusal ? std::string(name_of(*refusal)) : silence_text(error);
}

ServerWatch::ServerWatch(std::vector<std::string> names) { set_servers(std::move(names)); }

Renumbering ServerWatch::set_servers(std::vector<std::string> names) {
  if (names.empty()) throw ConfigError("no server is named");
  Renumbering renumbering(names_, names);
  renumbering.apply(health_);
  names_ = std::move(names);
  if (in_use_) in_use_ = renumbering.place_of(*in_use_);
  return renumbering;
}

template <class Text>
void ServerWatch::tell(EventKind kind, std::size_t server, Text&& text) const noexcept {
  try {
    if (hook) hook({kind, names_[server], text(names_[server])});
  } catch (...) {
    return;  // the application's log must not stop its ids
  }
}

void ServerWatch::fail(std::size_t server, std::optional<Status> refusal, int error,
                       TimePoint now) noexcept {
  Health& health = health_[server];
  health.refusal = refusal;
  health.error = error;
  health.failed_at = now;
  if (std::exchange(health.down, true)) return;
  tell(EventKind::server_down, server,
       [&](const std::string& name) { return name + " is down: " + health.trouble(); });
}

void ServerWatch::recover(std::size_t server, Nanos calm, TimePoint now) noexcept {
  Health& health = health_[server];
  if (!health.down || now < health.failed_at + calm) return;
  health.down = false;
  tell(EventKind::server_up, server, [](const std::string& name) { return name + " is up again"; });
}

void ServerWatch::on_request(std::size_t server, TimePoint now) noexcept {
  Health& health = health_[server];
  // Nobody reports the silence that meets a question.
  if (!health.down && health.has_long_been_silent() && now - health.asked_at >= longest_patience)
    fail(server, {}, 0, now);
  ++health.requests;
  health.asked_at = now;
  if (!health.unanswered_since) health.unanswered_since = now;
  first_asked_at_ = std::min(first_asked_at_, now);
}

void ServerWatch::on_reply(std::size_t server, Nanos round_trip, TimePoint now) noexcept {
  Health& health = health_[server];
  ++health.replies;
  health.unanswered_since.reset();
  if (round_trip > 0ns) health.round_trip = round_trip;
  recover(server, health.refusal ? refusal_lapses_after : up_after, now);
}

void ServerWatch::on_silence(std::size_t server, int error, TimePoint now) noexcept {
  if (error != 0 || health_[server].has_long_been_silent()) fail(server, {}, error, now);
}

void ServerWatch::on_refusal(std::size_t server, Status status, TimePoint now) noexcept {
  fail(server, status, 0, now);
}

// A server that was merely overtaken stays the one in use.
void ServerWatch::on_ids(std::size_t server, TimePoint now) noexcept {
  recover(server, up_after, now);
  const std::size_t before = in_use_.value_or(0);
  if (!in_use_) in_use_ = before;
  if (health_[server].down || (!health_[before].down && server >= before)) return;
  in_use_ = server;
  if (!health_[before].down) return;
  ++failovers_;
  tell(EventKind::failover, server, [&](const std::string& name) {
    return fmt::format("ids now come from {}, in place of {}: {}", name, names_[before],
                       health_[before].trouble());
  });
}

void ServerWatch::on_verdict(std::size_t server, const std::string& stream,
                             const Mismatch* why) noexcept {
  tell(why != nullptr ? EventKind::set_aside : EventKind::taken_back, server,
       [&](const std::string& name) {
         if (why == nullptr)
           return fmt::format("{} is taken back for stream {}", name, quote(stream));
         return fmt::format("{} is set aside for stream {}: {}", name, quote(stream), why->text());
       });
}

TimePoint ServerWatch::avoid_until(std::size_t server) const noexcept {
  const Health& health = health_[server];
  if (!health.down) return {};
  return health.failed_at + (health.refusal == Status::draining ? 10s : 1s);
}

TimePoint ServerWatch::next_health_check(std::size_t server) const noexcept {
  if (!checks_health || first_asked_at_ == TimePoint::max()) return TimePoint::max();
  const Health& health = health_[server];
  return std::max(health.asked_at, first_asked_at_) +
         (health.unanswered_since ? health_check_in_doubt : health_check_every);
}

bool ServerWatch::any_down() const noexcept { return std::ranges::any_of(health_, &Health::down); }

ClientStatistics ServerWatch::statistics() const {
  ClientStatistics statistics{.failovers = failovers_};
  for (std::size_t i = 0; i < names_.size(); ++i) {
    const Health& health = health_[i];
    statistics.servers.push_back({names_[i], !health.down, health.trouble(), health.round_trip,
                                  health.requests, health.replies});
  }
  return statistics;
}

}  // namespace snowgun
