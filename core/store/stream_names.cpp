#include "core/store/stream_names.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/records/cluster_id.h"

namespace snowgun {
namespace {

// A merge turns a key into an alias, so an older alias may take several steps.
constexpr int most_alias_steps = 64;

std::string conflict_of_state(const StreamRecord& record, const std::string& key,
                              const Cluster& cluster) {
  switch (record.state) {
    case StreamState::active:
    case StreamState::retired: return "";
    case StreamState::alias: return "its stored aliases form a loop";
    case StreamState::closing:
      return fmt::format(
          "it is being retired or merged; if that was interrupted, run `snowgun streams retire {}`",
          key);
    case StreamState::elsewhere: break;
  }
  if (!cluster.is_moving())
    return "a lost store had it, so its position is unknown; run `snowgun advance --force` for it";
  if (cluster.successor == ClusterId::none)
    return "the store that hosts are moving from still has it; move a host that serves it";
  return fmt::format("it has moved to cluster {}; move this host too, with `snowgun store adopt`",
                     format_cluster_id(cluster.successor));
}

}  // namespace

std::string key_of(const Ledger& ledger, std::string name) {
  for (int step = 0; step < most_alias_steps; ++step) {
    const StreamRecord* record = ledger.stream(name);
    if (record == nullptr || record->state != StreamState::alias) break;
    name = record->alias_of;
  }
  return name;
}

std::set<std::string> keys_of(const Ledger& ledger, const std::vector<std::string>& names) {
  std::set<std::string> keys;
  for (const std::string& name : names) {
    if (ledger.stream(name) != nullptr) keys.insert(key_of(ledger, name));
  }
  return keys;
}

Binding bind_stream(const Ledger& ledger, const std::vector<std::string>& names,
                    const StreamIdentity& identity) {
  const std::set<std::string> keys = keys_of(ledger, names);
  Binding binding{keys.empty() ? names.front() : *keys.begin()};
  if (!ledger.unreadable().empty()) {
    for (const std::string& name : names) {
      const auto unreadable = ledger.unreadable().find(Ledger::stream_key(key_of(ledger, name)));
      if (unreadable != ledger.unreadable().end()) return {binding.key, unreadable->second};
    }
  }
  if (keys.size() > 1) {
    return {binding.key,
            fmt::format("its names belong to separate stored streams, {}; `snowgun reload` merges "
                        "them, or says why it cannot",
                        printable(join(keys, " and ")))};
  }
  const StreamRecord* record = ledger.stream(binding.key);
  if (record != nullptr) {
    binding.conflict = compare_identities(record->identity, identity);
    if (binding.conflict.empty())
      binding.conflict = conflict_of_state(*record, binding.key, ledger.cluster());
  }
  // A new stream with one name gets its record with its first claim or block.
  const bool all_stored = std::ranges::all_of(
      names, [&](const std::string& name) { return ledger.stream(name) != nullptr; });
  binding.complete = record == nullptr ? keys.empty() && names.size() == 1
                                       : all_stored && record->state != StreamState::retired;
  const ClusterId successor = ledger.cluster().successor;
  if (binding.conflict.empty() && (record == nullptr || !binding.complete) &&
      successor != ClusterId::none) {
    binding.conflict = fmt::format(
        "this cluster is moving to cluster {}, and only that one can take new streams and names",
        format_cluster_id(successor));
  }
  const ClusterId arriving = ledger.cluster().arriving;
  if (binding.conflict.empty() && arriving != ClusterId::none &&
      (record == nullptr || arriving == Cluster::awaited)) {
    binding.is_awaited = arriving == Cluster::awaited;
    binding.conflict = fmt::format(
        "hosts are moving to this store, and the one that they come from may have this stream; "
        "move them first, with `snowgun store adopt`{}",
        binding.is_awaited ? ". If no host is coming, run `snowgun store adopt --last --force` here"
                           : "");
  }
  return binding;
}

void check_identity(const Ledger& ledger, const StreamSpec& spec) {
  for (const std::string& key : keys_of(ledger, spec.names())) {
    const StreamRecord* record = ledger.stream(key);
    if (record == nullptr) continue;
    if (const auto conflict = compare_identities(record->identity, spec.identity());
        !conflict.empty()) {
      throw ConfigError(
          "stream {} has been used, and {}. Changing that could repeat ids; restore the setting. A "
          "new stream could take it, but its ids may equal this one's",
          quote(key), conflict);
    }
  }
}

std::string doubt_about(const StreamSpec& spec) {
  const auto* snowflake = std::get_if<SnowflakeSpec>(&spec.kind);
  return snowflake != nullptr ? snowflake->doubt : "";
}

void check_servable(const Ledger& ledger, const StreamSpec& spec) {
  check_identity(ledger, spec);
  if (const std::string doubt = doubt_about(spec);
      !doubt.empty() && keys_of(ledger, spec.names()).empty())
    throw ConfigError("stream {}: {}", quote(spec.name), doubt);
}

StreamRecord alias_record(const std::string& key) {
  return {.identity = {{"kind", "another name of " + key}},
          .state = StreamState::alias,
          .alias_of = key};
}

Transaction plan_binding(const Ledger& ledger, const std::string& key,
                         const std::vector<std::string>& names, const StreamIdentity& identity,
                         bool vouched) {
  const StreamRecord* stored = ledger.stream(key);
  StreamRecord record = stored != nullptr ? *stored : StreamRecord{.identity = identity};
  record.state = StreamState::active;
  record.vouched = vouched;
  Transaction binding{.conditions = {ledger.unchanged(Ledger::stream_key(key))},
                      .writes = {{Ledger::stream_key(key), encode(record)}}};
  for (const std::string& name : names) {
    if (name == key || ledger.stream(name) != nullptr) continue;
    binding.conditions.push_back({Ledger::stream_key(name), std::nullopt});
    binding.writes.push_back({Ledger::stream_key(name), encode(alias_record(key))});
  }
  return binding;
}

bool is_vouched_for(const Ledger& ledger, const std::string& key) {
  const StreamRecord* record = ledger.stream(key);
  return record != nullptr && record->vouched;
}

bool lists_stream(const Ledger& ledger, const HostRecord& host, const std::string& key) {
  return std::ranges::any_of(host.streams,
                             [&](const std::string& each) { return key_of(ledger, each) == key; });
}

std::set<std::string> hosts_serving(const Ledger& ledger, const std::string& key) {
  const StreamRecord* record = ledger.stream(key);
  std::set<std::string> names;
  for (const auto& [token, tenure] : ledger.tenures()) {
    if (!tenure.open || !ledger.is_live(token)) continue;
    const auto host = ledger.hosts().find(tenure.host);
    if ((host != ledger.hosts().end() && lists_stream(ledger, host->second, key)) ||
        (record != nullptr && std::ranges::count(record->holdings, token, &Holding::owner) > 0)) {
      names.insert(printable(tenure.name));
    }
  }
  return names;
}

}  // namespace snowgun
