#include "control/commands/store_life.h"

#include <algorithm>

#include "control/os/entropy.h"
#include "core/base/text.h"
#include "core/records/cluster_id.h"
#include "core/store/stream_names.h"

namespace snowgun {
namespace {

std::uint64_t margin_for(const StoreCommand& call, const Ledger& ledger) {
  if (call.has("margin")) return to_unsigned(call.at("margin")).value();
  const auto is_stored_counter = [](const auto& entry) { return entry.second.has_counters(); };
  const auto is_counter = [](const StreamSpec& spec) {
    return spec.match_source([](const SnowflakeSpec&) { return false; },
                             [](const CounterSpec&) { return true; });
  };
  if (std::ranges::none_of(call.config.streams, is_counter) &&
      std::ranges::none_of(ledger.streams(), is_stored_counter)) {
    return 0;
  }
  throw ConfigError(
      "there are counters, which may have gone on since the backup. They are raised past all that "
      "this host remembers. Give --margin too: more values than any one of them can have gone on "
      "beyond that, through other hosts or while this directory was not in use");
}

void check_clocks(const StoreCommand& call, UnixTime now, std::optional<UnixTime> theirs) {
  if (theirs && abs(now - *theirs) > call.config.lease + call.config.clock.max_offset) {
    throw ConfigError(
        "this machine's clock says {} and the store's says {}. Recovery by a wrong clock cannot be "
        "undone; mend it, or add --force if this one is right",
        format_time(now), format_time(*theirs));
  }
}

// A mistaken recovery would give a second store the cluster's id, and no client could tell them
// apart.
void check_no_twin(const StoreCommand& call, const Ledger& ledger) {
  const ClusterId id = ledger.cluster().id;
  const ClusterId pinned = call.config.cluster;
  const StoreChoice store = call.config.store_choice();
  const bool has_served_it = call.host_state.store == store.name &&
                             (pinned == ClusterId::none || call.host_state.cluster == pinned);
  const bool is_absent = pinned != ClusterId::none
                             ? id == ClusterId::none
                             : is_shared(call.config.store) && !is_made(ledger, store);
  if (is_absent && !has_served_it) {
    throw ConfigError(
        "this host has never served from the store {}, so it cannot tell a wipe from a mistake in "
        "[store]. Run this on a host that has. If none is left, check [store], and add --force",
        store.describe(pinned));
  }
  const auto earlier = read_earlier_address(call.config, call.host_state);
  if (!earlier || earlier->cluster().id != call.host_state.cluster) return;
  const ClusterId successor = earlier->cluster().successor;
  if (successor != ClusterId::none && successor == (id != ClusterId::none ? id : pinned)) return;
  const StoreEditor::Keys with_counts{Ledger::prefix, Ledger::retired_prefix};
  if (id == call.host_state.cluster &&
      !lacks_commits_of(editor_for(call.store).read(with_counts), *earlier))
    return;
  throw ConfigError(
      "the store {} still has this cluster, so the one in the file has not replaced it; to move "
      "there, use `snowgun store adopt`. If no host will ever use the old one again, add --force",
      StoreChoice{call.host_state.store, call.host_state.address}.describe(
          call.host_state.cluster));
}

UnixTime named_floor(const std::string& text) {
  constexpr UnixTime earliest = std::chrono::sys_days{std::chrono::year{2000} / 1 / 1};
  const UnixTime time =
      to_unsigned(trim(text)) ? parse_unpacked_time(text) : parse_period_end(text);
  if (time < earliest) {
    throw ConfigError(
        "--to: {} would be {}, which raises nothing; write a date and time such as "
        "2025-01-01T12:00:00Z",
        quote(text), format_time(time));
  }
  return time;
}

// `usual` covers every clock that was sound. The host's own ceiling shows if its clock was not.
UnixTime floor_for(const StoreCommand& call, UnixTime usual, bool is_ours) {
  const UnixTime floor = call.has("to") ? std::max(usual, named_floor(call.at("to"))) : usual;
  const UnixTime own = is_ours ? call.host_state.ceiling : UnixTime{};
  if (own <= std::max(floor, latest_sound_ceiling())) return std::max(floor, own);
  if (call.has("force")) return floor;
  throw ConfigError(
      "this host may have issued ids dated up to {0}. Give --to {0}, which stops every Snowflake "
      "stream until then. Or take this host's workers out of `workers`, and add --force",
      format_time(own));
}

// A margin also applies to a stream that the store lacks, since the store may have lost it.
std::uint64_t next_position(const Ledger& ledger, const std::string& key,
                            const CounterRecord& counter = {}) {
  const StreamRecord* record = ledger.stream(key);
  return record != nullptr ? record->next_of(counter, ledger.meta())
                           : counter.next_in(ledger.meta());
}

// How many of a stream's counters have values left before the recovery, and none after it. The
// tenants that are yet to come count as one.
std::size_t counters_ended(const StoreEditor& unchanged, const Ledger& before, const Ledger& after,
                           const std::string& key, const CounterSpec& spec) {
  // It may have a million tenants to read, and the hosts are waiting.
  if (!spec.is_bounded() && next_position(after, key) < spec.positions()) return 0;
  std::vector<CounterRecord> counters;
  for (const auto& [name, text] : unchanged.read_all(Ledger::counters_prefix(key)))
    counters.push_back(decode_if_readable<CounterRecord>(text).value_or(CounterRecord{}));
  if (counters.size() <= spec.max_tenants) counters.emplace_back();
  return static_cast<std::size_t>(std::ranges::count_if(counters, [&](const CounterRecord& each) {
    return next_position(before, key, each) < spec.positions() &&
           next_position(after, key, each) >= spec.positions();
  }));
}

struct NamedCounter {
  std::string name;
  CounterSpec spec;
  bool is_in_file = true;
};

// By key: the file's counter streams, and the bounded ones that other hosts serve.
std::map<std::string, NamedCounter> known_counters(const Config& config, const Ledger& ledger,
                                                   const StoreEditor& store) {
  std::map<std::string, NamedCounter> counters;
  for (const StreamSpec& spec : config.streams) {
    const std::string key = bind_stream(ledger, spec.names(), spec.identity()).key;
    const StreamRecord* record = ledger.stream(key);
    if (!std::holds_alternative<SnowflakeSpec>(spec.kind) &&
        (record == nullptr || record->identity == spec.identity()))
      counters[key] = {spec.name, spec.counter()};
  }
  for (const auto& [key, record] : ledger.streams()) {
    if (!record.has_counters() || record.state != StreamState::active || counters.contains(key))
      continue;
    const auto own = store.read({Ledger::counter_key(key, 0)}).counter(key, 0);
    if (!own || own->max == 0) continue;
    CounterSpec spec = counter_of(record);
    spec.max = std::max(own->max, spec.start);
    spec.max_tenants = record.tenants;
    counters[key] = {printable(key), spec, false};
  }
  return counters;
}

// Says which counters were raised by more than the margin. A recovery cannot be undone, so it must
// not end one unasked.
std::string review_counters(const StoreCommand& call, const Ledger& before, const Ledger& after,
                            const StoreEditor& unchanged) {
  std::string text;
  for (const auto& [key, named] : known_counters(call.config, after, unchanged)) {
    const auto& [name, counter, is_in_file] = named;
    const StreamRecord* record = after.stream(key);
    const std::uint64_t next = next_position(after, key);
    const StreamRecord* earlier = before.stream(key);
    const std::size_t ended =
        call.has("force") ? 0 : counters_ended(unchanged, before, after, key, counter);
    if (ended > 0) {
      throw ConfigError(
          "stream {} ends at {}, so {} would have nothing left. {}, or add --force if you mean it. "
          "A smaller --margin may also do",
          quote(name), counter.max,
          counter.max_tenants == 0      ? "it"
          : next >= counter.positions() ? "every tenant"
                                        : fmt::format("{} of its counters", ended),
          is_in_file ? "Raise its max"
                     : "This file does not name it. Raise its max on any host that serves it, and "
                       "run this with a copy of the file that names it with that max");
    }
    if (record != nullptr && next < counter.positions() &&
        (earlier == nullptr || earlier->advances != record->advances)) {
      text += fmt::format(
          "The store had lost values that this host reserved, so stream {} goes on from {}{}.\n",
          name, counter.value_at(next),
          counter.max_tenants > 0 ? " or higher, for every tenant" : "");
    }
  }
  return text;
}

}  // namespace

std::string init_cluster(const StoreCommand& call) {
  StoreEditor store = call.editor();
  const Ledger before = store.read();
  if (before.cluster().id == ClusterId::none && call.config.cluster != ClusterId::none) {
    throw ConfigError(
        "store.cluster is set, but the store {} has no cluster id. If it is new, remove that line "
        "until this has printed its id. If it has been wiped, run `snowgun store recover`",
        call.config.store_choice().describe({}));
  }
  // A store that hosts are moving to gets their streams from the old one.
  if (!is_made(before, call.config.store_choice()) && !call.host_state.has_served()) {
    for (const StreamSpec& spec : call.config.streams) check_servable(before, spec);
  }
  Random random(random_seed());
  const Cluster cluster = init_store(store, call.vantage(), random_cluster_id(random));
  if (cluster.arriving == Cluster::awaited) {
    call.warn(
        "this host has served from another store, so the new one waits for a move. It serves "
        "nothing until `snowgun store adopt` has been run");
  }
  if (call.command.dry_run && before.cluster().id == ClusterId::none)
    return "A store is made, with a new cluster id.\n";
  return format_cluster_id(cluster.id) + '\n';
}

std::string recover_cluster(const StoreCommand& call) {
  StoreEditor store = call.editor();
  const Ledger ledger = store.read();
  const CommandContext vantage = call.vantage();
  const bool is_ours = call.host_state.store == vantage.store.name;
  if (!is_ours) call.check_not_stranger(ledger);
  const auto store_clock = insist(call.store, {.reads = {Ledger::meta_key}}).clock;
  if (!call.has("force")) {
    check_clocks(call, vantage.now, store_clock);
    check_no_twin(call, ledger);
  }
  const Nanos lease =
      std::max<Nanos>(call.config.lease, is_ours ? call.host_state.lease_ms * 1ms : 0ms);
  const Nanos clearance =
      recovery_clearance(longest_lease_in(ledger, lease), call.config.clock.max_offset);
  const UnixTime floor = floor_for(call, vantage.now + clearance, is_ours);
  const std::uint64_t margin = margin_for(call, ledger);
  const Recovery recovery{floor, margin, store_clock ? *store_clock + clearance : UnixTime{}};
  StoreEditor trial = store.rehearsal();
  recover_store(trial, vantage, recovery);
  const std::string raised = review_counters(call, ledger, trial.read(), store);
  const Cluster cluster = recover_store(store, vantage, recovery);
  return fmt::format(
      "A new generation starts, with every ceiling raised to {}.\n{}{}{}", format_time(floor),
      raised, margin > 0 ? fmt::format("Every counter skips {} values.\n", margin) : "",
      cluster.sealed ? fmt::format("The store was handing over to cluster {}, and is now sealed. "
                                   "Move its hosts with `snowgun store adopt`.\n",
                                   format_cluster_id(cluster.successor))
      : cluster.is_moving()
          ? "A move into this store is not finished. Go on with `snowgun store adopt`.\n"
          : fmt::format("Hosts serve again by themselves in {}.\n",
                        describe_duration(floor - vantage.now)));
}

}  // namespace snowgun
