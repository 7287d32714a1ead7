// `snowgun advance`: raises a stream's ceilings, or its counters, and waits until that holds. It
// fails, after making the change, if some host may not have followed.
#include <snowgun/id.h>

#include <utility>

#include "control/commands/command.h"
#include "control/commands/store/advance_target.h"
#include "control/store/file_store.h"
#include "core/admin/advance.h"
#include "core/admin/followers.h"
#include "core/base/text.h"
#include "core/store/claims.h"
#include "core/store/recovery.h"
#include "core/store/stream_names.h"
#include "core/store/tenures.h"

namespace snowgun {

struct AdvanceCommand {
  std::string stream;
  std::optional<std::string> to;
  bool as_id = false;
  std::optional<std::string> tenant;
  std::optional<Path> from;
  std::vector<std::string> forgotten;
  bool force = false;

  static CommandInfo info() {
    return {.words = "advance",
            .summary = "Make a stream continue above an id; it never lowers anything",
            .examples = {"snowgun advance --config snowgun.toml --stream tweets --to "
                         "1050118621198921728 --dry-run"},
            .effect = Effect::changes};
  }

  Arguments arguments() {
    return {
        {"--stream NAME", &stream, "The stream"},
        {"--to VALUE", &to, "The last id or value in use elsewhere; or for ids, a date and time"},
        {"--as-id", &as_id, "--to is an id, though it looks like a time"},
        {"--tenant N", &tenant, "The number or name of the tenant whose counter it is"},
        {"--from-state-dir DIR", &from,
         "Instead of --to: pass every counter of this stopped file store", "from"},
        {"--forget NAME", &forgotten,
         "As `snowgun forget`, for a host that is dead; may be repeated"},
        {"--force", &force,
         "Allow a time over an hour ahead, or a counter's end; or say that every tenant has been "
         "moved"}};
  }

  [[nodiscard]] std::string run(const StoreContext& context) const;
};
template AdminCommand make_command<AdvanceCommand>();

namespace {

constexpr Nanos furthest_advance = 1h;

struct Advanced {
  std::string key;
  std::string text;
};

Advanced advance_ids(const AdvanceCommand& command, StoreEditor& store, const StreamSpec& spec) {
  if (command.tenant || command.from)
    throw ConfigError(
        "--tenant and --from-state-dir are for counters; give a Snowflake stream --to");
  const UnixTime time =
      advance_target(command.to.value_or(""), spec.snowflake().layout, command.as_id, wall_now());
  const Nanos wait = time - wall_now();
  if (wait > furthest_advance && !command.force) {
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

CounterLevels level_after(const AdvanceCommand& command, const CounterSpec& counter) {
  const auto value = to_unsigned(trim(command.to.value_or("")));
  if (!value) throw ConfigError("for a counter, --to is a whole number");
  const std::string name = command.tenant.value_or("0");
  if (trim(name).empty()) throw ConfigError("--tenant: give a number or a name");
  if (counter.position_after(*value) == counter.positions() && !command.force) {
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

Advanced import_counters(const Path& directory, const StoreContext& context, StoreEditor& store,
                         const StreamSpec& spec) {
  const CounterLevels levels = levels_in(directory, spec);
  const HostState host_state = StateDir(directory, StateDir::Unlocked{}).read_host_state();
  return {advance_counters(store, spec, {levels, earlier_source(host_state, context.config, spec)}),
          fmt::format("Stream {} goes on past all {} of that store's counters, as they are now.\n",
                      spec.name, levels.by_tenant.size())};
}

Advanced advance_counter(const AdvanceCommand& command, const StoreContext& context,
                         StoreEditor& store, const StreamSpec& spec) {
  CounterAdvance advance{level_after(command, spec.counter()),
                         earlier_source(context.host_state, context.config, spec), command.force};
  const std::uint64_t tenant = advance.levels.by_tenant.begin()->first;
  std::string text = fmt::format("Stream {} gives {}only values above {}.\n", spec.name,
                                 tenant == 0 ? "" : fmt::format("tenant {} ", tenant),
                                 trim(command.to.value_or("")));
  // One value says nothing of the other tenants.
  if (spec.counter().max_tenants > 0 && !command.force &&
      !std::exchange(advance.adopted, "").empty()) {
    text +=
        "This host comes from another store, and refuses the stream until --force says that every "
        "tenant is advanced.\n";
  }
  return {advance_counters(store, spec, advance), text};
}

// What the command can vouch for once it has waited.
std::string see_it_through(const StoreContext& context, const StoreEditor& store,
                           const std::string& key) {
  if (const auto behind = context.wait_for_hosts({key}); !behind.empty()) {
    throw Error(
        "the store is advanced, but these hosts have not followed, and may still give lower ids: "
        "{}. Let them reach the store, and run this again. {}",
        join(behind), what_is_dead);
  }
  if (is_resting(store.read({}).meta(), wall_now())) {
    throw Error(
        "the store is advanced, but since its recovery it may not know of every host, and one that "
        "is cut off may still give lower ids. When all are accounted for, run `snowgun store "
        "accounted`, and then this again");
  }
  if (const Cluster cluster = store.read({}).cluster();
      cluster.is_moving() && cluster.arriving != Cluster::awaited) {
    throw Error(
        "the store is advanced, but a move is not finished, and hosts of the other store may still "
        "give lower ids. Finish it with `snowgun store adopt`, and run this again");
  }
  if (context.dry_run) return "";
  context.pause(time_for_clients);
  const Ledger ledger = store.read();
  std::string text =
      hosts_serving(ledger, key).empty()
          ? fmt::format(
                "No host is serving it from the store {}.\n",
                context.config.store_choice().describe(ledger.cluster().id) +
                    (is_shared(context.config.store) ? ""
                                                     : " in " + context.config.state_dir.string()))
      : is_shared(context.config.store)
          ? "Every host has followed, and their clients have dropped what they held.\n"
          : "The host of this file store has followed, and its clients have dropped what they "
            "held.\n";
  text +=
      "A client that is cut off from every server keeps its ids for its max_age, if that is over a "
      "second, and one of 0.2.0 for good. Restart those.\n";
  return text;
}

}  // namespace

std::string AdvanceCommand::run(const StoreContext& context) const {
  if (to.has_value() == from.has_value())
    throw ConfigError("give one of --to and --from-state-dir");
  if (from && (tenant || as_id))
    throw ConfigError("--tenant and --as-id go with --to; --from-state-dir passes every counter");
  const StreamSpec& spec = context.config.stream(stream);
  context.read_checked(force);
  StoreEditor store = context.editor();
  // Tried first and done last, so that whichever part is refused, nothing has changed.
  StoreEditor trial = store.rehearsal();
  for (const std::string& name : forgotten) forget_host(trial, name);
  const auto [key, text] =
      spec.match_source([&](const SnowflakeSpec&) { return advance_ids(*this, store, spec); },
                        [&](const CounterSpec&) {
                          return from ? import_counters(*from, context, store, spec)
                                      : advance_counter(*this, context, store, spec);
                        });
  for (const std::string& name : forgotten) forget_host(store, name);
  return text + see_it_through(context, store, key);
}

}  // namespace snowgun
