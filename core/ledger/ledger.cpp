#include "core/ledger/ledger.h"

#include <algorithm>
#include <utility>

#include "core/base/errors.h"

namespace snowgun {
namespace {

template <class Record>
const Record* find_record(const std::map<std::string, Record>& records, const std::string& name) {
  const auto found = records.find(name);
  return found == records.end() ? nullptr : &found->second;
}

}  // namespace

// Most records are the same from one reading to the next, and those are not decoded again.
template <class Record>
void Ledger::load_one(Record Ledger::*member, const std::string& key, Ledger& earlier) {
  const auto found = records_.find(key);
  if (found == records_.end()) return;
  this->*member = earlier.unchanged(key).value == found->second
                      ? std::move(earlier.*member)
                      : decode<Record>(found->second, "the record " + key);
}

template <class Record>
void Ledger::load_all(std::map<std::string, Record> Ledger::*member, const std::string& key_prefix,
                      Ledger& earlier) {
  for (auto at = records_.lower_bound(key_prefix);
       at != records_.end() && at->first.starts_with(key_prefix); ++at) {
    const auto& [key, text] = *at;
    std::string name = key.substr(key_prefix.size());
    const auto before = earlier.records_.find(key);
    if (before != earlier.records_.end() && before->second == text) {
      (this->*member).insert((earlier.*member).extract(name));
      unreadable_.insert(earlier.unreadable_.extract(key));
      continue;
    }
    try {
      (this->*member).emplace(std::move(name), decode<Record>(text, "the record " + key));
    } catch (const Error& error) {
      unreadable_.emplace(key, error.what());
    }
  }
}

void Ledger::load(Records records) {
  Ledger earlier = std::exchange(*this, {});
  Ledger next;
  next.records_ = std::move(records);
  next.load_one(&Ledger::meta_, meta_key, earlier);
  next.load_one(&Ledger::cluster_, cluster_key, earlier);
  next.load_all(&Ledger::tenures_, tenure_key(""), earlier);
  next.load_all(&Ledger::streams_, stream_key(""), earlier);
  next.load_all(&Ledger::retired_, retired_prefix, earlier);
  next.load_all(&Ledger::hosts_, hosts_prefix, earlier);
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

const Tenure* Ledger::tenure(const std::string& token) const {
  return find_record(tenures_, token);
}

const StreamRecord* Ledger::stream(const std::string& name) const {
  return find_record(streams_, name);
}

bool Ledger::is_live(const std::string& token) const { return records_.contains(live_key(token)); }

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
  return owner == nullptr ? holding.ceiling : std::max(holding.ceiling, owner->ceiling);
}

}  // namespace snowgun
