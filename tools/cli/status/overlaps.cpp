#include "tools/cli/status/overlaps.h"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <set>

#include "core/base/text.h"
#include "core/records/cluster_id.h"
#include "tools/client/cpp/checks/belonging.h"

namespace snowgun {
namespace {

constexpr std::size_t most_lines = 20;
constexpr std::array fingerprint_fields{"kind",   "layout",   "epoch",
                                        "length", "alphabet", "key_fingerprint"};

// One host's part in one stream.
struct Server {
  const HostStatus* host;
  const Json* stream;
  ClusterId cluster;

  [[nodiscard]] bool is_moving() const { return host->status.at("store").at("moving") == true; }
  [[nodiscard]] std::string text() const {
    return fmt::format("{} ({})", field(host->status, "name"), host->admin);
  }
};

// A file store has one daemon. A second with the same cluster id runs on a copy, which is no less
// another store, so each is given an id of its own.
ClusterId cluster_of(const Json& status, std::size_t index) {
  const Json& store = status.at("store");
  if (store.at("cluster").is_null()) return ClusterId::none;
  return field(store, "kind") == file_store_name ? ClusterId{index + 1}
                                                 : parse_cluster_id(field(store, "cluster"));
}

WorkerPool workers_in(const Json& object) {
  return object.contains("workers") ? parse_worker_pool(field(object, "workers"), UINT32_MAX)
                                    : WorkerPool{};
}

bool has_permit(const Json& core) { return core.value("ceiling_in_s", 0.0) > 0; }

struct HeldRange {
  WorkerRange workers;
  UnixTime floor;
};

// A server, with what the protocol's `identify` would tell a client of it. The fingerprint's fields
// are compared apart, so that the one that differs can be named.
struct Issuer : Server {
  explicit Issuer(const Server& server)
      : Server(server), now(parse_time(field(host->status.at("clock"), "time"))) {
    identity.traits.cluster = cluster;
    for (const WorkerRange range : workers_in(*stream)) identity.workers.add(range);
    for (const Json& core : stream->at("cores")) {
      for (const WorkerRange range : has_permit(core) ? workers_in(core) : WorkerPool{}) {
        held.push_back({range, parse_time(field(core, "floor"))});
        identity.workers.add(range);
      }
    }
    if (!stream->contains("step")) return;
    const auto number = [&](const char* name) { return to_unsigned(field(*stream, name)); };
    identity.traits.description = CounterShape{};
    identity.traits.values = {number("start").value_or(0),
                              static_cast<std::uint32_t>(number("step").value_or(1)),
                              number("max").value_or(UINT64_MAX)};
  }

  UnixTime now;
  std::vector<HeldRange> held;
  Identity identity;
};

// No store lets two hosts issue from a range at once. One that takes a range from a host whose
// lease has ended holds it too, but above a floor that the other's clock has not reached.
std::optional<WorkerRange> held_by_both(const Issuer& one, const Issuer& other) {
  for (const HeldRange& own : one.held) {
    for (const HeldRange& others : other.held) {
      if (own.workers.overlaps(others.workers) &&
          std::max(own.floor, others.floor) < std::min(one.now, other.now))
        return own.workers.count < others.workers.count ? own.workers : others.workers;
    }
  }
  return std::nullopt;
}

std::optional<std::string> overlap_of(const Issuer& one, const Issuer& other) {
  for (const char* name : fingerprint_fields) {
    const auto own = one.stream->find(name);
    const auto others = other.stream->find(name);
    if (own == one.stream->end() || others == other.stream->end() || *own == *others) continue;
    return fmt::format("they differ in {}: {} and {}", name, quote(field(*one.stream, name)),
                       quote(field(*other.stream, name)));
  }
  // A host that has not reached its store holds nothing, and cannot say whose it is.
  if (one.cluster == ClusterId::none || other.cluster == ClusterId::none) return std::nullopt;
  // Both stores of a move say that they are in one, and share the streams out between them.
  const bool are_linked = one.is_moving() && other.is_moving();
  if (const auto found = are_linked ? std::nullopt : find_mismatch(one.identity, other.identity)) {
    return found->reason == Mismatch::Reason::workers
               ? "they have separate stores, and both may use workers " +
                     found->shared_workers.text()
               : fmt::format("they have separate stores, and both counters reach {}",
                             found->shared_value);
  }
  const auto shared = held_by_both(one, other);
  if (!shared) return std::nullopt;
  return fmt::format(
      "both hold workers {}{}", shared->text(),
      one.cluster == other.cluster ? ", so one's store is a copy of the other's" : "");
}

bool is_served(const Json& stream) {
  return stream.at("ready") == true || std::ranges::any_of(stream.at("cores"), has_permit);
}

// By every name that a client could use.
std::map<std::string, std::vector<Server>> servers_by_name(const std::vector<HostStatus>& hosts) {
  std::map<std::string, std::vector<Server>> servers;
  for (std::size_t index = 0; index < hosts.size(); ++index) {
    const Json& status = hosts[index].status;
    if (status.is_null()) continue;
    for (const Json& stream : status.at("streams")) {
      if (!is_served(stream) && status.at("draining") != true) continue;
      const Server server{&hosts[index], &stream, cluster_of(status, index)};
      servers[field(stream, "name")].push_back(server);
      for (const Json& alias : stream.at("aliases"))
        servers[printable(alias.get<std::string>())].push_back(server);
    }
  }
  return servers;
}

}  // namespace

std::vector<std::string> find_overlaps(const std::vector<HostStatus>& hosts) {
  std::vector<std::string> lines;
  std::set<const Json*> named;  // a host's stream is named once, with the first that it meets
  for (const auto& [name, servers] : servers_by_name(hosts)) {
    const std::vector<Issuer> issuers(servers.begin(), servers.end());
    for (auto later = issuers.begin(); later != issuers.end(); ++later) {
      for (auto first = issuers.begin(); first != later && !named.contains(later->stream);
           ++first) {
        const auto why = overlap_of(*first, *later);
        if (!why) continue;
        named.insert(later->stream);
        if (lines.size() == most_lines) continue;
        lines.push_back(fmt::format("overlap: {} and {} can issue the same ids of stream {}: {}",
                                    first->text(), later->text(), name, *why));
      }
    }
  }
  if (named.size() > lines.size())
    lines.push_back(fmt::format("and {} more overlaps", named.size() - lines.size()));
  if (!lines.empty()) {
    lines.emplace_back(
        "fix: keep one side drained until the hosts have one store, or workers and counter values "
        "that cannot meet");
  }
  return lines;
}

}  // namespace snowgun
