#include "core/admin/stream_life.h"

#include <algorithm>
#include <set>

#include "core/admin/ceilings.h"
#include "core/admin/counters.h"
#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/store/earlier_runs.h"
#include "core/store/history.h"
#include "core/store/recovery.h"
#include "core/store/stream_names.h"
#include "core/store/tenures.h"

namespace snowgun {
namespace {

void require_idle(const Ledger& ledger, const std::string& key, UnixTime now) {
  if (ledger.cluster().is_moving())
    throw Error("hosts are moving between this store and another; finish that first");
  if (const auto hosts = hosts_serving(ledger, key); !hosts.empty()) {
    throw Error("stream {} is served by {}; take it out of their files, and restart them first",
                quote(key), join(hosts));
  }
  std::set<std::string> absent = earlier_runs(ledger, now, key);
  for (const auto& [id, name] : hosts_out_of_touch(ledger, now)) {
    if (lists_stream(ledger, ledger.hosts().at(id), key)) absent.insert(name);
  }
  if (!absent.empty()) {
    throw Error(
        "stream {} may be served by {}, with no lease; take it out of their files, and let them "
        "reach the store. {}",
        quote(key), join(absent), what_is_dead);
  }
  if (stored_stream(ledger, key).state == StreamState::elsewhere)
    throw Error("stream {} is another store's, so its highest point is not known here", quote(key));
}

// From then on no host can claim or reserve, so its ceilings and counters are final.
void shut_stream(StoreEditor& store, const std::string& key, const TimeLimits& times, bool force) {
  store.change(StoreEditor::everything(), [&](const Ledger& ledger) -> Transaction {
    StreamRecord record = stored_stream(ledger, key);
    if (record.state == StreamState::closing) return {};
    if (record.state == StreamState::alias)
      throw Error("stream {} has just been merged", quote(key));
    require_idle(ledger, key, times.now);
    Transaction shutting;
    std::set<std::string> hosts;
    // A tenure whose lease has ended can still raise its ceiling, until it is closed.
    for (const auto& [token, tenure] : ledger.tenures()) {
      if (!tenure.open || std::ranges::count(record.holdings, token, &Holding::owner) == 0)
        continue;
      shutting.writes.push_back(plan_closing(ledger, {token}).writes.front());
      if (hosts.insert(tenure.host).second) shutting.join(plan_missing_record(ledger, tenure));
    }
    record.floor = highest_ceiling(ledger, record);
    if (record.floor > times.latest && !force) {
      throw Error(
          "some workers of stream {} have a ceiling of {}, and all its names would issue nothing "
          "until then; only `snowgun streams retire --force` allows that",
          quote(key), format_time(record.floor));
    }
    record.holdings.clear();
    record.state = StreamState::closing;
    record.vouched = false;
    record.note_advance(ledger.meta());
    shutting.writes.push_back({Ledger::stream_key(key), encode(record)});
    shutting.writes.push_back(touch_meta(ledger));
    return shutting;
  });
}

// In the order of the keys, which leaves a merge's cutoff until last.
void delete_history(StoreEditor& store, const std::string& key) {
  constexpr std::size_t most_at_once = 8;  // so that even the largest fit one transaction
  const Records history = store.read_all(Ledger::history_prefix(key));
  for (auto next = history.begin(); next != history.end();) {
    StoreEditor::Keys keys;
    for (; next != history.end() && keys.size() < most_at_once; ++next) keys.push_back(next->first);
    store.change(keys, [&](const Ledger&) {
      Transaction deleting;
      for (const std::string& each : keys) deleting.writes.push_back({each, std::nullopt});
      return deleting;
    });
  }
}

void merge_stream(StoreEditor& store, const std::string& from, const std::string& into,
                  const TimeLimits& times) {
  shut_stream(store, from, times, false);
  const Ledger ledger = store.read({Ledger::stream_key(from)});
  const StreamRecord& merged = stored_stream(ledger, from);
  if (merged.has_counters())
    raise_past_blocks(store, into, read_levels(store, from, merged, ledger.meta()), UINT64_MAX);
  store.change(
      {Ledger::stream_key(from), Ledger::stream_key(into), plan_history_cutoff(into, {}).key},
      [&](const Ledger& now) -> Transaction {
        StreamRecord kept = stored_stream(now, into);
        if (now.unchanged(Ledger::stream_key(from)).value !=
                ledger.unchanged(Ledger::stream_key(from)).value ||
            merged.state != StreamState::closing || kept.state == StreamState::alias ||
            kept.state == StreamState::closing) {
          throw Error("streams {} and {} were changed while they were being merged; try again",
                      quote(from), quote(into));
        }
        kept.floor = std::max(kept.floor, merged.floor);
        kept.note_advance(now.meta());
        Transaction merging{.writes = {{Ledger::stream_key(into), encode(kept)},
                                       {Ledger::stream_key(from), encode(alias_record(into))}}};
        if (kept.has_ranges()) merging.writes.push_back(plan_history_cutoff(into, kept.floor));
        return merging;
      });
  delete_counters(store, from);
  delete_history(store, from);
}

// The one that is served; failing that, any that is not half merged.
std::string key_to_keep(const Ledger& ledger, const std::set<std::string>& keys) {
  std::vector<std::string> served;
  for (const std::string& key : keys) {
    if (!hosts_serving(ledger, key).empty() &&
        stored_stream(ledger, key).state != StreamState::closing)
      served.push_back(key);
  }
  if (served.size() > 1) {
    throw Error(
        "{} is served by {} and {} by {}, as separate streams that may repeat each other's ids; "
        "restart this host with the aliases, after stopping any other that serves the same one",
        quote(served[0]), join(hosts_serving(ledger, served[0])), quote(served[1]),
        join(hosts_serving(ledger, served[1])));
  }
  if (!served.empty()) return served.front();
  const auto open = std::ranges::find_if(keys, [&](const std::string& key) {
    return stored_stream(ledger, key).state != StreamState::closing;
  });
  return open != keys.end() ? *open : *keys.begin();
}

}  // namespace

std::vector<std::string> unite_names(StoreEditor& store, const std::vector<std::string>& names,
                                     const StreamIdentity& identity, const TimeLimits& times) {
  const Ledger ledger = store.read();
  std::set<std::string> keys = keys_of(ledger, names);
  for (const std::string& key : keys) {
    if (const auto conflict = compare_identities(stored_stream(ledger, key).identity, identity);
        !conflict.empty())
      throw ConfigError("{} cannot be a name of this stream: {}", quote(key), conflict);
  }
  std::vector<std::string> merged;
  if (keys.size() > 1) {
    const std::string kept = key_to_keep(ledger, keys);
    keys.erase(kept);
    merged.assign(keys.begin(), keys.end());
    for (const std::string& key : merged) merge_stream(store, key, kept, times);
  }
  store.change({Ledger::prefix}, [&](const Ledger& now) -> Transaction {
    const Binding binding = bind_stream(now, names, identity);
    if (!binding.conflict.empty())
      throw Error("stream {}: {}", quote(names.front()), binding.conflict);
    return binding.complete
               ? Transaction{}
               : plan_binding(now, binding.key, names, identity, is_vouched_for(now, binding.key));
  });
  return merged;
}

std::string retire_stream(StoreEditor& store, const std::string& name, const TimeLimits& times,
                          bool force) {
  const Ledger ledger = store.read();
  std::string key = key_of(ledger, name);
  if (stored_stream(ledger, key).state == StreamState::retired) return key;
  if (stored_stream(ledger, key).state == StreamState::active &&
      is_resting(ledger.meta(), times.now)) {
    throw Error(
        "since its recovery the store may not know of every host, and one that is cut off may be "
        "serving stream {}. When all are accounted for, run `snowgun store accounted`, and then "
        "this again",
        quote(key));
  }
  shut_stream(store, key, times, force);
  delete_counters(store, key);
  delete_history(store, key);
  store.change_stream(key, [](StreamRecord& record, const Ledger&) {
    if (record.state == StreamState::closing) record.state = StreamState::retired;
  });
  return key;
}

}  // namespace snowgun
