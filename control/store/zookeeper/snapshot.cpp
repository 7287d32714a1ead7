#include "control/store/zookeeper/snapshot.h"

#include <set>
#include <span>
#include <utility>

#include "control/store/zookeeper/history.h"

namespace snowgun::zk {
namespace {

constexpr int most_passes = 32;
// Two passes are enough unless records are deleted, or written twice, meanwhile. Later ones watch
// what they read, so each reads only what changed during the last, and they grow ever shorter.
constexpr int first_watching_pass = 3;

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
    // The first pass doubts all that has changed, which says nothing of which keys are busy.
    if (++passes_ == 2) doubtful_.clear();
    choose_instant();
    is_proven_ = true;
    Records records;
    // The walks advance together, so that they share their round trips.
    while (step(walks, true, records) || step(walks, false, records)) {
    }
    if (!is_proven_) return std::nullopt;
    return records;
  }

 private:
  // What has been in doubt or has changed is read just before the instant and again just after. For
  // records no round trip lies between the two, so even a busy one has little time to change twice.
  void choose_instant() {
    collect_changes();
    std::set<Entry> unsettled = std::exchange(changed_, {});
    unsettled.insert(doubtful_.begin(), doubtful_.end());
    std::vector<Entry> directories;
    std::vector<Entry> records;
    for (const Entry& entry : unsettled)
      (entry.is_directory ? directories : records).push_back(entry);
    fetch_listings(directories);
    const std::vector<Query> once = queries_for(records);
    std::vector<Query> twice = once;
    twice.insert(twice.end(), once.begin(), once.end());
    std::vector<Node> nodes = connection_.read(twice);
    note_records(records, once, std::span(nodes).first(once.size()));

    history_.begin_pass();
    // A watch fires before any answer shows a later write. So a reading whose watch has not fired
    // holds at the instant. Reading an absent node sets none.
    collect_changes();
    std::erase_if(readings_, [&](const auto& each) {
      return passes_ <= first_watching_pass || !each.second.node.stat ||
             changed_.contains({each.first});
    });
    note_records(records, once, std::span(nodes).last(once.size()));
    listings_.clear();
    fetch_listings(directories);
  }

  void collect_changes() {
    for (const std::string& path : connection_.take_fired_watches()) {
      if (const auto found = watched_.find(path); found != watched_.end())
        changed_.insert(found->second);
    }
  }

  bool step(std::vector<Walk>& walks, bool directories, Records& records) {
    std::vector<std::vector<Entry>> shares;
    std::set<Entry> all;
    for (const Walk& walk : walks) {
      shares.push_back(walk.next(directories));
      all.insert(shares.back().begin(), shares.back().end());
    }
    std::vector<Entry> unread;
    std::ranges::copy_if(all, std::back_inserter(unread), [&](const Entry& entry) {
      return directories ? !listings_.contains(entry.key) : !readings_.contains(entry.key);
    });
    directories ? fetch_listings(unread) : fetch_records(unread);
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

  void fetch_listings(const std::vector<Entry>& directories) {
    const Lister::Listings listings = lister_.list(connection_, paths_, directories);
    for (std::size_t i = 0; i < directories.size(); ++i) {
      history_.note_directory(paths_.of(directories[i]), listings[i]->stat);
      listings_[directories[i].key] = listings[i];
    }
  }

  void fetch_records(const std::vector<Entry>& records) {
    const std::vector<Query> queries = queries_for(records);
    std::vector<Node> nodes = connection_.read(queries);
    note_records(records, queries, nodes);
  }

  // The records in their order, and then their directories.
  std::vector<Query> queries_for(const std::vector<Entry>& records) {
    const bool watch = passes_ >= first_watching_pass;
    std::vector<Query> queries;
    std::set<std::string> parents;
    for (const Entry& entry : records) {
      queries.push_back(
          {watch ? Query::Kind::watched_value : Query::Kind::value, paths_.of(entry)});
      if (watch) watched_[queries.back().path] = entry;
      parents.insert(parent_of(queries.back().path));
    }
    for (const std::string& path : parents) queries.push_back({Query::Kind::stat, path});
    return queries;
  }

  void note_records(const std::vector<Entry>& records, const std::vector<Query>& queries,
                    std::span<Node> nodes) {
    std::map<std::string, std::optional<NodeStat>> parents;
    for (std::size_t i = records.size(); i < queries.size(); ++i)
      parents[queries[i].path] = nodes[i].stat;
    for (std::size_t i = 0; i < records.size(); ++i) {
      RecordReading& reading = readings_[records[i].key];
      reading = {std::move(nodes[i]), parents.at(parent_of(queries[i].path))};
      history_.note_record(queries[i].path, reading);
    }
  }

  Connection& connection_;
  const Paths& paths_;
  Lister& lister_;
  History history_;
  int passes_ = 0;
  std::set<Entry> doubtful_;
  std::map<std::string, Entry> watched_;  // by path
  std::set<Entry> changed_;               // perhaps since their readings
  // For this pass; the maps are by key.
  bool is_proven_ = true;
  std::map<std::string, std::shared_ptr<const Listing>> listings_;
  std::map<std::string, RecordReading> readings_;
};

}  // namespace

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
