#include "tools/client/cpp/checks/freshness.h"

#include <algorithm>
#include <utility>

namespace snowgun {

std::size_t Freshness::place_of(ClusterId cluster) const noexcept {
  const auto is_it = [&](const Source& each) { return each.origin.cluster == cluster; };
  return std::ranges::find_if(sources_, is_it) - sources_.begin();
}

bool Freshness::on_report(Origin origin, std::size_t server, TimePoint sent_at) noexcept {
  cut_off_ = false;
  if (check_ && sent_at >= check_->began_at) {
    if (check_->cluster == origin.cluster) {
      check_.reset();
    } else {
      check_->answered_by_another = true;
    }
  }
  const std::size_t place = place_of(origin.cluster);
  // Revisions have no order, so only the times of the requests say which answer is out of date.
  if (place == sources_.size() || sent_at < sources_[place].confirmed_at) return false;
  Source& source = sources_[place];
  source.server = server;
  source.confirmed_at = sent_at;
  return std::exchange(source.origin, origin) != origin;
}

bool Freshness::watch(Origin origin, std::size_t server, TimePoint sent_at) noexcept {
  if (place_of(origin.cluster) < sources_.size()) return false;
  Source& oldest = *std::ranges::min_element(sources_, {}, &Source::confirmed_at);
  return std::exchange(oldest, {origin, server, sent_at}).origin.cluster != ClusterId::none;
}

bool Freshness::conclude(TimePoint now) noexcept {
  if (!check_ || now < check_->next_at) return false;
  const Check check = *check_;
  // Nobody has driven it for a while, so the silence that it met says nothing of the present.
  const bool abandoned = now >= check.next_at + longest_unchecked;
  if (!abandoned && check.steps_done < steps) return false;
  check_.reset();
  const std::size_t place = place_of(check.cluster);
  if (abandoned || place == sources_.size()) return false;
  if (check.answered_by_another) {
    sources_[place] = {};
  } else {
    sources_[place].unanswered_at = check.asked_at;
    cut_off_ = true;
  }
  return check.answered_by_another;
}

void Freshness::renumber(const Renumbering& renumbering) noexcept {
  servers_ = renumbering.size();
  check_.reset();
  for (Source& source : sources_) source.server = renumbering.place_of(source.server).value_or(0);
}

bool Freshness::is_obsolete(Origin origin) const noexcept {
  const std::size_t place = place_of(origin.cluster);
  return place == sources_.size() || sources_[place].origin != origin;
}

TimePoint Freshness::checked_at(Origin origin) const noexcept {
  if (is_obsolete(origin)) return long_ago;
  const Source& source = sources_[place_of(origin.cluster)];
  return std::max(source.confirmed_at, source.unanswered_at);
}

TimePoint Freshness::trusted_until(Origin origin) const noexcept {
  if (is_obsolete(origin)) return long_ago;
  const Source& source = sources_[place_of(origin.cluster)];
  return std::min(source.confirmed_at + max_age_,
                  std::max(source.confirmed_at, source.unanswered_at) + longest_unchecked);
}

std::size_t Freshness::last_confirmed_by(Origin origin) const noexcept {
  const std::size_t place = place_of(origin.cluster);
  return place < sources_.size() ? sources_[place].server : 0;
}

void Freshness::begin_check(Origin origin, Nanos patience, TimePoint now) noexcept {
  check_ =
      Check{origin.cluster, last_confirmed_by(origin), std::min(patience, pause_), now, now, now};
}

std::optional<std::size_t> Freshness::next_to_ask(TimePoint now) noexcept {
  if (!check_ || now < check_->next_at || check_->steps_done == steps) return std::nullopt;
  Check& check = *check_;
  const bool first = check.steps_done == 0;
  const std::size_t server = first ? check.first_server : check.next_server++;
  if (first || check.next_server == servers_) {
    ++check.steps_done;
    check.next_server = 0;
    check.asked_at = now;
    check.next_at = now + (first ? check.patience : pause_);
  }
  return server;
}

}  // namespace snowgun
