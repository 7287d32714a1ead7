// `snowgun streams`, `streams create` and `streams retire`.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "control/commands/command.h"
#include "core/admin/advance.h"
#include "core/admin/stream_life.h"
#include "core/base/text.h"
#include "core/store/claims.h"
#include "core/store/stream_names.h"

namespace snowgun {
namespace {

struct ListedStream {
  std::string name;
  std::string kind = "-";
  std::string state = "unreadable";
  std::set<std::string> aliases;
  std::set<std::string> hosts;
  std::optional<std::string> next;     // the first value of its own counter that is not reserved
  std::optional<std::string> ceiling;  // the highest of its workers'
  std::uint64_t tenants = 0;
};

std::string value_at(const StreamRecord& record, std::uint64_t position) {
  const CounterSpec counter = counter_of(record);
  return position < counter.positions() ? std::to_string(counter.value_at(position)) : "none";
}

std::string latest_time(const Ledger& ledger, const std::string& key) {
  UnixTime latest = stream_floor(ledger, key);
  for (const Holding& each : ledger.stream(key)->holdings)
    latest = std::max(latest, ledger.ceiling_of(each));
  return format_time(std::chrono::ceil<std::chrono::milliseconds>(latest));
}

ListedStream read_stream(const StoreEditor& store, const Ledger& ledger, const std::string& key) {
  const StreamRecord& record = *ledger.stream(key);
  ListedStream listed{.name = printable(key),
                      .kind = printable(record.identity.at("kind")),
                      .state = std::string(
                          name_of(ledger.cluster().sealed ? StreamState::elsewhere : record.state)),
                      .hosts = hosts_serving(ledger, key),
                      .tenants = record.tenants};
  if (record.has_ranges()) {
    listed.ceiling = latest_time(ledger, key);
    return listed;
  }
  const std::string own = Ledger::counter_key(key, 0);
  const auto text = store.read({own}).unchanged(own).value;
  try {
    listed.next = value_at(
        record,
        record.next_of(text ? decode<CounterRecord>(*text, own) : CounterRecord{}, ledger.meta()));
  } catch (const Error&) {
    listed.state = "unreadable";
  }
  return listed;
}

std::map<std::string, ListedStream> read_streams(const StoreEditor& store, const Ledger& ledger) {
  std::map<std::string, ListedStream> streams;
  for (const auto& [key, record] : ledger.streams()) {
    if (record.state != StreamState::alias) streams[key] = read_stream(store, ledger, key);
  }
  const std::string prefix = Ledger::stream_key("");
  for (const auto& [key, why] : ledger.unreadable()) {
    if (key.starts_with(prefix))
      streams[key.substr(prefix.size())].name = printable(key.substr(prefix.size()));
  }
  for (const auto& [name, record] : ledger.streams()) {
    const auto stream = streams.find(key_of(ledger, name));
    if (stream != streams.end() && stream->first != name)
      stream->second.aliases.insert(printable(name));
  }
  return streams;
}

std::string json_line(const ListedStream& stream) {
  nlohmann::ordered_json object{{"name", stream.name},
                                {"kind", stream.kind},
                                {"state", stream.state},
                                {"aliases", stream.aliases},
                                {"hosts", stream.hosts}};
  if (stream.ceiling) object["ceiling"] = *stream.ceiling;
  if (stream.next) object.update({{"next", *stream.next}, {"tenants", stream.tenants}});
  return object.dump() + '\n';
}

std::string list_tenants(const StoreEditor& store, const Ledger& ledger, const std::string& name,
                         bool as_json) {
  const std::string key = key_of(ledger, name);
  const StreamRecord& record = stored_stream(ledger, key);
  if (!record.has_counters()) throw ConfigError("--tenants: stream {} has no counters", quote(key));
  std::vector<std::vector<std::string>> rows{{"TENANT", "NEXT"}};
  std::string lines;
  for (const auto& [tenant, next] : read_levels(store, key, record, ledger.meta()).by_tenant) {
    if (as_json) {
      lines +=
          fmt::format(R"({{"tenant":"{}","next":"{}"}})", tenant, value_at(record, next)) + '\n';
    } else {
      rows.push_back({std::to_string(tenant), value_at(record, next)});
    }
  }
  return as_json ? lines : format_table(rows);
}

}  // namespace

struct StreamsCommand {
  bool as_json = false;
  std::optional<std::string> tenants_of;

