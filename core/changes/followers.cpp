#include "core/changes/followers.h"

#include <algorithm>

#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/keeper/lease.h"
#include "core/ledger/tenures.h"

namespace snowgun {
namespace {

constexpr Nanos least_patience = 1s;  // for a host that is between two leases
constexpr Nanos shortest_poll = 20ms;
constexpr Nanos longest_poll = 500ms;

struct Follower {
  std::string name;
  std::uint64_t commits = 0;  // that it must reach
  bool has_record = false;
};

const Tenure* live_tenure_of(const Ledger& ledger, const std::string& host) {
  for (const auto& [token, tenure] : ledger.tenures()) {
    if (tenure.host == host && tenure.open && ledger.is_live(token)) return &tenure;
  }
  return nullptr;
}

// A lease can be revoked, or end early, without its host knowing.
bool may_have_ranges(const Ledger& ledger, const std::string& host, UnixTime passed) {
  const auto reaches = [&](const auto& entry) {
    return entry.second.host == host && entry.second.ceiling > passed;
  };
  return live_tenure_of(ledger, host) != nullptr ||
         std::ranges::any_of(ledger.tenures(), reaches) ||
         std::ranges::any_of(ledger.retired(), reaches);
}

// Ranges end with their ceilings, but a host that is cut off serves its blocks for as long as it
// runs.
std::map<std::string, Follower> followers_of(const Ledger& ledger, const std::string& key,
                                             UnixTime passed) {
  std::map<std::string, Follower> followers;
  for (const auto& [token, tenure] : ledger.tenures()) {
    // The first release has no record that says which streams it serves.
    if (tenure.open && (tenure.lease_ms == 0 || !ledger.hosts().contains(tenure.host)))
      followers[tenure.host] = {tenure.name};
  }
  for (const auto& [host, record] : ledger.hosts()) {
    if (record.streams.contains(key)) followers.emplace(host, Follower{record.name, 0, true});
  }
  if (stored_stream(ledger, key).has_ranges())
    std::erase_if(followers,
                  [&](const auto& each) { return !may_have_ranges(ledger, each.first, passed); });
  for (auto& [host, follower] : followers) follower.commits = ledger.commits_of(host);
  return followers;
}

bool has_followed(const Ledger& ledger, const std::string& host, const Follower& follower) {
  if (follower.has_record && !ledger.unchanged(Ledger::host_key(host)).value)
    return true;  // it has stopped
  return ledger.commits_of(host) >= follower.commits + commits_to_follow;
}

}  // namespace

std::set<std::string> wait_for_hosts(const StoreEditor& store, const std::string& key,
                                     UnixTime passed, const Pause& pause) {
  const StoreEditor::Keys keys{Ledger::stream_key(key), Ledger::tenure_key(""),
                               Ledger::live_key(""), Ledger::hosts_prefix, Ledger::retired_prefix};
  Ledger ledger = store.read(keys);
  std::map<std::string, Follower> waiting = followers_of(ledger, key, passed);
  // A host that renews its lease and cannot commit is given up after two leases.
  const auto is_worth_waiting_for = [&](const std::string& host, Nanos waited) {
    const Tenure* tenure = live_tenure_of(ledger, host);
    if (tenure == nullptr) return waited < least_patience;
    const Nanos lease = tenure->lease_ms > 0 ? tenure->lease_ms * 1ms : longest_lease;
    return waited < least_patience + 2 * lease;
  };
  for (Nanos waited{}; std::ranges::any_of(
           waiting, [&](const auto& each) { return is_worth_waiting_for(each.first, waited); });) {
    const Nanos interval = std::clamp<Nanos>(waited / 8, shortest_poll, longest_poll);
    pause(interval);
    waited += interval;
    ledger = store.read(keys);
    std::erase_if(waiting,
                  [&](const auto& each) { return has_followed(ledger, each.first, each.second); });
  }
  std::set<std::string> names;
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
    Transaction forgetting;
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
  if (!store.change(StoreEditor::everything(), plan))
    throw ConfigError("--forget: the store knows no host {} whose lease has ended", quote(name));
}

}  // namespace snowgun
