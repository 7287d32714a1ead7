#include "tests/simulation/parts/checker.h"

namespace snowgun::simulation {
namespace {

UnixTime timestamp_of(Id id, const Layout& layout) {
  const bool worker_first = layout.order == FieldOrder::worker_time_sequence;
  const Id above = id >> (layout.sequence_bits + (worker_first ? 0 : layout.worker_bits));
  return layout.epoch +
         static_cast<std::int64_t>(above % (Id{1} << layout.time_bits)) * layout.tick;
}

}  // namespace

void Checker::require(bool holds, const char* promise) const {
  if (!holds && !duplicates_only_) throw Violation(promise);
}

void Checker::remember(const std::string& space, const Grant& grant) {
  auto& runs = runs_[{space, grant.value % grant.step}];
  const auto later = runs.upper_bound(grant.last());
  if (later != runs.begin() && std::prev(later)->second >= grant.value) {
    throw Violation(fmt::format("a duplicate: {} in {}",
                                std::max(grant.value, std::prev(later)->first), space));
  }
  runs.emplace_hint(later, grant.value, grant.last());
  ++grants;
  digest = mix64(digest + grant.value + grant.count);
}

void Checker::on_grant(int host, std::size_t core, const StreamSpec& spec, const Request& request,
                       const Grant& grant, UnixTime steered, Nanos began) {
  const std::string stream = first_name(spec.name);
  const bool counts_for_tenant = std::holds_alternative<CounterSpec>(spec.kind);
  const std::uint64_t tenant = counts_for_tenant ? request.argument : 0;
  remember(tenant == 0 ? stream : fmt::format("{}/{}", stream, tenant), grant);
  require(grant.count >= 1 && grant.count <= request.count, "a grant of the wrong size");

  History& history = hosts_[host];
  Id& last = history.last[{stream, core, tenant}];
  match(
      spec.kind,
      [&](const SnowflakeSpec& snowflake) {
        require(grant.value > request.argument, "an id that is not above `after`");
        check_advance(stream,
                      timestamp_of(grant.value, snowflake.layout).time_since_epoch().count(),
                      steered, began);
        check_times(stream, snowflake.layout, grant, last, steered, history);
        for (const Id id : {grant.value, grant.last()}) snowflake_ids.push_back({host, stream, id});
      },
      [&](const CounterSpec& counter) {
        if (tenant == 0) check_advance(stream, grant.value, end_of_time, began);
        require(grant.count == request.count, "part of a counter's request");
        require(grant.value >= counter.start && grant.last() <= counter.max &&
                    (grant.value - counter.start) % counter.step == 0,
                "a value outside its counter");
        require(grant.value > last, "a core's counter went back");
      },
      [&](const CodeSpec& code) {
        require(grant.value < code.shape.space(), "a code that is too long");
      });
  last = grant.last();
}

void Checker::check_times(const std::string& stream, const Layout& layout, const Grant& grant,
                          Id last, UnixTime steered, History& history) const {
  const UnixTime first_time = timestamp_of(grant.value, layout);
  const UnixTime last_time = timestamp_of(grant.last(), layout);
  require(layout.order == FieldOrder::worker_time_sequence
              ? last == 0 || first_time >= timestamp_of(last, layout)
              : grant.value > last,
          "a core's ids went back");
  require(first_time > history.before_restart[stream], "a host's ids went back at a restart");
  require(last_time <= steered, "a timestamp ahead of the steered clock");
  require(steered - first_time <= std::max<Nanos>(1ms, layout.tick), "a stale timestamp");
  history.latest[stream] = std::max(history.latest[stream], last_time);
}

void Checker::on_advanced(const std::string& stream, std::uint64_t limit, UnixTime passed,
                          Nanos now) {
  advanced_[first_name(stream)] = {limit, passed, now};
}

// A core that froze within its burst answers requests that came before.
void Checker::check_advance(const std::string& stream, std::uint64_t issued, UnixTime clock,
                            Nanos began) const {
  const auto found = advanced_.find(stream);
  if (found != advanced_.end() && issued <= found->second.limit && clock > found->second.passed &&
      began > found->second.at)
    throw Violation(
        fmt::format("a duplicate: {} in {}, which was advanced past it", issued, stream));
}

Id Checker::highest_value(const std::string& stream) const {
  Id highest = 0;
  for (const auto& [space, runs] : runs_) {
    if (space.first == first_name(stream)) highest = std::max(highest, runs.rbegin()->second);
  }
  return highest;
}

void Checker::on_restart(int host) { hosts_[host].before_restart = hosts_[host].latest; }

void Checker::on_clock_accepted(int host) { hosts_.erase(host); }

}  // namespace snowgun::simulation
