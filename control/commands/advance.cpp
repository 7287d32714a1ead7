#include "control/commands/advance.h"

#include <snowgun/id.h>

#include <utility>

#include "control/commands/advance_target.h"
#include "control/store/file_store.h"
#include "core/admin/advance.h"
#include "core/admin/followers.h"
#include "core/base/text.h"
#include "core/store/claims.h"
#include "core/store/stream_names.h"

namespace snowgun {
namespace {

constexpr Nanos furthest_advance = 1h;

struct Advanced {
  std::string key;
  std::string text;
};

Advanced advance_ids(const StoreCommand& call, StoreEditor& store, const StreamSpec& spec) {
  if (call.has("tenant") || call.has("from"))
    throw ConfigError(
        "--tenant and --from-state-dir are for counters; give a Snowflake stream --to");
  const UnixTime time =
      advance_target(call.at("to"), spec.snowflake().layout, call.has("as_id"), wall_now());
  const Nanos wait = time - wall_now();
  if (wait > furthest_advance && !call.has("force")) {
    throw ConfigError(
        "that is {}: the stream would issue nothing for {}, and that cannot be undone; "
        "add --force if you mean it",
        format_time(time), describe_duration(wait));
  }
  const Ledger before = store.read();
  const std::string key = advance_ceilings(store, spec, time);
  if (const UnixTime floor = stream_floor(before, key); floor >= time)
    return {key, fmt::format("Stream {} is already past {}.\n", spec.name, format_time(floor))};
  return {key, fmt::format("Stream {} issues only ids stamped after {}{}.\n", spec.name,
                           format_time(time),
                           wait > 0ns ? ", which is in " + describe_duration(wait) : "")};
}

CounterLevels level_after(const StoreCommand& call, const CounterSpec& counter) {
  const auto value = to_unsigned(trim(call.at("to")));
  if (!value) throw ConfigError("for a counter, --to is a whole number");
  const std::string name = call.has("tenant") ? std::string(call.at("tenant")) : "0";
  if (trim(name).empty()) throw ConfigError("--tenant: give a number or a name");
  if (counter.position_after(*value) == counter.positions() && !call.has("force")) {
    throw ConfigError(
        "the counter ends at {}, so it would have nothing left; add --force if you mean it",
        counter.max);
  }
  return {{{tenant_number(name), counter.endless().position_after(*value)}}};
}

CounterLevels levels_in(const Path& state_dir, const StreamSpec& spec) {
  if (!has_file_store(state_dir)) throw ConfigError("{} holds no file store", state_dir.string());
  const StateDir directory(state_dir);
  FileStore files(directory, Copies::accepted);
  const StoreEditor source = editor_for(files);
  const Ledger ledger = source.read();
  check_identity(ledger, spec);
  const std::set<std::string> keys = keys_of(ledger, spec.names());
  if (keys.size() != 1)
    throw ConfigError("{} has no one counter {}", state_dir.string(), quote(spec.name));
  return read_levels(source, *keys.begin(), stored_stream(ledger, *keys.begin()), ledger.meta());
}

// A host's state may list a counter under another store, and the host then refuses that counter
// until it is advanced.
// An import counts only for such a host: one that still has its old store may go on with that.
std::string earlier_source(const HostState& host_state, const Config& config,
                           const StreamSpec& spec) {
  const auto source = host_state.counters.find(spec.name);
  const bool has_switched = host_state.store == name_of(config.store) &&
                            source != host_state.counters.end() &&
                            !source->second.starts_with(host_state.store + ' ');
  return has_switched ? source->second : "";
}

Advanced import_counters(const StoreCommand& call, StoreEditor& store, const StreamSpec& spec) {
  const Path directory = call.at("from");
  const CounterLevels levels = levels_in(directory, spec);
  const HostState host_state = StateDir(directory, StateDir::Unlocked{}).read_host_state();
  return {advance_counters(store, spec, {levels, earlier_source(host_state, call.config, spec)}),
          fmt::format("Stream {} goes on past all {} of that store's counters, as they are now.\n",
                      spec.name, levels.by_tenant.size())};
}

Advanced advance_counter(const StoreCommand& call, StoreEditor& store, const StreamSpec& spec) {
  CounterAdvance advance{level_after(call, spec.counter()),
                         earlier_source(call.host_state, call.config, spec), call.has("force")};
  const std::uint64_t tenant = advance.levels.by_tenant.begin()->first;
  std::string text =
      fmt::format("Stream {} gives {}only values above {}.\n", spec.name,
                  tenant == 0 ? "" : fmt::format("tenant {} ", tenant), trim(call.at("to")));
  // One value says nothing of the other tenants.
  if (spec.counter().max_tenants > 0 && !call.has("force") &&
      !std::exchange(advance.adopted, "").empty()) {
    text +=
        "This host comes from another store, and refuses the stream until --force says that every "
        "tenant is advanced.\n";
  }
  return {advance_counters(store, spec, advance), text};
}

// What the command can vouch for once it has waited.
std::string see_it_through(const StoreCommand& call, const StoreEditor& store,
                           const std::string& key) {
  if (const auto behind = call.wait_for_hosts(key); !behind.empty()) {
    throw Error(
        "the store is advanced, but these hosts have not followed, and may still give lower ids: "
        "{}. Mend their way to the store or stop them, and run this again. For one that has gone "
        "for good, add --forget NAME",
        join(behind));
  }
  if (const Cluster cluster = store.read({}).cluster();
      cluster.is_moving() && cluster.arriving != Cluster::awaited) {
    throw Error(
        "the store is advanced, but a move is not finished, and hosts of the other store may still "
        "give lower ids. Finish it with `snowgun store adopt`, and run this again");
  }
  if (call.command.dry_run) return "";
  sleep_for(time_for_clients);
  const Ledger ledger = store.read();
  std::string text =
      hosts_serving(ledger, key).empty()
          ? fmt::format(
                "No host is serving it from the store {}.\n",
                call.config.store_choice().describe(ledger.cluster().id) +
                    (is_shared(call.config.store) ? "" : " in " + call.config.state_dir.string()))
      : is_shared(call.config.store)
          ? "Every host has followed, and their clients have dropped what they held.\n"
          : "The host of this file store has followed, and its clients have dropped what they "
            "held.\n";
  text +=
      "A client that is cut off from every server keeps its ids for its max_age, if that is over a "
      "second, and one of 0.2.0 for good. Restart those.\n";
  return text;
}

}  // namespace

std::string advance_stream(const StoreCommand& call) {
  if (call.has("to") == call.has("from"))
    throw ConfigError("give one of --to and --from-state-dir");
  const StreamSpec& spec = call.config.stream(call.at("stream"));
  StoreEditor store = call.editor();
  call.check_store(store.read(StoreEditor::everything(call.host_state.host)));
  if (call.has("forget")) {
    for (const std::string_view name : split(call.at("forget"), "\n"))
      forget_host(store, std::string(name));
  }
  const auto [key, text] =
      spec.match_source([&](const SnowflakeSpec&) { return advance_ids(call, store, spec); },
                        [&](const CounterSpec&) {
                          return call.has("from") ? import_counters(call, store, spec)
                                                  : advance_counter(call, store, spec);
                        });
  return text + see_it_through(call, store, key);
}

}  // namespace snowgun
