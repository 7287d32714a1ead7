#include "tools/cli/status/host_view.h"

#include "core/base/text.h"
#include "tools/cli/status/cover.h"
#include "tools/cli/status/tables.h"

namespace snowgun {
namespace {

std::string describe_link(const Json& link) {
  const Json& speed = link.at("speed_mbps");
  const std::string driver = field(link, "driver");
  return fmt::format("{}{}, link {}{}", field(link, "name"), driver.empty() ? "" : ", " + driver,
                     field(link, "link"),
                     speed.is_null() ? "" : fmt::format(" at {} Mb/s", speed.get<unsigned>()));
}

void add_port_rows(const Json& port, std::vector<Row>& rows) {
  rows.push_back({"port", describe_link(port) + ", MAC " + field(port, "mac")});
  const std::string offloads = printable(join(port.at("offloads")));
  rows.push_back(
      {"queues", field(port, "queues") +
                     (port.at("queues") == 1 ? "" : ", spread: " + field(port, "spread"))});
  rows.push_back({"offloads", offloads.empty() ? "none" : offloads});
  if (port.contains("bond_mode")) rows.push_back({"bond", field(port, "bond_mode")});
  for (const Json& member : port.value("members", Json::array()))
    rows.push_back({"member", describe_link(member)});
  for (const Json& warning : port.at("warnings"))
    rows.push_back({"warning", printable(warning.get<std::string>())});
}

void add_xdp_rows(const Json& xdp, std::vector<Row>& rows) {
  for (const Json& nic : xdp.at("nics")) {
    rows.push_back(
        {"xdp", fmt::format("{}, mode {}, link {}, queues: {}", field(nic, "name"),
                            field(nic, "mode"), field(nic, "link"), field(nic, "queues"))});
  }
  rows.push_back(
      {"fallback", fmt::format("{} of {} datagrams came by the ordinary socket",
                               field(xdp, "fallback_datagrams"), field(xdp, "datagrams"))});
  if (xdp.at("missed") != 0)
    rows.push_back({"missed", field(xdp, "missed") + " requests, while a core was behind"});
  for (const Json& warning : xdp.at("warnings"))
    rows.push_back({"warning", printable(warning.get<std::string>())});
}

void add_cover_rows(const Json& status, std::vector<Row>& rows) {
  const Json& store = status.at("store");
  if (const std::string trouble = store.value("resume_trouble", ""); !trouble.empty())
    rows.push_back({"restart", "will need the store after a crash: " + printable(trouble)});
  if (!asks_for_cover(status)) return;
  const std::optional<std::string> least = least_cover(status);
  rows.push_back(
      {"cover", fmt::format("{}; max_outage is {}",
                            least ? *least + " without the store" : "no stream is in use",
                            seconds_in_words(store.at("max_outage_s")))});
  for (const auto& [why, streams] : short_of_cover(status)) {
    std::vector<std::string> names;
    for (const Json* stream : streams) {
      const Json& cover = stream->at("cover_s");
      names.push_back(field(*stream, "name") +
                      (cover.is_null() ? "" : " (" + seconds_in_words(cover) + ")"));
    }
    rows.push_back({"", fmt::format("less for {}: {}", first_few(names), why)});
  }
}

void add_access_rows(const Json& status, std::vector<Row>& rows) {
  std::map<Json, std::string> owners;
  for (const Json& client : status.at("clients")) {
    const Json& streams = client.at("may_use");
    rows.push_back(
        {"client", fmt::format("{} may use {}, {}", field(client, "name"),
                               streams.is_null() ? "every stream" : printable(join(streams)),
                               client.at("max_ids_per_s").is_null()
                                   ? "without limit"
                                   : "at " + field(client, "max_ids_per_s") + " ids/s")});
    for (const Json& number : client.at("keys")) owners[number] = ", of " + field(client, "name");
  }
  for (const Json& key : status.value("keys", Json::array())) {
    rows.push_back({"key " + field(key, "number"),
                    field(key, "requests") + " signed messages" + owners[key.at("number")]});
  }
  if (status.at("allow_unsigned") == true)
    rows.push_back({"no key", field(status, "unsigned_requests") + " unsigned messages, allowed"});
}

}  // namespace

std::string host_view(const Json& status) {
  const Json& clock = status.at("clock");
  const Json& store = status.at("store");
  const Json& renewed = store.at("renewed_s_ago");
  std::vector<Row> rows{
      {"host", fmt::format("{}, version {}", field(status, "name"), field(status, "version"))},
      {"state", status.at("ready") == true ? "ready" : "not ready: " + field(status, "reason")},
      {"serving",
       fmt::format("{} with {}", printable(join(status.at("listen"))), field(status, "driver"))},
      {"clock", fmt::format("{}, {}, offset {:+.3f} ms", field(clock, "counter"),
                            field(clock, "state"), clock.value("offset_s", 0.0) * 1e3)},
      {"store",
       fmt::format("{}, lease {} s, {}", field(store, "kind"), store.value("lease_s", 0.0),
                   renewed.is_null() ? "never renewed"
                                     : fmt::format("renewed {:.1f} s ago", renewed.get<double>()))},
      {"cluster", field(store, "cluster") + (store.at("moving") == true ? ", in a move" : "")}};
  add_cover_rows(status, rows);
  if (status.contains("port")) add_port_rows(status.at("port"), rows);
  if (status.contains("xdp")) add_xdp_rows(status.at("xdp"), rows);
  add_access_rows(status, rows);
  for (const Json& alert : status.at("alerts")) {
    rows.push_back({"alert", fmt::format("{} ({}): {}", field(alert, "name"),
                                         field(alert, "severity"), field(alert, "summary"))});
    rows.push_back({"", field(alert, "runbook_url")});
  }
  return join_sections({format_table(rows), lanes_table(status), clients_table({&status}),
                        cores_table(status), sources_table({&status})});
}

}  // namespace snowgun
