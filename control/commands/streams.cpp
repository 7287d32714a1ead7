#include "control/commands/streams.h"

#include <algorithm>
#include <nlohmann/json.hpp>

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

ListedStream look_at(const StoreEditor& store, const Ledger& ledger, const std::string& key) {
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

std::map<std::string, ListedStream> look_at_all(const StoreEditor& store, const Ledger& ledger) {
  std::map<std::string, ListedStream> streams;
  for (const auto& [key, record] : ledger.streams()) {
    if (record.state != StreamState::alias) streams[key] = look_at(store, ledger, key);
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

std::string list_tenants(const StoreCommand& call, const StoreEditor& store, const Ledger& ledger) {
  const std::string key = key_of(ledger, call.at("tenants"));
  const StreamRecord& record = stored_stream(ledger, key);
  if (!record.has_counters()) throw ConfigError("--tenants: stream {} has no counters", quote(key));
  std::vector<std::vector<std::string>> rows{{"TENANT", "NEXT"}};
  std::string lines;
  for (const auto& [tenant, next] : read_levels(store, key, record, ledger.meta()).by_tenant) {
    if (call.has("json")) {
      lines +=
          fmt::format(R"({{"tenant":"{}","next":"{}"}})", tenant, value_at(record, next)) + '\n';
    } else {
      rows.push_back({std::to_string(tenant), value_at(record, next)});
    }
  }
  return call.has("json") ? lines : format_table(rows);
}

}  // namespace

std::string list_streams(const StoreCommand& call) {
  const StoreEditor store = call.editor();
  const Ledger ledger = store.read(StoreEditor::everything(call.host_state.host));
  call.check_store(ledger);
  if (call.has("tenants")) return list_tenants(call, store, ledger);
  for (const auto& [key, why] : ledger.unreadable()) call.warn(why);
  const auto listed = [](const std::set<std::string>& names) {
    return names.empty() ? "-" : join(names, ",");
  };
  std::vector<std::vector<std::string>> rows{
      {"STREAM", "ALIASES", "KIND", "STATE", "POSITION", "TENANTS", "HOSTS"}};
  std::string lines;
  for (const auto& [key, stream] : look_at_all(store, ledger)) {
    lines += json_line(stream);
    rows.push_back({stream.name, listed(stream.aliases), stream.kind, stream.state,
                    stream.next.value_or(stream.ceiling.value_or("-")),
                    stream.next ? std::to_string(stream.tenants) : "-", listed(stream.hosts)});
  }
  return call.has("json") ? lines : format_table(rows);
}

std::string create(const StoreCommand& call) {
  const StreamSpec& spec = call.config.stream(call.at("stream"));
  StoreEditor store = call.editor();
  const Ledger before = store.read(StoreEditor::everything(call.host_state.host));
  call.check_store(before);
  const std::string stored = key_of(before, spec.name);
  if (before.stream(stored) != nullptr && !hosts_serving(before, stored).empty()) {
    check_identity(before, spec);
    return fmt::format("Stream {} is being served already.\n", spec.name);
  }
  const std::string key = create_stream(store, spec);
  return fmt::format("Stream {} {}. Its ids may equal those of any other stream.\n", spec.name,
                     before.stream(key) == nullptr ? "is created" : "goes on from where it was");
}

std::string retire(const StoreCommand& call) {
  StoreEditor store = call.editor();
  call.check_store(store.read(StoreEditor::everything(call.host_state.host)));
  const std::string key =
      retire_stream(store, call.at("stream"), latest_sound_ceiling(), call.has("force"));
  const Ledger ledger = store.read();
  const ListedStream stream = look_at(store, ledger, key);
  return fmt::format(
      "Stream {} is retired. If a host's file names it again, it goes on {}.\n", stream.name,
      stream.next ? "from " + *stream.next : "after " + stream.ceiling.value_or("-"));
}

}  // namespace snowgun
