#include "tools/cli/status/cluster_view.h"

#include <algorithm>
#include <set>

#include "core/base/text.h"
#include "tools/cli/status/cover.h"
#include "tools/cli/status/tables.h"

namespace snowgun {
namespace {

std::string name_of(const HostStatus& host) {
  if (!host.status.is_null()) return field(host.status, "name");
  return host.name.empty() ? printable(host.admin) : host.name;
}

std::string state_of(const Json& status) {
  return status.at("ready") == true      ? "ready"
         : status.at("draining") == true ? "draining"
                                         : "not ready";
}

std::string clock_of(const HostStatus& host) {
  std::string state = field(host.status.at("clock"), "state");
  std::ranges::replace(state, '_', ' ');
  return fmt::format("{:+} ms{}",
                     std::chrono::round<std::chrono::milliseconds>(host.ahead_by).count(),
                     state == "following" ? "" : ", " + state);
}

std::string hosts_table(const std::vector<HostStatus>& hosts) {
  std::vector<Row> rows{{"HOST", "ADMIN", "VERSION", "STATE", "COVER", "CLOCK VS OURS",
                         "BUSIEST CORE", "REQUESTS/S", "IDS/S"}};
  RequestCounts total;
  std::size_t ready = 0;
  for (const HostStatus& host : hosts) {
    const Json& status = host.status;
    Row& row = rows.emplace_back(Row{name_of(host), host.admin});
    if (status.is_null()) {
      row.insert(row.end(), {"-", "no answer"});
    } else {
      ready += status.at("ready") == true ? 1 : 0;
      row.insert(row.end(), {field(status, "version"), state_of(status),
                             least_cover(status).value_or("-"), clock_of(host)});
      double load = 0;
      for (const Json& core : status.at("cores"))
        load = std::max(load, core.at("load").get<double>());
      const RequestCounts counts = total_of(status);
      total += counts;
      row.insert(row.end(),
                 {fmt::format("{:.0f}%", load * 100), std::to_string(counts.requests_per_s),
                  std::to_string(counts.ids_per_s)});
    }
    row.resize(rows.front().size(), "-");
  }
  rows.push_back({"total", "-", "-", fmt::format("{} of {} ready", ready, hosts.size()), "-", "-",
                  "-", std::to_string(total.requests_per_s), std::to_string(total.ids_per_s)});
  return format_table(rows);
}

void note_hosts(const std::vector<HostStatus>& hosts, std::string& notes) {
  for (const HostStatus& host : hosts) {
    const auto note = [&](const std::string& text) {
      notes += fmt::format("{}: {}\n", name_of(host), text);
    };
    if (host.status.is_null()) {
      note(host.problem);
      continue;
    }
    if (host.status.at("ready") != true) note("not ready: " + field(host.status, "reason"));
    for (const Json& alert : host.status.at("alerts")) {
      note(fmt::format("alert {} ({}): {}", field(alert, "name"), field(alert, "severity"),
                       field(alert, "summary")));
    }
  }
}

void note_cover(const Statuses& statuses, std::string& notes) {
  std::map<std::string, std::pair<std::set<std::string>, std::vector<std::string>>> by_reason;
  for (const Json* status : statuses) {
    for (const auto& [why, streams] : short_of_cover(*status)) {
      for (const Json* stream : streams) by_reason[why].first.insert(field(*stream, "name"));
      by_reason[why].second.push_back(field(*status, "name"));
    }
  }
  for (const auto& [why, affected] : by_reason) {
    const auto& [streams, hosts] = affected;
    notes += fmt::format("less cover for {} on {}: {}\n",
                         first_few({streams.begin(), streams.end()}), first_few(hosts), why);
  }
}

// By every name that a client could use.
void note_streams(const Statuses& statuses, std::string& notes) {
  std::map<std::string, std::set<const Json*>> servers;
  std::set<std::string> streams;
  for (const Json* status : statuses) {
    for (const Json& stream : status->at("streams")) {
      servers[*streams.insert(field(stream, "name")).first].insert(status);
      for (const Json& alias : stream.at("aliases"))
        servers[printable(alias.get<std::string>())].insert(status);
    }
  }
  for (const auto& [stream, serving] : servers) {
    const bool is_rare = 2 * serving.size() <= statuses.size();
    std::vector<std::string> names;
    for (const Json* status : statuses) {
      if (serving.contains(status) == is_rare) names.push_back(field(*status, "name"));
    }
    if (names.empty()) continue;
    notes += fmt::format("{} {} is {} {}\n", streams.contains(stream) ? "stream" : "alias", stream,
                         is_rare ? "served only by" : "not served by", join(names));
  }
}

// One host that is more open than the others opens their streams too.
void note_access(const Statuses& statuses, std::string& notes) {
  std::map<Json, std::vector<std::string>> hosts;
  for (const Json* status : statuses) {
    Json access{{"keys", Json::array()},
                {"clients", status->at("clients")},
                {"allow_unsigned", status->at("allow_unsigned")}};
    for (const Json& key : status->value("keys", Json::array()))
      access["keys"].push_back(key.at("number"));
    for (Json& client : access["clients"]) {
      client.erase("streams");
      for (Json* list : {&client.at("keys"), &client.at("may_use")}) {
        if (list->is_array()) std::sort(list->begin(), list->end());
      }
    }
    hosts[access].push_back(field(*status, "name"));
  }
  if (hosts.size() < 2) return;
  notes += "the hosts' keys or named clients differ:\n";
  for (const auto& [access, names] : hosts) {
    notes += fmt::format("  {}: keys {}, named clients {}{}\n", join(names),
                         access.at("keys").size(), access.at("clients").size(),
                         access.at("allow_unsigned") == true ? ", unsigned requests allowed" : "");
  }
}

// Each file store has an id of its own, so only shared ones are compared.
void note_clusters(const Statuses& statuses, std::string& notes) {
  std::map<std::string, std::vector<std::string>> members;
  for (const Json* status : statuses) {
    const Json& store = status->at("store");
    if (field(store, "kind") != file_store_name && field(store, "cluster") != "-")
      members[field(store, "cluster")].push_back(field(*status, "name"));
  }
  if (members.size() < 2) return;
  for (const auto& [cluster, names] : members)
    notes += fmt::format("cluster {} has only {}\n", cluster, join(names));
}

}  // namespace

std::string cluster_view(const std::vector<HostStatus>& hosts,
                         const std::vector<std::string>& overlaps) {
  Statuses statuses;
  for (const HostStatus& host : hosts) {
    if (!host.status.is_null()) statuses.push_back(&host.status);
  }
  std::string notes;
  for (const std::string& line : overlaps) notes += line + '\n';
  note_hosts(hosts, notes);
  note_cover(statuses, notes);
  note_streams(statuses, notes);
  note_access(statuses, notes);
  note_clusters(statuses, notes);
  if (statuses.empty()) return join_sections({hosts_table(hosts), notes});
  return join_sections({hosts_table(hosts), notes, streams_table(statuses), clients_table(statuses),
                        datagrams_table(statuses), sources_table(statuses)});
}

}  // namespace snowgun
