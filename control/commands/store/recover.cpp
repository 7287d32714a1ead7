// `snowgun store recover`: makes a restored or wiped store safe to use.
#include <algorithm>

#include "control/commands/command.h"
#include "core/base/text.h"
#include "core/records/cluster_id.h"
#include "core/store/recovery.h"
#include "core/store/stream_names.h"

namespace snowgun {

struct StoreRecoverCommand {
  std::optional<std::uint64_t> margin;
  std::optional<std::string> to;
  bool force = false;

  static CommandInfo info() {
    return {.words = "store recover",
            .summary = "Make a restored or wiped store safe to use",
            .examples = {"snowgun store recover --config snowgun.toml --dry-run"},
            .effect = Effect::changes,
            .needs = Needs::stated_place,
            .changes_copies = true,
            .sent_as = "recover"};
  }

  Arguments arguments() {
    return {
        {"--margin N", &margin,
         "How many values every counter skips, beyond what this host remembers; needed if there "
         "are any"},
        {"--to TIME", &to, "Raise ceilings at least to this time, if some clock has been ahead"},
        {"--force", &force, force_help}};
  }

  [[nodiscard]] std::string run(const StoreContext& context) const;
};
template AdminCommand make_command<StoreRecoverCommand>();

namespace {

void require_no_counters(const Config& config, const Ledger& ledger) {
  const auto is_stored_counter = [](const auto& entry) { return entry.second.has_counters(); };
  const auto is_counter = [](const StreamSpec& spec) {
    return spec.match_source([](const SnowflakeSpec&) { return false; },
                             [](const CounterSpec&) { return true; });
  };
  if (std::ranges::none_of(config.streams, is_counter) &&
      std::ranges::none_of(ledger.streams(), is_stored_counter)) {
    return;
  }
  throw ConfigError(
      "there are counters, which may have gone on since the backup. They are raised past all that "
      "this host remembers. Give --margin too: more values than any one of them can have gone on "
      "beyond that, through other hosts or while this directory was not in use");
}

void check_clocks(const StoreContext& context, UnixTime now, std::optional<UnixTime> theirs) {
  if (theirs && abs(now - *theirs) > context.config.lease + context.config.clock.max_offset) {
    throw ConfigError(
        "this machine's clock says {} and the store's says {}. Recovery by a wrong clock cannot be "
        "undone; correct it, or add --force if this one is right",
        format_time(now), format_time(*theirs));
  }
}

// A mistaken recovery would give a second store the cluster's id, and no client could tell them
// apart.
void check_no_twin(const StoreContext& context, const Ledger& ledger) {
  const ClusterId id = ledger.cluster().id;
  const ClusterId pinned = context.config.cluster;
  const StoreChoice store = context.config.store_choice();
  const bool has_served_it = context.host_state.store == store.name &&
                             (pinned == ClusterId::none || context.host_state.cluster == pinned);
  const bool is_absent = pinned != ClusterId::none
                             ? id == ClusterId::none
                             : is_shared(context.config.store) && !is_made(ledger, store);
  if (is_absent && !has_served_it) {
    throw ConfigError(
        "this host has never served from the store {}, so it cannot tell a wipe from a mistake in "
        "[store]. Run this on a host that has. If none is left, check [store], and add --force",
        store.describe(pinned));
  }
  const auto earlier = read_earlier_address(context.config, context.host_state);
  if (!earlier || earlier->cluster().id != context.host_state.cluster) return;
  const ClusterId successor = earlier->cluster().successor;
  if (successor != ClusterId::none && successor == (id != ClusterId::none ? id : pinned)) return;
  const StoreEditor::Keys with_counts{Ledger::prefix, Ledger::retired_prefix};
  if (id == context.host_state.cluster &&
      !lacks_commits_of(context.editor().read(with_counts), *earlier))
    return;
  throw ConfigError(
      "the store {} still has this cluster, so the one in the file has not replaced it; to move "
      "there, use `snowgun store adopt`. If no host will ever use the old one again, add --force",
      StoreChoice{context.host_state.store, context.host_state.address}.describe(
          context.host_state.cluster));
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
UnixTime floor_for(const StoreRecoverCommand& command, const StoreContext& context, UnixTime usual,
                   bool is_ours) {
  const UnixTime floor = command.to ? std::max(usual, named_floor(*command.to)) : usual;
  const UnixTime own = is_ours ? context.host_state.ceiling : UnixTime{};
  if (own <= std::max(floor, latest_sound_ceiling())) return std::max(floor, own);
  if (command.force) return floor;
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
std::string review_counters(const Config& config, bool force, const Ledger& before,
                            const Ledger& after, const StoreEditor& unchanged,
                            const std::set<std::string>& raised) {
  std::string text;
  for (const auto& [key, named] : known_counters(config, after, unchanged)) {
    const auto& [name, counter, is_in_file] = named;
    const std::uint64_t next = next_position(after, key);
    const std::size_t ended = force ? 0 : counters_ended(unchanged, before, after, key, counter);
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
    if (next < counter.positions() && raised.contains(key)) {
      text += fmt::format(
          "The store had lost values that this host reserved, so stream {} goes on from {}{}.\n",
          name, counter.value_at(next),
          counter.max_tenants > 0 ? " or higher, for every tenant" : "");
    }
  }
  return text;
}

std::string what_comes_next(const Recovered& done, const Ledger& ledger, UnixTime now) {
  const std::string wait = describe_duration(done.meta.floor - now);
  if (done.cluster.sealed) {
    return fmt::format(
        "The store was handing over to cluster {}, and is now sealed. Move its hosts with `snowgun "
        "store adopt`.\n{}",
        format_cluster_id(done.cluster.successor),
        is_resting(done.meta, now)
            ? "Its ranges rest for " + wait +
                  ". To end that, first let every host find the seal, and run `snowgun store "
                  "accounted --force`.\n"
            : "");
  }
  std::string text =
      done.cluster.is_moving()
          ? "A move into this store is not finished. Go on with `snowgun store adopt`.\n"
          : "";
  if (!is_resting(done.meta, now))
    return text.empty() ? fmt::format("Hosts serve again by themselves in {}.\n", wait) : text;
  const std::set<std::string> known = hosts_missing(ledger);
  return text +
         fmt::format(
             "Hosts that can show what they hold go on with it. All other ranges rest for "
             "{}, since a host may be serving while it is cut off.\n{}"
             "When every host has reported in or is dead, run `snowgun store accounted` to "
             "end the rest.\n",
             wait,
             known.empty()
                 ? ""
                 : fmt::format("No counter reserves anew until these have reported in: {}.\n",
                               join(known)));
}

}  // namespace

std::string StoreRecoverCommand::run(const StoreContext& context) const {
  StoreEditor store = context.editor();
  const Ledger ledger = store.read();
  const CommandContext present = context.at_present();
  const bool is_ours = context.host_state.store == present.store.name;
  if (!is_ours) context.check_not_stranger(ledger, force);
  const auto store_clock = insist(context.store, {.reads = {Ledger::meta_key}}, context.stop).clock;
  if (!force) {
    check_clocks(context, present.now, store_clock);
    check_no_twin(context, ledger);
  }
  const Nanos lease =
      std::max<Nanos>(context.config.lease, is_ours ? context.host_state.lease_ms * 1ms : 0ms);
  const Nanos clearance = recovery_clearance(ledger, lease, context.config.clock.max_offset);
  const UnixTime floor = floor_for(*this, context, present.now + clearance, is_ours);
  if (!margin) require_no_counters(context.config, ledger);
  const Recovery recovery{floor, margin.value_or(0),
                          store_clock ? *store_clock + clearance : UnixTime{},
                          context.config.max_outage};
  StoreEditor trial = store.rehearsal();
  const std::set<std::string> lost = recover_store(trial, present, recovery).raised;
  const Ledger after = trial.read();
  const std::string raised = review_counters(context.config, force, ledger, after, store, lost);
  const Recovered done = recover_store(store, present, recovery);
  return fmt::format(
      "A new generation starts, with every ceiling raised to {}.\n{}{}{}",
      format_time(floor + done.meta.cover.ms * 1ms), raised,
      recovery.margin > 0 ? fmt::format("Every counter skips {} values.\n", recovery.margin) : "",
      what_comes_next(done, after, present.now));
}

}  // namespace snowgun
