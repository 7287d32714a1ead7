#include "control/store/zookeeper/snapshot.h"

#include <set>
#include <utility>

#include "control/store/zookeeper/history.h"

namespace snowgun::zk {
namespace {

constexpr int most_passes = 24;
constexpr std::size_t most_remembered_entries = 100'000;

// One read or page, as a walk through its part of the tree in the order of the keys.
struct Walk {
  std::set<Entry> ahead;
  std::size_t wanted;
  std::optional<std::string> after;
  // How many directories to list at once. It doubles, since one may hold a key or thousands.
  std::size_t stride = 4;

  [[nodiscard]] bool leads_past_start(const Entry& entry) const {
    return !after || entry.key > *after || (entry.is_directory && after->starts_with(entry.key));
  }

  // Among the entries that could fill it.
  [[nodiscard]] std::vector<Entry> next(bool directories) const {
    std::vector<Entry> found;
    std::size_t left = wanted;
    for (auto at = ahead.begin(); at != ahead.end() && left > 0; ++at, --left) {
      if (at->is_directory == directories) found.push_back(*at);
      if (directories && found.size() == stride) break;
    }
    return found;
  }
};

std::vector<Walk> walks_for(const Transaction& transaction) {
  std::vector<Walk> walks;
  walks.reserve(transaction.reads.size() + transaction.pages.size());
  for (const std::string& key : transaction.reads)
    walks.push_back({{Entry{key, key.ends_with('/')}}, SIZE_MAX});
  for (const Page& page : transaction.pages)
    walks.push_back({{Entry{page.prefix, true}}, page.most, page.prefix + page.after});
  return walks;
}

class SnapshotReader {
 public:
  SnapshotReader(Connection& connection, const Paths& paths, Lister& lister, Zxid earliest)
      : connection_(connection), paths_(paths), lister_(lister), history_(earliest) {}

  std::optional<Records> pass(std::vector<Walk> walks) {
    // What was in doubt is read just before the instant is chosen and again just after, which
    // leaves even a busy key little time to change twice. In the first pass that is everything
    // which has changed, so it says nothing of which keys are busy.
    const std::vector<Entry> busy =
        ++passes_ > 2 ? std::vector(doubtful_.begin(), doubtful_.end()) : std::vector<Entry>();
    if (passes_ <= 2) doubtful_.clear();
    forget_readings();
    fetch(busy);
    forget_readings();
    history_.begin_pass();
    fetch(busy);

    is_proven_ = true;
    Records records;
    // The walks advance together, so that they share their round trips.
    while (step(walks, true, records) || step(walks, false, records)) {
    }
    if (!is_proven_) return std::nullopt;
    return records;
  }

 private:
  void forget_readings() {
    listings_.clear();
    readings_.clear();
  }

  bool step(std::vector<Walk>& walks, bool directories, Records& records) {
    std::vector<std::vector<Entry>> shares;
    std::set<Entry> all;
    for (const Walk& walk : walks) {
      shares.push_back(walk.next(directories));
      all.insert(shares.back().begin(), shares.back().end());
    }
    fetch({all.begin(), all.end()});
    for (std::size_t i = 0; i < walks.size(); ++i) {
      for (const Entry& entry : shares[i]) {
        walks[i].ahead.erase(entry);
        directories ? enter(walks[i], entry) : take(walks[i], entry, records);
      }
      if (directories && shares[i].size() == walks[i].stride) walks[i].stride *= 2;
    }
    return !all.empty();
  }

  void enter(Walk& walk, const Entry& directory) {
    const Listing& listing = *listings_.at(directory.key);
    if (!history_.has_lost_no_child(paths_.of(directory), listing.stat)) doubt(directory);
    for (const Entry& entry : listing.entries) {
      if (walk.leads_past_start(entry)) walk.ahead.insert(entry);
    }
  }

  void take(Walk& walk, const Entry& entry, Records& records) {
    const Node* node = history_.at_instant(paths_.of(entry), readings_.at(entry.key));
    if (node == nullptr) doubt(entry);
    if (node == nullptr || node->stat) --walk.wanted;
    if (node != nullptr && node->stat) records[entry.key] = node->value;
  }

  // The pass goes on all the same, so that the next has something to compare with.
  void doubt(const Entry& entry) {
    is_proven_ = false;
    doubtful_.insert(entry);
  }

  // Reads those that this pass has not read.
  void fetch(const std::vector<Entry>& entries) {
    std::vector<Entry> directories;
    std::vector<Entry> records;
    for (const Entry& entry : entries) {
      if (entry.is_directory && !listings_.contains(entry.key)) directories.push_back(entry);
      if (!entry.is_directory && !readings_.contains(entry.key)) records.push_back(entry);
    }
    const Lister::Listings listings = lister_.list(connection_, paths_, directories);
    for (std::size_t i = 0; i < directories.size(); ++i) {
      history_.note_directory(paths_.of(directories[i]), listings[i]->stat);
      listings_[directories[i].key] = listings[i];
    }
    fetch_records(records);
  }

  void fetch_records(const std::vector<Entry>& entries) {
    std::vector<Query> queries;
    std::map<std::string, std::size_t> parents;  // where each one's query is
    for (const Entry& entry : entries) {
      queries.push_back({Query::Kind::value, paths_.of(entry)});
      parents[parent_of(queries.back().path)];
    }
    for (auto& [path, at] : parents) {
      at = queries.size();
      queries.push_back({Query::Kind::stat, path});
    }
    std::vector<Node> nodes = connection_.read(queries);
    for (std::size_t i = 0; i < entries.size(); ++i) {
      const std::string& path = queries[i].path;
      RecordReading& reading = readings_[entries[i].key];
      reading = {std::move(nodes[i]), nodes[parents.at(parent_of(path))].stat};
      history_.note_record(path, reading);
    }
  }

  Connection& connection_;
  const Paths& paths_;
  Lister& lister_;
  History history_;
  int passes_ = 0;
  std::set<Entry> doubtful_;
  // Of this pass; the maps are by key.
  bool is_proven_ = true;
  std::map<std::string, std::shared_ptr<const Listing>> listings_;
  std::map<std::string, RecordReading> readings_;
};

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

Records read_snapshot(Connection& connection, const Paths& paths, Lister& lister,
                      const Transaction& transaction, Zxid earliest) {
  SnapshotReader reader(connection, paths, lister, earliest);
  for (int i = 0; i < most_passes; ++i) {
    if (auto records = reader.pass(walks_for(transaction))) return std::move(*records);
  }
  throw Failure(Failure::Kind::rejected, "the records changed too fast to be read at one instant");
}

Records select_read(const Transaction& transaction, const Records& records) {
  Records selected;
  const auto select = [&](const std::string& read, Records::const_iterator at, std::size_t left) {
    for (; left > 0 && at != records.end() && is_read_by(read, at->first); ++at, --left)
      selected.insert(*at);
  };
  for (const std::string& key : transaction.reads) select(key, records.lower_bound(key), SIZE_MAX);
  for (const Page& page : transaction.pages)
    select(page.prefix, records.upper_bound(page.prefix + page.after), page.most);
  return selected;
}

}  // namespace snowgun::zk
