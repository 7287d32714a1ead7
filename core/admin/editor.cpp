#include "core/admin/editor.h"

#include <algorithm>

#include "core/base/errors.h"
#include "core/base/text.h"

namespace snowgun {
namespace {

constexpr int most_conflicts = 50;
constexpr std::size_t records_per_page = 5000;

void require_unchanged(Transaction& transaction, const Ledger& ledger, const std::string& key) {
  if (std::ranges::count(transaction.conditions, key, &Condition::key) == 0)
    transaction.conditions.push_back(ledger.unchanged(key));
}

}  // namespace

StoreEditor StoreEditor::rehearsal() const {
  StoreEditor copy = *this;
  if (!copy.rehearsed_) copy.rehearsed_.emplace();
  return copy;
}

StoreEditor::Keys StoreEditor::everything(const std::string& host) {
  Keys keys{Ledger::prefix, Ledger::hosts_prefix, Ledger::lead_key};
  if (!host.empty()) keys.push_back(Ledger::retired_under(host));
  return keys;
}

StoreEditor::Keys StoreEditor::stream_and_tenures(const std::string& key) {
  return {Ledger::stream_key(key), Ledger::tenure_key("")};
}

void StoreEditor::overlay(const std::string& key_or_prefix, Records& records) const {
  if (!rehearsed_) return;
  for (auto at = rehearsed_->lower_bound(key_or_prefix);
       at != rehearsed_->end() && is_read_by(key_or_prefix, at->first); ++at) {
    const auto& [key, value] = *at;
    if (value) {
      records[key] = *value;
    } else {
      records.erase(key);
    }
  }
}

Ledger StoreEditor::read(Keys keys) const {
  keys.insert(keys.end(), {Ledger::meta_key, Ledger::cluster_key, Ledger::changes_key});
  Records records = transact_({.reads = keys}).records;
  for (const std::string& key : keys) overlay(key, records);
  Ledger ledger;
  ledger.load(std::move(records));
  return ledger;
}

Records StoreEditor::read_all(const std::string& prefix) const {
  Records records;
  for (bool more = true; more;) {
    const std::string after = records.empty() ? "" : records.rbegin()->first.substr(prefix.size());
    Records found = transact_({.pages = {{prefix, after, records_per_page}}}).records;
    more = found.size() == records_per_page;
    records.merge(found);
  }
  overlay(prefix, records);
  return records;
}

bool StoreEditor::change(const Keys& keys, const Plan& plan) {
  for (int attempt = 0; attempt < most_conflicts; ++attempt) {
    const Ledger ledger = read(keys);
    Transaction transaction = plan(ledger);
    if (transaction.writes.empty()) return false;
    log_changes(transaction, ledger);
    if (rehearsed_) {
      for (const Write& write : transaction.writes) (*rehearsed_)[write.key] = write.value;
      return true;
    }
    require_unchanged(transaction, ledger, Ledger::meta_key);
    require_unchanged(transaction, ledger, Ledger::cluster_key);
    for (const Write& write : transaction.writes) require_unchanged(transaction, ledger, write.key);
    if (transact_(transaction).outcome == StoreReply::Outcome::done) return true;
  }
  throw Error("the records kept changing meanwhile; try again");
}

bool StoreEditor::change_stream(const std::string& key,
                                const std::function<void(StreamRecord&, const Ledger&)>& edit) {
  return change(stream_and_tenures(key), [&](const Ledger& ledger) -> Transaction {
    StreamRecord record = stored_stream(ledger, key);
    edit(record, ledger);
    Write write{Ledger::stream_key(key), encode(record)};
    if (write.value == ledger.unchanged(write.key).value) return {};
    return {.writes = {std::move(write)}};
  });
}

Write touch_meta(const Ledger& ledger) {
  Meta meta = ledger.meta();
  meta.floor += 1ns;
  return {Ledger::meta_key, encode(meta)};
}

const StreamRecord& stored_stream(const Ledger& ledger, const std::string& key) {
  if (const StreamRecord* record = ledger.stream(key)) return *record;
  const auto unreadable = ledger.unreadable().find(Ledger::stream_key(key));
  if (unreadable != ledger.unreadable().end()) throw Error("{}", unreadable->second);
  throw Error("the store has no stream {}; `snowgun streams` lists those that it has", quote(key));
}

}  // namespace snowgun
