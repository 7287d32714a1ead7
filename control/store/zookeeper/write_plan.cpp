#include "control/store/zookeeper/write_plan.h"

#include <map>
#include <set>

namespace snowgun::zk {
namespace {

using Act = Operation::Kind;

// A second reads the nodes that the first found missing. More are needed only if keys come and go.
constexpr int most_readings = 8;

struct Target {
  std::string path;
  std::string deletions_path;
  bool is_compared = false;
  const Write* write = nullptr;
  Node node;

  [[nodiscard]] SessionId wanted_owner() const {
    return SessionId{static_cast<std::int64_t>(write->lease)};
  }
  // Whether the multi relies on the node's being the very one that was read.
  [[nodiscard]] bool is_relied_on() const { return node.stat && (is_compared || !is_removed()); }
  // A node cannot change its owner, so a put under another lease deletes it first. So does a put
  // once the version has wrapped round, or it would reach -1, which a multi takes for any version.
  [[nodiscard]] bool is_removed() const {
    return node.stat && write != nullptr &&
           (!write->value || node.stat->owner != wanted_owner() || node.stat->version < 0);
  }
};

struct NodesRead {
  std::map<std::string, Target> targets;                // by key
  std::map<std::string, std::optional<NodeStat>> rest;  // directories and counts, by path
};

NodesRead read_nodes(Connection& connection, const Paths& paths, const Transaction& transaction) {
  NodesRead nodes;
  for (const Condition& each : transaction.conditions) nodes.targets[each.key].is_compared = true;
  for (const Write& each : transaction.writes) nodes.targets[each.key].write = &each;
  for (auto& [key, target] : nodes.targets) {
    target.path = paths.of(Entry{key});
    target.deletions_path = paths.deletions_of(key);
    nodes.rest[target.deletions_path];
    nodes.rest[parent_of(target.path)];
  }
  // The counts first: a deletion between the two reads must fail the multi.
  std::vector<Query> queries;
  queries.reserve(nodes.rest.size() + nodes.targets.size());
  for (const auto& [path, stat] : nodes.rest) queries.push_back({Query::Kind::stat, path});
  for (const auto& [key, target] : nodes.targets)
    queries.push_back({target.is_compared ? Query::Kind::value : Query::Kind::stat, target.path});
  std::vector<Node> answers = connection.read(queries);
  auto next = answers.begin();
  for (auto& [path, stat] : nodes.rest) stat = (next++)->stat;
  for (auto& [key, target] : nodes.targets) target.node = std::move(*next++);
  return nodes;
}

bool meets(const NodesRead& nodes, const std::vector<Condition>& conditions) {
  return std::ranges::all_of(conditions, [&](const Condition& each) {
    const Node& node = nodes.targets.at(each.key).node;
    return node.stat ? each.value == node.value : !each.value;
  });
}

std::set<std::string> missing_in(const NodesRead& nodes) {
  std::set<std::string> missing;
  for (const auto& [key, target] : nodes.targets) {
    std::string needed = target.node.stat ? target.deletions_path : parent_of(target.path);
    if (!nodes.rest.at(needed)) missing.insert(std::move(needed));
  }
  return missing;
}

// Apart from the transaction, so that hosts which need the same directory do not conflict. These
// nodes are never deleted.
void make_nodes(Connection& connection, const std::set<std::string>& wanted) {
  std::set<std::string> all;
  for (std::string path : wanted) {
    for (; !path.empty(); path = parent_of(path)) all.insert(path);
  }
  std::vector<Multi> creations;
  creations.reserve(all.size());
  for (const std::string& path : all) creations.push_back({{Act::create, path}});
  // Making a chroot that is there already may be denied too, and that does no harm.
  std::string denied;
  for (const Verdict& verdict : connection.write_each(creations)) {
    if (verdict.code == Verdict::Code::denied) denied = verdict.path;
    const bool is_there = verdict.applied() || verdict.code == Verdict::Code::node_exists;
    if (!is_there && wanted.contains(verdict.path) && !denied.empty()) throw denial_at(denied);
  }
}

void add_operations(const Target& target, Multi& multi) {
  const std::optional<NodeStat>& stat = target.node.stat;
  const Write* write = target.write;
  const bool puts = write != nullptr && write->value;
  const std::int32_t version = stat && target.is_compared ? stat->version : Operation::any_version;
  if (target.is_removed()) {
    multi.push_back({Act::remove, target.path, version});
  } else if (stat) {
    multi.push_back({puts ? Act::set : Act::check, target.path, version,
                     puts ? write->value.value_or("") : ""});
    return;
  } else if (!puts) {
    // The only way for a multi to require that a node is absent.
    multi.push_back({Act::create, target.path});
    multi.push_back({Act::remove, target.path});
  }
  if (!puts) return;
  multi.push_back({write->lease == LeaseId::none ? Act::create : Act::create_ephemeral, target.path,
                   Operation::any_version, write->value.value_or("")});
}

Multi multi_for(const NodesRead& nodes, const Paths& paths) {
  std::map<std::string, Operation> guards;
  for (const auto& [key, target] : nodes.targets) {
    if (!target.is_relied_on() && !target.is_removed()) continue;
    const std::string& path = target.deletions_path;
    Operation& count = guards.try_emplace(path, Operation{Act::check, path}).first->second;
    if (target.is_removed()) count.kind = Act::set;
    if (!target.is_relied_on()) continue;
    count.version = nodes.rest.at(path).value().version;
    if (const SessionId owner = target.node.stat.value().owner; owner != SessionId::none)
      guards.try_emplace(paths.of(owner), Operation{Act::check, paths.of(owner)});
  }
  Multi multi;
  for (auto& [path, guard] : guards) multi.push_back(std::move(guard));
  for (const auto& [key, target] : nodes.targets) add_operations(target, multi);
  return multi;
}

}  // namespace

bool holds(const Condition& condition, const Records& records) {
  const auto found = records.find(condition.key);
  return found == records.end() ? !condition.value : found->second == condition.value;
}

void announce_session(Connection& connection, const Paths& paths) {
  const std::string path = paths.of(connection.session());
  Verdict verdict = connection.write({{Act::create_ephemeral, path}});
  if (verdict.code == Verdict::Code::no_node) {
    make_nodes(connection, {parent_of(path)});
    verdict = connection.write({{Act::create_ephemeral, path}});
  }
  if (verdict.code == Verdict::Code::denied) throw denial_at(parent_of(path));
  if (!verdict.applied()) throw Failure(Failure::Kind::rejected, path + " cannot be made");
}

std::optional<Multi> plan_writes(Connection& connection, const Paths& paths,
                                 const Transaction& transaction) {
  const std::string fence = paths.of(connection.session());
  for (int i = 0; i < most_readings; ++i) {
    const NodesRead nodes = read_nodes(connection, paths, transaction);
    if (!meets(nodes, transaction.conditions)) return std::nullopt;
    const std::set<std::string> missing = missing_in(nodes);
    if (!missing.empty()) make_nodes(connection, missing);
    // Only this session writes its node, so a backup that has this version has all that was read.
    const Verdict fenced = connection.write({{Act::set, fence}});
    if (fenced.code == Verdict::Code::denied) throw denial_at(fence);
    if (!fenced.applied()) announce_session(connection, paths);
    if (!fenced.applied() || !missing.empty()) continue;
    Multi multi = multi_for(nodes, paths);
    multi.push_back({Act::set, fence, fenced.stat.version});
    return multi;
  }
  throw Failure(Failure::Kind::rejected, "nodes under " + paths.root() + " keep vanishing");
}

}  // namespace snowgun::zk
