#include "tools/client/cpp/supply/record.h"

#include "core/base/match.h"

namespace snowgun {

void Record::reserve() {
  used_.reserve();
  standings_.reserve(link_.servers().size());
}

void Record::forget(const Server& server) noexcept {
  std::erase_if(standings_, [&](const Standing& each) { return each.server == &server; });
  origins.forget(server);
}

const Record::Standing* Record::find(const Server& server) const noexcept {
  const auto found = std::ranges::find(standings_, &server, &Standing::server);
  return found != standings_.end() ? &*found : nullptr;
}

Record::Standing& Record::standing_of(const Server& server) noexcept {
  const auto found = std::ranges::find(standings_, &server, &Standing::server);
  return found != standings_.end() ? *found : standings_.emplace_back(Standing{&server});
}

Flight Record::flight_to(Server& server, bool before_takes, TimePoint now) noexcept {
  Standing& standing = standing_of(server);
  standing.probed_at = now;
  const Inquiry& inquiry = standing.inquiry;
  const LinkQuestions links = used_.links_to_ask(inquiry);
  return {&server, stream_,
          before_takes ? inquiry.questions_before_takes(links) : inquiry.questions(links), now};
}

Record::Reading Record::read(const Flight& flight, std::span<const Grant> answers,
                             TimePoint now) noexcept {
  Standing& standing = standing_of(*flight.server);
  const Status status = standing.inquiry.read(flight.questions, answers);
  if (status != Status::ok) {
    // A server that was set aside for lacking `identify` would not have refused it in this way.
    const auto& why = standing.set_aside;
    if (status == Status::unknown_stream ||
        (why && why->reason == Mismatch::Reason::unidentified)) {
      standing.has_more_to_say = false;
      take_back(standing);
    }
    return {status};
  }
  if (!standing.inquiry.cannot_identify()) origins.confirm(flight, answers.front(), now);
  return {status, judge(standing, flight), standing.inquiry.identity()};
}

Verdict Record::judge(Standing& standing, const Flight& flight) noexcept {
  const Verdict verdict = used_.judge(standing.inquiry, flight.questions.links);
  match(
      verdict,
      [&](Belongs) {
        take_back(standing);
        used_.extend(*standing.inquiry.identity());
        // The rest of its pool is fetched now, since it may be dead when that is needed.
        standing.has_more_to_say = !standing.inquiry.is_complete();
      },
      [&](Undecided) { standing.has_more_to_say = true; },
      [&](const Mismatch& why) {
        standing.has_more_to_say = false;
        const auto before = std::exchange(standing.set_aside, why);
        if (before && before->reason == why.reason && before->server.cluster == why.server.cluster)
          return;
        link_.report(EventKind::set_aside, *flight.server, [&] {
          return fmt::format("{} is set aside for stream {}: {}", flight.server->name,
                             quote(shape.name), why.text());
        });
      });
  if (standing.has_more_to_say) standing.probed_at = long_ago;
  return verdict;
}

void Record::take_back(Standing& standing) noexcept {
  if (!std::exchange(standing.set_aside, std::nullopt)) return;
  link_.report(EventKind::taken_back, *standing.server, [&] {
    return fmt::format("{} is taken back for stream {}", standing.server->name, quote(shape.name));
  });
}

std::optional<OriginId> Record::use(const Flight& flight, std::span<const Grant> answers) noexcept {
  const auto origin = origins.use(flight, answers.front());
  const Inquiry& inquiry = standing_of(*flight.server).inquiry;
  if (!origin) return std::nullopt;
  shape.learn(inquiry.identity()->traits.description);
  used_.add(*inquiry.identity());
  if (inquiry.is_complete()) return origin;
  for (const Grant& grant : answers.subspan(flight.questions.size())) {
    if (grant.status == Status::ok && grant.count <= flight.each)
      used_.add_workers_of({grant.value, grant.count, grant.step}, *inquiry.identity());
  }
  return origin;
}

// A server that is set aside gets no takes, which would waste its ids and hold up a caller.
std::pair<Server*, TimePoint> Record::next_probe(bool call_waits) const noexcept {
  std::pair<Server*, TimePoint> next{nullptr, never};
  for (const auto& server : link_.servers()) {
    const Standing* standing = find(*server);
    const bool in_doubt = standing != nullptr && (standing->has_more_to_say || standing->set_aside);
    const TimePoint at = std::max(server->free_at(call_waits),
                                  in_doubt ? standing->probed_at + longest_pause(call_waits)
                                           : link_.next_health_check(*server));
    if (at < next.second) next = {server.get(), at};
  }
  return next;
}

const Mismatch* Record::why_set_aside(const Server& server) const noexcept {
  const Standing* standing = find(server);
  return standing != nullptr && standing->set_aside ? &*standing->set_aside : nullptr;
}

std::vector<SetAsideServer> Record::set_aside() const {
  std::vector<SetAsideServer> servers;
  for (const auto& server : link_.servers()) {
    if (const Mismatch* why = why_set_aside(*server))
      servers.push_back({server->name, why->text()});
  }
  return servers;
}

}  // namespace snowgun
