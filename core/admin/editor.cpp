#include "core/admin/editor.h"

#include <algorithm>
#include <set>
#include <span>

#include "core/admin/receipts.h"
#include "core/base/errors.h"
#include "core/base/text.h"

namespace snowgun {
namespace {

constexpr int most_conflicts = 50;
constexpr std::size_t records_per_page = 5000;
constexpr std::size_t bytes_per_batch = 512 << 10;  // of old and new values together

void require_unchanged(Transaction& transaction, const Ledger& ledger, const std::string& key) {
  if (std::ranges::count(transaction.conditions, key, &Condition::key) == 0)
    transaction.conditions.push_back(ledger.unchanged(key));
}

// Plans at least one step, each from what those before it have left. Returns how many.
std::size_t plan_batch(std::span<const StoreEditor::Step> steps, Ledger ledger,
                       Transaction& transaction) {
  std::map<std::string, std::optional<std::string>> written;
  std::size_t planned = 0;
  for (std::size_t bytes = 0; planned < steps.size(); ++planned) {
    Transaction step{.writes = steps[planned].plan(ledger)};
    for (const Write& write : step.writes) step.conditions.push_back(ledger.unchanged(write.key));
    bytes += step.bytes();
    if (planned > 0 && bytes > bytes_per_batch) break;
    for (Write& write : step.writes) {
      if (planned + 1 < steps.size()) ledger.set(write.key, write.value);
      written[write.key] = std::move(write.value);
    }
  }
  for (auto& [key, value] : written) transaction.writes.push_back({key, std::move(value)});
  return planned;
}

}  // namespace

StoreEditor StoreEditor::rehearsal() const {
  StoreEditor copy = *this;
  if (!copy.rehearsed_) copy.rehearsed_.emplace();
  return copy;
}

StoreEditor::Keys StoreEditor::everything(const std::string& host) {
  Keys keys{Ledger::prefix, Ledger::hosts_prefix, Ledger::earlier_prefix, Ledger::lead_key};
  if (!host.empty()) keys.push_back(Ledger::retired_under(host));
  return keys;
}

StoreEditor::Step StoreEditor::edit_stream(const std::string& key, StreamEdit edit) {
  return {{Ledger::stream_key(key), Ledger::tenure_key("")},
          [key, edit = std::move(edit)](const Ledger& ledger) -> std::vector<Write> {
            StreamRecord record = stored_stream(ledger, key);
            edit(record, ledger);
            Write write{Ledger::stream_key(key), encode(record)};
            if (write.value == ledger.unchanged(write.key).value) return {};
            return {std::move(write)};
          }};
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

bool StoreEditor::change(Keys keys, const Plan& plan) {
  keys.insert(keys.end(), {receipts_key, Ledger::fence_key});
  std::string receipt;
  for (int attempt = 0; attempt < most_conflicts; ++attempt) {
    const Ledger ledger = read(keys);
    // The refusal may have been of a second sending, after the first had been carried out.
    if (attempt > 0 && has_receipt(ledger, receipt)) return true;
    Transaction transaction = plan(ledger);
    if (transaction.writes.empty()) return false;
    log_changes(transaction, ledger);
    if (rehearsed_) {
      for (const Write& write : transaction.writes) (*rehearsed_)[write.key] = write.value;
      return true;
    }
    receipt = add_receipt(transaction, ledger);
    add_fence(transaction, ledger);
    require_unchanged(transaction, ledger, Ledger::meta_key);
    require_unchanged(transaction, ledger, Ledger::cluster_key);
    for (const Write& write : transaction.writes) require_unchanged(transaction, ledger, write.key);
    if (transact_(transaction).outcome == StoreReply::Outcome::done) return true;
  }
  throw Error("the records kept changing meanwhile; try again");
}

bool StoreEditor::change_all(const Steps& steps) {
  bool changed = false;
  for (std::span<const Step> left = steps; !left.empty();) {
    std::set<std::string> keys;
    std::size_t count = 0;
    do {
      keys.insert(left[count].keys.begin(), left[count].keys.end());
    } while (++count < left.size() && keys.size() + left[count].keys.size() <= most_writes);
    std::size_t planned = 0;
    changed |= change({keys.begin(), keys.end()}, [&](const Ledger& ledger) {
      Transaction transaction;
      planned = plan_batch(left.first(count), ledger, transaction);
      return transaction;
    });
    left = left.subspan(planned);
  }
  return changed;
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
