#include "tools/cli/status/tables.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include "core/base/text.h"

namespace snowgun {
namespace {

using Reasons = std::map<std::string, std::uint64_t>;

constexpr const char* no_stream = "(none)";
constexpr const char* over_limit = "over its limit";
constexpr std::size_t most_sources = 10;

// For a status or a reason for a drop. A later release's own words are shown as they are.
std::string in_plain_words(std::string name) {
  static const std::map<std::string, std::string> words{{"no_lease", "no range or block"},
                                                        {"too_many", "too many at once"},
                                                        {"length", "wrong length"},
                                                        {"magic", "not a Snowgun request"},
                                                        {"crc", "damaged request"},
                                                        {"reply", "a reply, not a request"},
                                                        {"truncated", "frame cut short"},
                                                        {"header", "bad header"},
                                                        {"checksum", "bad checksum"},
                                                        {"bad_source", "bad source address"},
                                                        {"not_for_us", "for another address"},
                                                        {"protocol", "another protocol"},
                                                        {"send_failed", "reply not sent"},
                                                        {"not_allowed", "address not allowed"},
                                                        {"trailer", "bad signature"}};
  if (const auto found = words.find(name); found != words.end()) return found->second;
  std::ranges::replace(name, '_', ' ');
  return printable(name);
}

Reasons reasons_in(const Json& counts) {
  Reasons reasons;
  for (const auto& [name, count] : counts.items()) {
    if (name != "ok") reasons[in_plain_words(name)] += count.get<std::uint64_t>();
  }
  return reasons;
}

std::uint64_t sum_of(const Reasons& reasons) {
  std::uint64_t sum = 0;
  for (const auto& [reason, count] : reasons) sum += count;
  return sum;
}

std::string list_of(const Reasons& reasons) {
  std::vector<std::string> parts;
  for (const auto& [reason, count] : reasons) {
    if (count > 0) parts.push_back(fmt::format("{} {}", count, reason));
  }
  return parts.empty() ? "-" : join(parts, "; ");
}

std::uint64_t rate_in(const Json& object, const char* name) {
  return std::llround(std::clamp(object.at(name).get<double>(), 0.0, 1e18));
}

std::uint64_t less(std::uint64_t whole, std::uint64_t part) {
  return whole - std::min(whole, part);
}

RequestCounts counts_in(const Json& traffic) {
  return {traffic.at("replies").at("ok"), traffic.at("ids"), reasons_in(traffic.at("replies")),
          rate_in(traffic, "requests_per_s"), rate_in(traffic, "ids_per_s")};
}

RequestCounts strays_of(const Json& status) {
  RequestCounts strays;
  for (const Json& core : status.at("cores")) {
    for (const char* name : {"unknown_stream", "bad_version"})
      strays.refusals[in_plain_words(name)] += core.value(name, std::uint64_t{0});
    strays.requests_per_s += rate_in(core, "strays_per_s");
  }
  return strays;
}

// The streams' counts less the clients' cannot tell: a busy core counts on while they are read.
bool has_unnamed_requests(const Json& status) {
  const Json& clients = status.at("clients");
  if (clients.empty() || status.at("unsigned_requests") > 0) return true;
  std::set<Json> named;
  for (const Json& client : clients)
    named.insert(client.at("keys").begin(), client.at("keys").end());
  return std::ranges::any_of(status.value("keys", Json::array()), [&](const Json& key) {
    return key.at("requests") > 0 && !named.contains(key.at("number"));
  });
}

class RequestTable {
 public:
  explicit RequestTable(Row headings) : width_(headings.size()) {
    headings.insert(headings.end(),
                    {"REQUESTS/S", "IDS/S", "IDS", "REQUESTS", "OK", "REFUSED", "WHY REFUSED"});
    rows_.push_back(std::move(headings));
  }

  void add(Row row, const RequestCounts& counts) {
    const std::uint64_t refused = sum_of(counts.refusals);
    row.resize(width_, "-");
    for (const std::uint64_t number : {counts.requests_per_s, counts.ids_per_s, counts.ids,
                                       counts.ok + refused, counts.ok, refused})
      row.push_back(std::to_string(number));
    row.push_back(list_of(counts.refusals));
    rows_.push_back(std::move(row));
    total_ += counts;
  }
  void add_if_any(Row row, const RequestCounts& counts) {
    if (counts.ok + sum_of(counts.refusals) > 0) add(std::move(row), counts);
  }

  std::string finish() {
    if (rows_.size() > 2) add({"total"}, RequestCounts(total_));
    return format_table(rows_);
  }

 private:
  std::size_t width_;
  std::vector<Row> rows_;
  RequestCounts total_;
};

struct DatagramCounts {
  std::uint64_t received = 0;
  Reasons drops;

