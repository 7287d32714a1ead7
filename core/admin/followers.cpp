#include "core/admin/followers.h"

#include <algorithm>

#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/store/earlier_runs.h"
#include "core/store/stream_names.h"
#include "core/store/tenures.h"

namespace snowgun {
namespace {

constexpr Nanos least_patience = 1s;  // for a host that is between two leases
constexpr Nanos shortest_poll = 20ms;
constexpr Nanos longest_poll = 500ms;

struct Follower {
  std::string name;
  std::uint64_t commits = 0;  // when the change was made
  bool has_record = false;
};
using Followers = std::map<std::string, Follower>;  // by host

const Tenure* live_tenure_of(const Ledger& ledger, const std::string& host) {
  for (const auto& [token, tenure] : ledger.tenures()) {
    if (tenure.host == host && ledger.is_running(token)) return &tenure;
  }
  return nullptr;
}

// With no lease it goes on until its ceiling. It needs no telling once its clock is past `floor`.
bool may_be_behind(const Ledger& ledger, const std::string& host, UnixTime floor, UnixTime passed) {
  const auto reaches = [&](const auto& entry) {
    return entry.second.host == host && std::min(entry.second.ceiling, floor) > passed;
  };
  return live_tenure_of(ledger, host) != nullptr ||
         std::ranges::any_of(ledger.tenures(), reaches) ||
         std::ranges::any_of(ledger.retired(), reaches);
}

// A move raises single ranges.
UnixTime highest_floor(const StreamRecord& record) {
  UnixTime floor = record.floor;
  for (const Holding& each : record.holdings) floor = std::max(floor, each.ceiling);
  return floor;
}

// Ranges end with their ceilings, but a host that is cut off serves its blocks for as long as it
// runs.
Followers followers_of(const Ledger& ledger, const std::string& key, UnixTime passed) {
  Followers followers;
  for (const auto& [token, tenure] : ledger.tenures()) {
    // A host without a record may serve any stream.
    if (tenure.open && !ledger.hosts().contains(tenure.host))
      followers[tenure.host] = {tenure.name};
  }
  for (const auto& [host, record] : ledger.hosts()) {
    if (lists_stream(ledger, record, key)) followers.emplace(host, Follower{record.name, 0, true});
  }
  if (const StreamRecord& record = stored_stream(ledger, key); record.has_ranges()) {
    const UnixTime floor = highest_floor(record);
    std::erase_if(followers, [&](const auto& each) {
      return !may_be_behind(ledger, each.first, floor, passed);
    });
  }
  return followers;
}

bool has_followed(const Ledger& ledger, const std::string& host, const Follower& follower) {
  if (follower.has_record && !ledger.unchanged(Ledger::host_key(host)).value)
    return true;  // it has stopped
  return ledger.commits_of(host) >= follower.commits + commits_to_follow;
}

StoreEditor::Keys keys_of_hosts() {
  return {Ledger::tenure_key(""), Ledger::live_key(""), Ledger::hosts_prefix,
          Ledger::retired_prefix, Ledger::earlier_prefix};
}

// Leaves those that did not follow.
void wait_for(Followers& waiting, Ledger ledger, const StoreEditor& store, const Pause& pause) {
  Nanos waited{};
  // A host that renews its lease and cannot commit is given up after two leases.
  const auto is_worth_waiting_for = [&](const auto& each) {
    const Tenure* tenure = live_tenure_of(ledger, each.first);
    if (tenure == nullptr) return waited < least_patience;
    return waited < least_patience + 2 * tenure->lease_ms * 1ms;
  };
  for (auto& [host, follower] : waiting) follower.commits = ledger.commits_of(host);
  while (std::ranges::any_of(waiting, is_worth_waiting_for)) {
    const Nanos interval = std::clamp<Nanos>(waited / 8, shortest_poll, longest_poll);
    pause(interval);
    waited += interval;
    ledger = store.read(keys_of_hosts());
    std::erase_if(waiting,
                  [&](const auto& each) { return has_followed(ledger, each.first, each.second); });
  }
}

}  // namespace

void wait_for_live_hosts(const StoreEditor& store, const Pause& pause) {
  const Ledger ledger = store.read(keys_of_hosts());
  Followers waiting;
  for (const auto& [host, record] : ledger.hosts()) {
    if (live_tenure_of(ledger, host) != nullptr) waiting[host] = {record.name, 0, true};
  }
  wait_for(waiting, ledger, store, pause);
}

std::set<std::string> wait_for_hosts(const StoreEditor& store, const std::set<std::string>& streams,
                                     UnixTime passed, const Pause& pause) {
  StoreEditor::Keys keys = keys_of_hosts();
  keys.push_back(Ledger::stream_key(""));
  Ledger ledger = store.read(keys);
  Followers waiting;
  // An earlier run that may serve later than this must know of the change.
  std::map<std::string, UnixTime> heeded_after;
  for (const std::string& key : streams) {
    waiting.merge(followers_of(ledger, key, passed));
    if (const StreamRecord& record = stored_stream(ledger, key); !record.has_ranges()) {
      heeded_after[key] = UnixTime::min();
    } else if (highest_floor(record) > passed) {
      heeded_after[key] = passed;
    }
  }
  wait_for(waiting, ledger, store, pause);
  ledger = store.read(keys);
  std::set<std::string> names;
  for (const auto& [key, time] : heeded_after) names.merge(earlier_runs(ledger, time, key));
  for (const auto& [host, follower] : waiting) names.insert(printable(follower.name));
  // Nothing shows what a host has done whose records this release cannot read.
  for (const auto& [record, why] : ledger.unreadable()) {
    const std::string tenures = Ledger::tenure_key("");
    if (record.starts_with(tenures) && ledger.is_live(record.substr(tenures.size())))
      names.insert(printable("the host of " + record));
  }
  return names;
}

void forget_host(StoreEditor& store, const std::string& name) {
  const auto plan = [&](const Ledger& ledger) {
    Transaction forgetting = plan_forgetting_earlier_runs(ledger, name);
    for (const auto& [token, tenure] : ledger.tenures()) {
      if (tenure.name != name || !tenure.open || ledger.is_live(token)) continue;
      forgetting.writes.push_back(plan_closing(ledger, {token}).writes.front());
    }
    for (const auto& [host, record] : ledger.hosts()) {
      if (record.name == name && live_tenure_of(ledger, host) == nullptr)
        forgetting.writes.push_back({Ledger::host_key(host), std::nullopt});
    }
    return forgetting;
  };
  if (store.change(StoreEditor::everything(), plan)) return;
  const Ledger ledger = store.read(keys_of_hosts());
  if (const std::string earlier = name_of_earlier_run(name);
      earlier_runs(ledger).contains(earlier)) {
    throw ConfigError("the store knows no host {} whose lease has ended; did you mean {}?",
                      quote(name), quote(earlier));
  }
  const bool is_running = std::ranges::any_of(ledger.tenures(), [&](const auto& each) {
    return each.second.name == name && ledger.is_running(each.first);
  });
  throw ConfigError("the store knows no host {} whose lease has ended; {}", quote(name),
                    is_running ? "that host has a lease, so it was running a moment ago"
                               : "`snowgun status` lists the hosts, and `snowgun leases` their "
                                 "earlier runs");
}

}  // namespace snowgun