  static CommandInfo info() {
    return {.words = "streams",
            .summary = "List the store's streams, or create or retire one",
            .examples = {"snowgun streams --config /etc/snowgun/snowgun.toml",
                         "snowgun streams retire tickets --config snowgun.toml --dry-run"}};
  }

  Arguments arguments() {
    return {{"--json", &as_json, "Print an object a line"},
            {"--tenants NAME", &tenants_of, "List this stream's counters, by tenant"}};
  }

  [[nodiscard]] std::string run(const StoreContext& context) const;
};
template AdminCommand make_command<StreamsCommand>();

std::string StreamsCommand::run(const StoreContext& context) const {
  const StoreEditor store = context.editor();
  const Ledger ledger = context.read_checked();
  if (tenants_of) return list_tenants(store, ledger, *tenants_of, as_json);
  for (const auto& [key, why] : ledger.unreadable()) context.warn(why);
  const auto listed = [](const std::set<std::string>& names) {
    return names.empty() ? "-" : join(names, ",");
  };
  std::vector<std::vector<std::string>> rows{
      {"STREAM", "ALIASES", "KIND", "STATE", "POSITION", "TENANTS", "HOSTS"}};
  std::string lines;
  for (const auto& [key, stream] : read_streams(store, ledger)) {
    lines += json_line(stream);
    rows.push_back({stream.name, listed(stream.aliases), stream.kind, stream.state,
                    stream.next.value_or(stream.ceiling.value_or("-")),
                    stream.next ? std::to_string(stream.tenants) : "-", listed(stream.hosts)});
  }
  return as_json ? lines : format_table(rows);
}

struct StreamsCreateCommand {
  std::string name;
  bool force = false;

  static CommandInfo info() {
    return {.words = "streams create",
            .summary = "Say that a stream in the file is new, and is no other stream renamed",
            .examples = {"snowgun streams create jobs --config snowgun.toml"},
            .effect = Effect::changes,
            .sent_as = "create"};
  }

  Arguments arguments() {
    return {{"NAME", &name, "The stream", "stream"}, {"--force", &force, force_help}};
  }

  [[nodiscard]] std::string run(const StoreContext& context) const {
    const StreamSpec& spec = context.config.stream(name);
    StoreEditor store = context.editor();
    const Ledger before = context.read_checked(force);
    const std::string stored = key_of(before, spec.name);
    if (before.stream(stored) != nullptr && !hosts_serving(before, stored).empty()) {
      check_identity(before, spec);
      return fmt::format("Stream {} is being served already.\n", spec.name);
    }
    const std::string key = create_stream(store, spec);
    return fmt::format("Stream {} {}. Its ids may equal those of any other stream.\n", spec.name,
                       before.stream(key) == nullptr ? "is created" : "goes on from where it was");
  }
};
template AdminCommand make_command<StreamsCreateCommand>();

struct StreamsRetireCommand {
  std::string name;
  bool force = false;

  static CommandInfo info() {
    return {.words = "streams retire",
            .summary = "Free a stream's records, and keep its highest point",
            .examples = {"snowgun streams retire tickets --config snowgun.toml --dry-run"},
            .effect = Effect::changes,
            .sent_as = "retire"};
  }

  Arguments arguments() {
    return {{"NAME", &name, "The stream", "stream"},
            {"--force", &force, "Allow a ceiling far ahead"}};
  }

  [[nodiscard]] std::string run(const StoreContext& context) const {
    StoreEditor store = context.editor();
    const Nanos cover = context.read_checked(force).meta().cover.ms * 1ms;
    const std::string key =
        retire_stream(store, name, {wall_now(), latest_sound_ceiling() + cover}, force);
    const Ledger ledger = store.read();
    const ListedStream stream = read_stream(store, ledger, key);
    return fmt::format(
        "Stream {} is retired. If a host's file names it again, it goes on {}.\n", stream.name,
        stream.next ? "from " + *stream.next : "after " + stream.ceiling.value_or("-"));
  }
};
template AdminCommand make_command<StreamsRetireCommand>();

}  // namespace snowgun
