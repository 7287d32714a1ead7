#include "control/commands/advance.h"

#include "control/commands/changes.h"
#include "control/store/file_store.h"
#include "core/base/text.h"
#include "core/keeper/lease.h"
#include "core/ledger/claims.h"
#include "core/ledger/operations.h"

namespace snowgun {
namespace {

constexpr Nanos furthest_advance = 1h;

using Positions = std::map<std::uint64_t, std::uint64_t>;  // by tenant

std::string when_hosts_follow(const Config& config) {
  return fmt::format("Running hosts follow at their next renewal, within {}.\n",
                     describe_duration(config.lease / renewals_per_lease));
}

// An id of the stream's layout, or a date and time.
UnixTime target_time(const std::string& text, const Layout& layout) {
  const auto id = to_unsigned(trim(text));
  if (!id) return parse_time(text);
  if (!layout.holds(*id)) throw ConfigError("{} is not an id of this stream's layout", *id);
  return layout.start_of(layout.decompose(*id).tick);
}

std::string advance_ceilings(const AdminCommand& command, const Config& config,
                             const StreamSpec& spec, Store& store) {
  if (command.arguments.contains("tenant") || command.arguments.contains("from")) {
    throw ConfigError(
        "--tenant and --from-state-dir are for counters; give a Snowflake stream --to");
  }
  const UnixTime time = target_time(command.arguments.at("to"), spec.snowflake().layout);
  const Nanos wait = time - wall_now();
  if (wait > furthest_advance && !command.arguments.contains("force")) {
    throw ConfigError(
        "that is {}: the stream would issue nothing for {}, and that cannot be undone; "
        "add --force if you mean it",
        format_time(time), describe_duration(wait));
  }
  return make_change(store, command.dry_run, [&](const Ledger& ledger) -> Change {
    check_identity(ledger, spec);
    if (const UnixTime floor = stream_floor(ledger, spec.name); floor >= time) {
      return {{}, fmt::format("Stream {} is already past {}.\n", spec.name, format_time(floor))};
    }
    return {
        plan_advance(ledger, spec, time),
        fmt::format("Stream {} issues only ids stamped after {}{}.\n{}", spec.name,
                    format_time(time), wait > 0ns ? ", which is in " + describe_duration(wait) : "",
                    when_hosts_follow(config))};
  });
}

Positions position_after(const AdminCommand& command, const StreamSpec& spec) {
  const auto value = to_unsigned(trim(command.arguments.at("to")));
  const auto tenant =
      command.arguments.contains("tenant") ? to_unsigned(trim(command.arguments.at("tenant"))) : 0;
  if (!value || !tenant) throw ConfigError("for a counter, --to and --tenant are whole numbers");
  const CounterSpec& counter = spec.counter();
  const std::uint64_t position =
      *value < counter.start ? 0
                             : (std::min(*value, counter.max) - counter.start) / counter.step + 1;
  if (position == counter.positions() && !command.arguments.contains("force")) {
    throw ConfigError(
        "the counter ends at {}, so it would have nothing left; add --force if you mean it",
        counter.max);
  }
  return {{*tenant, position}};
}

Positions positions_in(const Path& state_dir, const StreamSpec& spec) {
  if (!exists(state_dir / "state")) throw ConfigError("{} holds no file store", state_dir.string());
  const StateDir directory(state_dir);
  FileStore source(directory);
  const Ledger ledger = read_ledger(source);
  check_identity(ledger, spec);
  Positions positions;
  const std::string prefix = Ledger::counters_prefix(spec.name);
  for (const auto& [key, text] : read_records(source, {prefix})) {
    positions[to_unsigned(key.substr(prefix.size())).value_or(0)] =
        decode<CounterRecord>(text, key).next_in(ledger.meta());
  }
  if (positions.empty())
    throw ConfigError("{} has no counter {}", state_dir.string(), quote(spec.name));
  return positions;
}

// What the daemon of this state directory last served the stream from, if that was another store.
std::string earlier_source(const Path& state_dir, const Config& config, const StreamSpec& spec) {
  if (access((state_dir / "host").c_str(), R_OK) != 0) return "";
  const std::string source =
      StateDir(state_dir, StateDir::Unlocked{}).read_memory().counters[spec.name];
  return source.starts_with(name_of(config.store) + ' ') ? "" : source;
}

std::string advance_counters(const AdminCommand& command, const Config& config,
                             const StreamSpec& spec, Store& store) {
  const bool copying = command.arguments.contains("from");
  Positions left =
      copying ? positions_in(command.arguments.at("from"), spec) : position_after(command, spec);
  std::string source =
      earlier_source(copying ? Path(command.arguments.at("from")) : config.state_dir, config, spec);
  // One value says nothing of the other tenants.
  const bool leaves_tenants =
      !copying && spec.counter().max_tenants > 0 && !command.arguments.contains("force");
  std::string outcome =
      copying ? fmt::format("Stream {} goes on past all {} of that store's counters.\n", spec.name,
                            left.size())
              : fmt::format("Stream {} gives {}only values above {}.\n", spec.name,
                            left.contains(0) ? "" : fmt::format("tenant {} ", left.begin()->first),
                            trim(command.arguments.at("to")));
  if (leaves_tenants && !std::exchange(source, "").empty()) {
    outcome +=
        "This host comes from another store, and refuses the stream until --force says that every "
        "tenant is advanced.\n";
  }
  std::string text;
  while (!left.empty()) {
    Positions part;
    std::vector<std::string> keys;
    while (!left.empty() && part.size() < most_advanced_at_once) {
      keys.push_back(
          Ledger::counter_key(spec.name, part.insert(left.extract(left.begin())).position->first));
    }
    text = make_change(store, command.dry_run, [&](const Ledger& ledger) -> Change {
      check_identity(ledger, spec);
      return {plan_counter_advance(ledger, spec, read_records(store, keys), part,
                                   left.empty() ? source : ""),
              outcome + when_hosts_follow(config)};
    });
  }
  return text;
}

}  // namespace

std::string advance_stream(const AdminCommand& command, const Config& config, Store& store) {
  if (command.arguments.contains("to") == command.arguments.contains("from")) {
    throw ConfigError("give one of --to and --from-state-dir");
  }
  const StreamSpec& spec = config.stream(command.arguments.at("stream"));
  return spec.match_source(
      [&](const SnowflakeSpec&) { return advance_ceilings(command, config, spec, store); },
      [&](const CounterSpec&) { return advance_counters(command, config, spec, store); });
}

}  // namespace snowgun
