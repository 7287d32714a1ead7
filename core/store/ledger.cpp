#include "core/store/ledger.h"

#include <algorithm>
#include <utility>

#include "core/base/crc32c.h"
#include "core/base/errors.h"

namespace snowgun {
namespace {

template <class Record>
const Record* find_record(const std::map<std::string, Record>& records, const std::string& name) {
  const auto found = records.find(name);
  return found == records.end() ? nullptr : &found->second;
}

}  // namespace

template <class Record>
void Ledger::set_in(std::map<std::string, Record>& group, const std::string& key_prefix,
                    const std::string& key, const std::optional<std::string>& text) {
  if (!key.starts_with(key_prefix)) return;
  std::string name = key.substr(key_prefix.size());
  group.erase(name);
  unreadable_.erase(key);
  try {
    if (text) group.emplace(std::move(name), decode<Record>(*text, "the record " + key));
  } catch (const Error& error) {
    unreadable_.emplace(key, error.what());
  }
}

bool Ledger::set(const std::string& key, std::optional<std::string> text) {
  const auto found = records_.find(key);
  if (found == records_.end() ? !text : found->second == text) return false;
  if (key == meta_key) meta_ = text ? decode<Meta>(*text, "the record " + key) : Meta{};
  if (key == cluster_key) cluster_ = text ? decode<Cluster>(*text, "the record " + key) : Cluster{};
  if (key != fence_key) set_in(tenures_, tenure_key(""), key, text);
  set_in(streams_, stream_key(""), key, text);
  set_in(retired_, retired_prefix, key, text);
  set_in(earlier_, earlier_prefix, key, text);
  set_in(hosts_, hosts_prefix, key, text);
  if (text) {
    records_.insert_or_assign(found, key, std::move(*text));
  } else {
    records_.erase(found);
  }
  return true;
}

void Ledger::load(Records records) {
  *this = {};
  Ledger next;
  for (auto& each : records) next.set(each.first, std::move(each.second));
  *this = std::move(next);
}

bool Ledger::has_unreadable_under(const std::string& key_prefix) const {
  const auto first = unreadable_.lower_bound(key_prefix);
  return first != unreadable_.end() && first->first.starts_with(key_prefix);
}

Condition Ledger::unchanged(const std::string& key) const {
  const auto found = records_.find(key);
  return {key, found == records_.end() ? std::nullopt : std::optional(found->second)};
}

LogLead Ledger::lead() const {
  const auto found = records_.find(lead_key);
  return found == records_.end() ? LogLead{}
                                 : decode_if_readable<LogLead>(found->second).value_or(LogLead{});
}

const Tenure* Ledger::tenure(const std::string& token) const {
  return find_record(tenures_, token);
}

const StreamRecord* Ledger::stream(const std::string& name) const {
  return find_record(streams_, name);
}

bool Ledger::is_live(const std::string& token) const { return records_.contains(live_key(token)); }

bool Ledger::is_running(const std::string& token) const {
  const Tenure* stored = tenure(token);
  return stored != nullptr && stored->open && is_live(token);
}

std::uint64_t Ledger::commits_of(const std::string& host) const {
  std::uint64_t commits = 0;
  for (const auto* group : {&tenures_, &retired_}) {
    for (const auto& [token, each] : *group) {
      if (each.host == host) commits = std::max(commits, each.commits);
    }
  }
  return commits;
}

// An owner whose record is gone or unreadable may have issued anything, so its workers stay held.
bool Ledger::is_held(const Holding& holding) const {
  const Tenure* owner = tenure(holding.owner);
  return !holding.owner.empty() && (owner == nullptr || owner->open);
}

UnixTime Ledger::ceiling_of(const Holding& holding) const {
  const Tenure* owner = tenure(holding.owner);
  if (owner == nullptr) return holding.ceiling;
  UnixTime ceiling = owner->ceiling_for(holding.is_covered);
  // The operator has stated that its host has since taken a new tenure, or is dead.
  if (meta().has_recovery_record() && meta().recovery.is_accounted_for &&
      owner->generation != meta().generation)
    ceiling = std::max(owner->ceiling_for(false), std::min(ceiling, meta().floor));
  return std::max(holding.ceiling, ceiling);
}

void add_fence(Transaction& transaction, const Ledger& ledger) {
  if (transaction.writes.empty() || ledger.records().contains(Ledger::fence_key)) return;
  if (ledger.has_meta() ||
      std::ranges::count(transaction.writes, Ledger::meta_key, &Write::key) > 0)
    transaction.writes.push_back({Ledger::fence_key, R"({"format":2})"});
}

void log_changes(Transaction& transaction, const Ledger& ledger) {
  const std::string streams = Ledger::stream_key("");
  std::optional<ChangeLog> log;
  for (const Write& write : transaction.writes) {
    if (!write.key.starts_with(streams)) continue;
    if (!log) {
      const auto text = ledger.unchanged(Ledger::changes_key).value;
      // A record never reads the same twice, so the first one written can name a new log.
      log = text ? decode<ChangeLog>(*text, "the record changes")
                 : ChangeLog{crc32c(write.key + write.value.value_or("")) + std::uint64_t{1}};
    }
    log->note(write.key.substr(streams.size()));
  }
  if (!log) return;
  transaction.conditions.push_back(ledger.unchanged(Ledger::changes_key));
  transaction.writes.push_back({Ledger::changes_key, encode(*log)});
}

}  // namespace snowgun
