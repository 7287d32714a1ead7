// `snowgun status`
#include <unistd.h>

#include <nlohmann/json.hpp>
#include <thread>

#include "control/config/config.h"
#include "control/os/http_client.h"
#include "core/base/text.h"
#include "tools/cli/admin/commands.h"
#include "tools/common/output.h"

namespace snowgun {
namespace {

using Json = nlohmann::json;

struct StatusOptions {
  std::string admin = "127.0.0.1:7461";
  bool watch = false;
  bool json = false;
};

// The server's words are data: they may not steer the terminal.
std::string field(const Json& object, const char* name) {
  const Json value = object.value(name, Json());
  return value.is_null() ? "-"
                         : printable(value.is_string() ? value.get<std::string>() : value.dump());
}

std::string nonzero_counts(const Json& counts, std::string_view except = "") {
  std::vector<std::string> parts;
  for (const auto& [name, count] : counts.items()) {
    if (count != 0 && name != except) parts.push_back(printable(name) + ' ' + count.dump());
  }
  return parts.empty() ? "-" : join(parts);
}

std::string render_tables(const Json& status) {
  std::vector<std::vector<std::string>> lanes{
      {"STREAM", "CORE", "WORKERS", "REQUESTS", "IDS", "USED", "REFUSED"}};
  for (const Json& stream : status.at("streams")) {
    for (const Json& lane : stream.at("cores")) {
      lanes.push_back(
          {field(stream, "name"), field(lane, "core"), field(lane, "workers"),
           field(lane.at("replies"), "ok"), field(lane, "ids"),
           fmt::format("{:.1f}%",
                       stream.value("counter_used", lane.value("capacity_used", 0.0)) * 100),
           nonzero_counts(lane.at("replies"), "ok")});
    }
  }
  std::vector<std::vector<std::string>> cores{{"CORE", "CPU", "DATAGRAMS", "DROPPED"}};
  for (const Json& core : status.at("cores")) {
    cores.push_back({field(core, "core"), field(core, "cpu"), field(core, "datagrams"),
                     nonzero_counts(core.at("drops"))});
  }
  return format_table(lanes) + '\n' + format_table(cores);
}

std::string describe_link(const Json& link) {
  const Json speed = link.value("speed_mbps", Json());
  const std::string driver = field(link, "driver");
  // A daemon of the first release says only whether it is up.
  const std::string state = link.value("link", link.at("link_up") == true ? "up" : "down");
  return fmt::format("{}{}, link {}{}", field(link, "name"), driver.empty() ? "" : ", " + driver,
                     printable(state),
                     speed.is_null() ? "" : fmt::format(" at {} Mb/s", speed.get<unsigned>()));
}

void add_port_rows(const Json& port, std::vector<std::vector<std::string>>& rows) {
  rows.push_back({"port", describe_link(port) + ", MAC " + field(port, "mac")});
  if (!port.contains("queues")) return;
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

std::string render(const Json& status) {
  const Json& clock = status.at("clock");
  const Json& store = status.at("store");
  const Json& renewed = store.at("renewed_s_ago");
  std::vector<std::vector<std::string>> rows{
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
      {"cluster", field(store, "cluster") + (store.value("moving", false) ? ", in a move" : "")}};
  if (status.contains("port")) add_port_rows(status.at("port"), rows);
  for (const Json& key : status.value("keys", Json::array())) {
    rows.push_back({"key " + field(key, "number"), field(key, "requests") + " requests"});
  }
  for (const Json& alert : status.at("alerts")) {
    rows.push_back({"alert", fmt::format("{} ({}): {}", field(alert, "name"),
                                         field(alert, "severity"), field(alert, "summary"))});
    rows.push_back({"", field(alert, "runbook_url")});
  }
  return format_table(rows) + '\n' + render_tables(status);
}

void show(HttpClient& http, const std::string& admin, bool as_json) {
  const HttpResponse response = http.fetch({"http://" + admin + "/status"});
  if (response.status == 0) {
    throw Error("cannot reach a daemon's admin port at {}: {}; start it, or name it with --admin",
                admin, response.body);
  }
  try {
    const Json status = Json::parse(response.body);
    write_output(as_json ? status.dump() + '\n' : render(status));
  } catch (const Json::exception&) {
    throw Error("{} answers, but not as a Snowgun admin port does", admin);
  }
}

int run_status(const StatusOptions& options) {
  const std::string admin = HostAndPort::parse(options.admin, default_admin_port).text();
  HttpClient http;
  if (!options.watch) {
    show(http, admin, options.json);
    return 0;
  }
  for (;; std::this_thread::sleep_for(1s)) {
    if (!options.json) write_output(isatty(STDOUT_FILENO) != 0 ? "\x1b[H\x1b[2J" : "\n");
    try {
      show(http, admin, options.json);
    } catch (const Error& error) {
      complain(error.what());
    }
    flush_output();
  }
}

}  // namespace

void add_status(Command& program) {
  Command command =
      program.subcommand("status", "Look at one daemon",
                         {"snowgun status", "snowgun status --watch --admin host-a:7461"});
  StatusOptions& options = command.keep(run_status);
  command.option("--admin ADDR:PORT", options.admin, "The daemon's admin port")
      .flag("--watch", options.watch, "Look again every second")
      .flag("--json", options.json, "Print what /status returns");
}

}  // namespace snowgun
