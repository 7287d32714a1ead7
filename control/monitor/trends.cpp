#include "control/monitor/trends.h"

#include <utility>

namespace snowgun {
namespace {

using Totals = std::array<double, 3>;
using RateFields = std::array<double*, 3>;

// Calls visit(key, totals, fields for their rates) for all that the snapshot counts.
template <class Visit>
void for_each_rate(Snapshot& snapshot, Visit visit) {
  enum Kind : std::uint64_t { of_core, of_strays, of_lane, of_account };
  const auto key = [](Kind kind, std::uint64_t owner, std::uint16_t lane) {
    return kind << 48 | owner << 16 | lane;
  };
  const auto visit_traffic = [&](std::uint64_t its_key, Traffic& traffic) {
    visit(its_key,
          Totals{static_cast<double>(traffic.requests()), static_cast<double>(traffic.refused()),
                 static_cast<double>(traffic.ids)},
          RateFields{&traffic.requests_per_s, &traffic.refused_per_s, &traffic.ids_per_s});
  };
  for (std::size_t index = 0; index < snapshot.cores.size(); ++index) {
    CoreSnapshot& core = snapshot.cores[index];
    visit(key(of_core, index, 0),
          Totals{static_cast<double>(core.datagrams), static_cast<double>(core.dropped()),
                 core.busy_seconds},
          RateFields{&core.datagrams_per_s, &core.dropped_per_s, &core.load});
    visit_traffic(key(of_strays, index, 0), core.strays);
    for (StreamSnapshot& stream : snapshot.streams)
      visit_traffic(key(of_lane, index, stream.number), stream.lanes[index]);
  }
  for (ClientSnapshot& client : snapshot.clients) {
    for (auto& [lane, account] : client.accounts)
      visit_traffic(key(of_account, client.number, lane), account);
  }
}

}  // namespace

void Spell::note(std::uint64_t count, BootTime now, Nanos sustained) noexcept {
  if (now - rose_at_ > sustained / 2) began_.reset();
  if (std::exchange(count_, count) < count) {
    began_ = began_.value_or(now);
    rose_at_ = now;
  }
  is_sustained_ = began_ && rose_at_ - *began_ >= sustained;
}

void CounterPace::note(std::uint64_t growth, BootTime now) {
  if (points_.empty() || growth != points_.back().growth) {
    if (points_.size() > 1 && points_.back().at - points_[points_.size() - 2].at < 1min)
      points_.pop_back();
    points_.push_back({now, growth});
  }
  while (points_.size() > 1 && now - points_[1].at >= window) points_.pop_front();
}

std::optional<double> CounterPace::per_second(BootTime now, Nanos least) const noexcept {
  if (points_.empty() || now - points_.front().at < least) return std::nullopt;
  return static_cast<double>(points_.back().growth - points_.front().growth) /
         to_seconds(now - points_.front().at);
}

void Trends::update(Snapshot& snapshot) {
  const BootTime now = snapshot.moment.boot;
  const Nanos sustained = snapshot.config->alerts.sustained;
  bad_signatures_.note(snapshot.drops(DropReason::trailer), now, sustained);
  unsigned_requests_.note(snapshot.unsigned_requests, now, sustained);
  for (const ClientSnapshot& client : snapshot.clients)
    forbidden_[client.spec->name].note(client.total().count_of(Status::forbidden), now, sustained);
  for (const StreamSnapshot& stream : snapshot.streams) {
    if (stream.report->has_blocks) paces_[stream.number].note(stream.report->counter_growth, now);
  }

  if (now - measured_at_ < rate_window) return;
  const double seconds = to_seconds(now - std::exchange(measured_at_, now));
  for_each_rate(snapshot, [&](std::uint64_t key, const Totals& totals, const RateFields&) {
    Reading& reading = readings_[key];
    for (std::size_t i = 0; i < totals.size(); ++i)
      reading.rates[i] = std::max(totals[i] - reading.totals[i], 0.0) / seconds;
    reading.totals = totals;
  });
}

void Trends::add_to(Snapshot& snapshot) const {
  for_each_rate(snapshot, [&](std::uint64_t key, const Totals&, const RateFields& fields) {
    const auto reading = readings_.find(key);
    for (std::size_t i = 0; reading != readings_.end() && i < fields.size(); ++i)
      *fields[i] = reading->second.rates[i];
  });
  snapshot.bad_signatures_go_on = bad_signatures_.is_sustained();
  snapshot.unsigned_requests_go_on = unsigned_requests_.is_sustained();
  for (ClientSnapshot& client : snapshot.clients) {
    const auto spell = forbidden_.find(client.spec->name);
    client.forbidden_goes_on = spell != forbidden_.end() && spell->second.is_sustained();
  }
  for (StreamSnapshot& stream : snapshot.streams) {
    if (const auto* ids = std::get_if<SnowflakeSpec>(&stream.spec->kind)) {
      for (LaneSnapshot& lane : stream.lanes)
        lane.capacity_used = lane.ids_per_s / ids->layout.ids_per_second(ids->workers_per_core);
    } else if (const auto pace = paces_.find(stream.number); pace != paces_.end()) {
      const auto rate =
          pace->second.per_second(snapshot.moment.boot, snapshot.config->alerts.sustained);
      if (rate && *rate > 0)
        stream.seconds_left = static_cast<double>(stream.report->counter_left) / *rate;
    }
  }
}

}  // namespace snowgun
