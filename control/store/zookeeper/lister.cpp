#include "control/store/zookeeper/lister.h"

namespace snowgun::zk {
namespace {

constexpr std::size_t most_remembered_entries = 100'000;

}  // namespace

Lister::Listings Lister::list(Connection& connection, const Paths& paths,
                              const std::vector<Entry>& directories) {
  if (entries_ > most_remembered_entries) *this = {};
  std::vector<Query> queries;
  for (const Entry& directory : directories) {
    std::string path = paths.of(directory);
    queries.push_back(
        {known_.contains(path) ? Query::Kind::stat : Query::Kind::children, std::move(path)});
  }
  Listings listings(directories.size());
  std::vector<std::size_t> changed;
  const auto remember = [&](std::size_t i, const Node& node) {
    Listing listing{node.stat};
    for (const std::string& name : node.children) {
      if (auto entry = paths.child_of(directories[i], name))
        listing.entries.push_back(std::move(*entry));
    }
    entries_ += 1 + listing.entries.size();
    listings[i] = known_[queries[i].path] = std::make_shared<const Listing>(std::move(listing));
  };
  const auto change_in = [](const std::optional<NodeStat>& stat) {
    return stat ? stat->children_changed : 0;
  };

  std::vector<Query> again;
  std::vector<Node> nodes = connection.read(queries);
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (queries[i].kind == Query::Kind::children) {
      remember(i, nodes[i]);
      continue;
    }
    listings[i] = known_.at(queries[i].path);
    if (change_in(listings[i]->stat) == change_in(nodes[i].stat)) continue;
    entries_ -= 1 + listings[i]->entries.size();
    known_.erase(queries[i].path);
    changed.push_back(i);
    again.push_back({Query::Kind::children, queries[i].path});
  }
  nodes = connection.read(again);
  for (std::size_t i = 0; i < nodes.size(); ++i) remember(changed[i], nodes[i]);
  return listings;
}

}  // namespace snowgun::zk
