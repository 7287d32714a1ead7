#include "core/ledger/ledger.h"

#include <algorithm>
#include <utility>

namespace snowgun {
namespace {

// Most records are the same from one reading to the next, and those are not decoded again.
template <class Record>
std::map<std::string, Record> decode_under(const std::string& prefix, const Records& records,
                                           const Records& earlier,
                                           std::map<std::string, Record>& decoded_earlier) {
  std::map<std::string, Record> decoded;
  for (auto at = records.lower_bound(prefix); at != records.end() && at->first.starts_with(prefix);
       ++at) {
    std::string name = at->first.substr(prefix.size());
    const auto before = earlier.find(at->first);
    if (before != earlier.end() && before->second == at->second) {
      decoded.insert(decoded_earlier.extract(name));
    } else {
      decoded.emplace(std::move(name), decode<Record>(at->second, "the record " + at->first));
    }
  }
  return decoded;
}

template <class Record>
const Record* find_record(const std::map<std::string, Record>& records, const std::string& name) {
  const auto found = records.find(name);
  return found == records.end() ? nullptr : &found->second;
}

}  // namespace

void Ledger::load(Records records) {
  Ledger earlier = std::exchange(*this, {});
  Ledger next;
  if (const auto meta = records.find(meta_key); meta != records.end()) {
    next.meta_ = earlier.unchanged(meta_key).value == meta->second
                     ? earlier.meta_
                     : decode<Meta>(meta->second, "the record ledger/meta");
  }
  next.tenures_ = decode_under(tenure_key(""), records, earlier.records_, earlier.tenures_);
  next.streams_ = decode_under(stream_key(""), records, earlier.records_, earlier.streams_);
  next.retired_ = decode_under(retired_prefix, records, earlier.records_, earlier.retired_);
  next.records_ = std::move(records);
  *this = std::move(next);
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

// An owner whose record someone has deleted may have issued anything, so its workers stay held.
bool Ledger::is_held(const Holding& holding) const {
  const Tenure* owner = tenure(holding.owner);
  return !holding.owner.empty() && (owner == nullptr || owner->open);
}

UnixTime Ledger::ceiling_of(const Holding& holding) const {
  const Tenure* owner = tenure(holding.owner);
  return owner == nullptr ? holding.ceiling : std::max(holding.ceiling, owner->ceiling);
}

}  // namespace snowgun
