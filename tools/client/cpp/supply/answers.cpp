#include "tools/client/cpp/supply/answers.h"

namespace snowgun {

void Answers::forget(const Server& server) noexcept {
  std::erase_if(all_, [&](const Last& each) { return each.server == &server; });
}

Answers::Last& Answers::of(const Server& server) noexcept {
  const auto found = std::ranges::find(all_, &server, &Last::server);
  return found != all_.end() ? *found : all_.emplace_back(Last{&server});
}

Answers::Last Answers::last_of(const Server& server) const noexcept {
  const auto found = std::ranges::find(all_, &server, &Last::server);
  return found != all_.end() ? *found : Last{&server};
}

std::pair<Server*, TimePoint> Answers::next_server(bool aside, bool call_waits,
                                                   TimePoint now) const noexcept {
  std::pair<Server*, TimePoint> best{nullptr, never};
  for (const auto& server : link_.servers()) {
    if (record_.why_set_aside(*server) != nullptr) continue;
    const Last last = last_of(*server);
    const TimePoint refused_until = std::max(last.backoff[aside].until, server->drained_until);
    if (const TimePoint until = std::max(refused_until, server->silence.until); until <= now)
      return {server.get(), until};
    const TimePoint at =
        std::max(server->free_at(call_waits),
                 std::min(refused_until, last.tried_at + longest_pause(call_waits)));
    if (at < best.second) best = {server.get(), at};
  }
  return best;
}

bool Answers::all_refuse_for_good(bool aside, bool or_are_silent) const noexcept {
  return std::ranges::all_of(link_.servers(), [&](const auto& server) {
    const Last last = last_of(*server);
    if (last.status) return last.refuses_for_good[aside];
    return server->error == name_unresolved || (or_are_silent && server->down);
  });
}

void Answers::forget_refusals(bool aside) noexcept {
  for (Last& each : all_) each.refuses_for_good[aside] = false;
}

bool Answers::any_disowns() const noexcept {
  return std::ranges::any_of(all_, [](const Last& each) {
    return each.status == Status::unknown_stream || each.status == Status::forbidden;
  });
}

void Answers::forget_limits() noexcept {
  for (Last& each : all_) each.max_batch = usual_max_batch;
}

std::vector<std::string> Answers::explain(Cause cause) const {
  std::vector<std::string> phrases;
  bool any_silent = false;
  for (const auto& server : link_.servers()) {
    const Last last = last_of(*server);
    const bool is_silent = server->silence.failures > 0 || server->replies == 0;
    std::string text;
    if (const Mismatch* why = record_.why_set_aside(*server)) {
      text = "set aside: " + why->text();
    } else if (is_silent && (cause == Cause::unavailable || !last.status)) {
      text = link_.explain(*server, std::nullopt);
      any_silent = true;
    } else if (last.status == Status::too_many) {
      text = fmt::format("too_many: it grants at most {} at once", last.max_batch);
    } else if (!last.status || (last.status == Status::ok && cause == Cause::unavailable)) {
      text = "no answer in time";
    } else {
      text = link_.explain(*server, last.status);
    }
    phrases.push_back(server->name + ": " + text);
  }
  if (any_silent && !link_.keys.trouble.empty()) phrases.push_back(link_.keys.trouble);
  return phrases;
}

}  // namespace snowgun