  void add(const Json& core) {
    received += core.at("datagrams").get<std::uint64_t>();
    for (const auto& [reason, count] : reasons_in(core.at("drops"))) drops[reason] += count;
  }
  [[nodiscard]] Row after(Row row) const {
    const std::uint64_t dropped = sum_of(drops);
    const std::uint64_t answered = less(received, dropped);
    row.insert(row.end(), {std::to_string(answered + dropped), std::to_string(answered),
                           std::to_string(dropped), list_of(drops)});
    return row;
  }
};

}  // namespace

RequestCounts& RequestCounts::operator+=(const RequestCounts& other) {
  ok += other.ok;
  ids += other.ids;
  for (const auto& [reason, count] : other.refusals) refusals[reason] += count;
  requests_per_s += other.requests_per_s;
  ids_per_s += other.ids_per_s;
  return *this;
}

RequestCounts total_of(const Json& status) {
  RequestCounts total = strays_of(status);
  for (const Json& stream : status.at("streams")) {
    for (const Json& lane : stream.at("cores")) total += counts_in(lane);
  }
  return total;
}

std::string lanes_table(const Json& status) {
  RequestTable table({"STREAM", "CORE", "WORKERS", "USED"});
  for (const Json& stream : status.at("streams")) {
    for (const Json& lane : stream.at("cores")) {
      const double used = stream.value("counter_used", lane.value("capacity_used", 0.0));
      table.add({field(stream, "name"), field(lane, "core"), field(lane, "workers"),
                 fmt::format("{:.1f}%", used * 100)},
                counts_in(lane));
    }
  }
  table.add_if_any({no_stream}, strays_of(status));
  return table.finish();
}

std::string streams_table(const Statuses& statuses) {
  std::map<std::string, std::pair<std::size_t, RequestCounts>> streams;
  RequestCounts strays;
  for (const Json* status : statuses) {
    strays += strays_of(*status);
    for (const Json& stream : status->at("streams")) {
      auto& [hosts, counts] = streams[field(stream, "name")];
      ++hosts;
      for (const Json& lane : stream.at("cores")) counts += counts_in(lane);
    }
  }
  RequestTable table({"STREAM", "HOSTS"});
  for (const auto& [name, each] : streams)
    table.add({name, fmt::format("{} of {}", each.first, statuses.size())}, each.second);
  table.add_if_any({no_stream}, strays);
  return table.finish();
}

std::string cores_table(const Json& status) {
  std::vector<Row> rows{{"CORE", "CPU", "LOAD", "DATAGRAMS", "ANSWERED", "DROPPED", "WHY DROPPED"}};
  DatagramCounts total;
  for (const Json& core : status.at("cores")) {
    DatagramCounts counts;
    counts.add(core);
    total.add(core);
    rows.push_back(counts.after({field(core, "core"), field(core, "cpu"),
                                 fmt::format("{:.0f}%", core.at("load").get<double>() * 100)}));
  }
  if (rows.size() > 2) rows.push_back(total.after({"total", "-", "-"}));
  return format_table(rows);
}

std::string datagrams_table(const Statuses& statuses) {
  DatagramCounts total;
  for (const Json* status : statuses) {
    for (const Json& core : status->at("cores")) total.add(core);
  }
  return format_table({{"DATAGRAMS", "ANSWERED", "DROPPED", "WHY DROPPED"}, total.after({})});
}

std::string clients_table(const Statuses& statuses) {
  std::map<Row, RequestCounts> accounts;  // by client and stream
  RequestCounts rest;
  for (const Json* status : statuses) {
    RequestCounts unnamed = total_of(*status);
    for (const Json& client : status->at("clients")) {
      if (client.at("streams").empty()) accounts[{field(client, "name"), "-"}];
      for (const Json& account : client.at("streams")) {
        RequestCounts counts = counts_in(account);
        unnamed = {less(unnamed.ok, counts.ok), less(unnamed.ids, counts.ids), unnamed.refusals,
                   less(unnamed.requests_per_s, counts.requests_per_s),
                   less(unnamed.ids_per_s, counts.ids_per_s)};
        for (auto& [reason, count] : unnamed.refusals) count = less(count, counts.refusals[reason]);
        counts.refusals[over_limit] = account.at("limited");
        counts.refusals["busy"] = less(counts.refusals["busy"], counts.refusals[over_limit]);
        const std::string stream = field(account, "name");
        accounts[{field(client, "name"), stream.empty() ? no_stream : stream}] += counts;
      }
    }
    if (has_unnamed_requests(*status)) rest += unnamed;
  }
  if (accounts.empty()) return "";
  std::vector<std::pair<Row, RequestCounts>> sorted(accounts.begin(), accounts.end());
  std::ranges::stable_sort(sorted, std::greater(), [](const auto& each) {
    return std::pair(each.second.requests_per_s, each.second.ok + sum_of(each.second.refusals));
  });
  RequestTable table({"CLIENT", "STREAM"});
  for (const auto& [names, counts] : sorted) {
    const auto next = accounts.upper_bound(names);
    const bool is_idle_only_here =
        names[1] == "-" && next != accounts.end() && next->first[0] == names[0];
    if (!is_idle_only_here) table.add(names, counts);
  }
  table.add_if_any({"(no name)"}, rest);
  return table.finish();
}

std::string sources_table(const Statuses& statuses) {
  constexpr std::array fields{"datagrams_per_s", "dropped_per_s", "without_key_per_s"};
  using Rates = std::array<double, fields.size()>;
  std::map<std::string, Rates> sources;
  for (const Json* status : statuses) {
    for (const Json& source : status->at("sources")) {
      for (std::size_t i = 0; i < fields.size(); ++i)
        sources[field(source, "address")][i] += source.value(fields[i], 0.0);
    }
  }
  std::vector<std::pair<std::string, Rates>> sorted(sources.begin(), sources.end());
  std::ranges::stable_sort(sorted, std::greater(), &std::pair<std::string, Rates>::second);
  sorted.resize(std::min(sorted.size(), most_sources));
  std::vector<Row> rows{
      {"BUSIEST ADDRESS (SAMPLED, 10 S)", "DATAGRAMS/S", "DROPPED/S", "BAD OR NO KEY/S"}};
  for (const auto& [address, rates] : sorted) {
    Row& row = rows.emplace_back(Row{address});
    for (const double rate : rates)
      row.push_back(fmt::format("{:.{}f}", rate, rate > 0 && rate < 10 ? 1 : 0));
  }
  return sorted.empty() ? "" : format_table(rows);
}

std::string join_sections(std::vector<std::string> sections) {
  std::erase(sections, "");
  return join(sections, "\n");
}

}  // namespace snowgun
