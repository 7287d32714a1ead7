#include "tools/cli/status/host_status.h"

#include <atomic>
#include <deque>
#include <set>
#include <thread>

#include "control/commands/store_access.h"
#include "control/os/http_client.h"
#include "control/store/open_store.h"
#include "core/base/json_depth.h"
#include "core/base/text.h"

namespace snowgun {
namespace {

constexpr std::size_t most_at_once = 64;

std::string hint_for(const HostStatus& host) {
  if (host.id.empty()) return "; start it, or name it with --admin";
  if (!host.has_lease) return "; its lease has ended, so it is down or cut off from the store";
  const auto address = IpAddress::parse(HostAndPort::parse(host.admin, default_admin_port).host);
  return address && address->is_loopback() ? "; it may be down, or if it is on another machine, "
                                             "set its admin.listen or admin.advertise"
                                           : "";
}

// Throws Error.
void read_status(HttpClient& http, HostStatus& host) {
  if (host.admin.empty()) throw Error("the store has no address for it, only its name");
  const UnixTime asked_at = wall_now();
  const HttpResponse response = http.fetch(
      {.url = "http://" + HostAndPort::parse(host.admin, default_admin_port).text() + "/status",
       .timeout = 5s});
  const UnixTime midway = asked_at + (wall_now() - asked_at) / 2;
  if (response.status == 0) {
    throw Error("cannot reach a daemon's admin port at {}: {}{}", host.admin, response.body,
                hint_for(host));
  }
  try {
    Json status = Json::parse(is_shallow_json(response.body) ? response.body : "");
    host.ahead_by = parse_time(status.at("clock").at("time").get<std::string>()) - midway;
    if (const std::string id = status.at("host"); !host.id.empty() && id != host.id)
      throw Error("another daemon answers at {}{}", host.admin, hint_for(host));
    host.status = std::move(status);
  } catch (const Json::exception&) {
    throw Error("{}", unreadable_answer(host.admin));
  }
}

// Daemons on copies of one disk have the same host id.
std::string daemon_of(const Json& status) {
  return field(status, "host") + ' ' + field(status, "process");
}

// A host may be both in the store and named by its address. An answer counts before a failure.
void drop_repeats(std::vector<HostStatus>& hosts) {
  std::set<std::string> ids;
  std::set<std::string> addresses;
  for (const HostStatus& host : hosts) {
    if (!host.id.empty()) addresses.insert(host.admin);
    if (!host.status.is_null()) ids.insert(field(host.status, "host"));
  }
  std::set<std::string> shown;
  const auto is_repeat = [&](const HostStatus& host) {
    if (!host.status.is_null()) return !shown.insert(daemon_of(host.status)).second;
    return host.id.empty() ? !addresses.insert(host.admin).second : ids.contains(host.id);
  };
  std::vector<HostStatus> kept;
  for (HostStatus& host : hosts) {
    if (!is_repeat(host)) kept.push_back(std::move(host));
  }
  hosts = std::move(kept);
}

}  // namespace

std::vector<HostStatus> hosts_in_store(const Config& config) {
  const auto store = open_store(
      config.store, []() -> const StateDir& { throw Error("a file store has no other hosts"); });
  const Ledger ledger =
      editor_for(*store).read({Ledger::hosts_prefix, Ledger::tenure_key(""), Ledger::live_key("")});
  require_pinned(ledger, config.store_choice());
  std::vector<HostStatus> hosts;
  std::set<std::string> leased;
  std::set<std::pair<std::string, std::string>> places_in_use;
  for (const auto& [token, tenure] : ledger.tenures()) {
    const auto record = ledger.hosts().find(tenure.host);
    if (!tenure.open || !ledger.is_live(token) || record == ledger.hosts().end()) continue;
    leased.insert(tenure.host);
    places_in_use.emplace(record->second.name, record->second.admin);
  }
  for (const auto& [id, record] : ledger.hosts()) {
    // A machine that is given a new state directory leaves its old record behind.
    if (leased.contains(id) || !places_in_use.contains({record.name, record.admin}))
      hosts.push_back({printable(record.admin), printable(record.name), id, leased.contains(id)});
  }
  std::ranges::stable_sort(hosts, {}, &HostStatus::name);
  return hosts;
}

void read_statuses(std::vector<HostStatus>& hosts) {
  std::deque<HttpClient> clients(std::min(hosts.size(), most_at_once));
  std::atomic<std::size_t> next = 0;
  std::vector<std::jthread> threads;
  threads.reserve(clients.size());
  for (HttpClient& http : clients) {
    threads.emplace_back([&hosts, &next, &http] {
      for (std::size_t at = next++; at < hosts.size(); at = next++) {
        try {
          read_status(http, hosts[at]);
        } catch (const Error& error) {
          hosts[at].problem = printable(error.what());
        }
      }
    });
  }
  threads.clear();
  drop_repeats(hosts);
}

std::string unreadable_answer(std::string_view from) {
  return fmt::format(
      "{} answers, but not as a Snowgun admin port does: it is another program, or a version that "
      "this one cannot read",
      from);
}

std::string field(const Json& object, const char* name) {
  const Json value = object.value(name, Json());
  return value.is_null() ? "-"
                         : printable(value.is_string() ? value.get<std::string>() : value.dump());
}

}  // namespace snowgun
