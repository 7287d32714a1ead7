#include "core/store/ledger_view.h"

#include <algorithm>
#include <utility>

#include "core/base/errors.h"

namespace snowgun {
namespace {

constexpr std::size_t framing_bytes = 120;  // what a store's reply adds to each record
constexpr std::size_t most_keys_at_once = 100;

bool is_in_ledger_view(std::string_view key) {
  return !key.starts_with(Ledger::all_counters_prefix) &&
         !key.starts_with(Ledger::all_allowances_prefix) &&
         !key.starts_with(Ledger::all_history_prefix);
}

// The name of the last key that a page has reached; empty if it reached the end.
std::string end_of(const Page& page, const Records& records) {
  auto at = records.upper_bound(page.prefix + page.after);
  for (std::size_t count = 1; at != records.end() && at->first.starts_with(page.prefix); ++at) {
    if (count++ == page.most) return at->first.substr(page.prefix.size());
  }
  return "";
}

std::optional<ChangeLog> change_log_in(const std::optional<std::string>& text) {
  return text ? decode_if_readable<ChangeLog>(*text) : ChangeLog{};
}

}  // namespace

void LedgerView::start_from(Ledger whole) {
  ledger_ = std::move(whole);
  change_log_ = ledger_.unchanged(Ledger::changes_key).value;
  owes_every_stream_ = false;
}

void LedgerView::read_every_stream() {
  owes_every_stream_ = true;
  stream_cursor_.clear();
  settling_.clear();
  settled_.clear();
}

// As many as would fill `bytes`, going by their sizes when they were last read.
Page LedgerView::next_streams(std::size_t bytes) const {
  Page page{Ledger::stream_key(""), stream_cursor_};
  const Records& records = ledger_.records();
  for (auto at = records.upper_bound(page.prefix + page.after);
       at != records.end() && at->first.starts_with(page.prefix); ++at) {
    const std::size_t size = at->second.size() + framing_bytes;
    if (++page.most == most_keys_at_once || size >= bytes) return page;
    bytes -= size;
  }
  page.most = std::min(page.most + bytes / stream_bytes_ + 1, most_keys_at_once);
  return page;
}

Transaction LedgerView::catch_up() {
  catching_up_ = true;
  if (owes_every_stream_) return {.pages = {next_streams(sizes_.batch_bytes)}};
  Transaction reading;
  std::size_t bytes = 0;
  for (const std::string& key : owed_) {
    if (bytes >= sizes_.batch_bytes || reading.reads.size() >= most_keys_at_once) break;
    const auto known = ledger_.records().find(key);
    bytes += known != ledger_.records().end() ? known->second.size() : stream_bytes_;
    reading.reads.push_back(key);
    // A tenure without its live key would be taken for dead.
    if (const std::string tenures = Ledger::tenure_key(""); key.starts_with(tenures))
      reading.reads.push_back(Ledger::live_key(key.substr(tenures.size())));
  }
  return reading;
}

// Reading them in rotation finds what the change log does not list: other hosts' claims and new
// streams, and records that were edited by hand.
void LedgerView::add_next_streams(Transaction& transaction) {
  rotation_credit_ = std::min(rotation_credit_ + sizes_.rotation_bytes, sizes_.rotation_bytes);
  if (rotation_credit_ > 0) transaction.pages.push_back(next_streams(rotation_credit_));
}

void LedgerView::prepare(Transaction& transaction, const std::string& host,
                         const std::string& token, Peers peers) {
  std::vector<std::string>& reads = transaction.reads;
  reads.insert(reads.end(), {Ledger::meta_key, Ledger::cluster_key, Ledger::changes_key,
                             Ledger::retired_under(host)});
  if (peers == Peers::hosts)
    reads.insert(reads.end(), {Ledger::hosts_prefix, Ledger::earlier_prefix});
  if (peers >= Peers::tenures) {
    reads.insert(reads.end(), {Ledger::tenure_key(""), Ledger::live_key(""), Ledger::turn_key});
  } else if (!token.empty()) {
    reads.insert(reads.end(), {Ledger::tenure_key(token), Ledger::live_key(token)});
  }
  if (peers == Peers::sample) {
    // Tokens are random, so hosts that start from their own look at different parts.
    const std::string after = tenure_cursor_.value_or(token);
    for (const std::string& prefix : {Ledger::tenure_key(""), Ledger::live_key("")})
      transaction.pages.push_back({prefix, after, sizes_.tenures_in_sample});
  }
  const bool catches_up = std::exchange(catching_up_, false);
  if (peers != Peers::none && !catches_up && !owes_every_stream_) add_next_streams(transaction);

  call_ = {{{}, transaction.writes, reads, transaction.pages},
           Ledger::tenure_key(token),
           peers,
           catches_up};
  for (const Condition& each : transaction.conditions)
    call_.transaction.conditions.push_back({each.key});
}

void LedgerView::owe_conditions() {
  for (const Condition& each : call_.transaction.conditions) {
    if (is_in_ledger_view(each.key)) owed_.insert(each.key);
  }
}

void LedgerView::on_failure() { owe_conditions(); }

void LedgerView::set(const std::string& key, std::optional<std::string> text) {
  if (!is_in_ledger_view(key)) return;
  const bool exists = text.has_value();
  if (!ledger_.set(key, std::move(text))) return;
  changed_.insert(key);
  if (const std::string tenures = Ledger::tenure_key(""); key.starts_with(tenures)) {
    const std::string token = key.substr(tenures.size());
    settling_.erase(token);
    settled_.erase(token);
    if (!exists) read_at_.erase(token);
  }
}

// Of the keys after one name and up to another, or with none, to the prefix's end.
void LedgerView::drop_absent(const std::string& prefix, const std::string& after,
                             const std::string& last, const Records& records) {
  const Records& known = ledger_.records();
  const std::string last_key = prefix + last;
  std::vector<std::string> absent;
  for (auto at = known.upper_bound(prefix + after);
       at != known.end() && at->first.starts_with(prefix) &&
       (last.empty() || at->first <= last_key);
       ++at) {
    if (!records.contains(at->first)) absent.push_back(at->first);
  }
  for (const std::string& key : absent) set(key, std::nullopt);
}

void LedgerView::take_pages(Records& records) {
  std::string tenures_end;
  for (const Page& page : call_.transaction.pages) {
    const std::string last = end_of(page, records);
    if (is_in_ledger_view(page.prefix)) drop_absent(page.prefix, page.after, last, records);
    if (page.prefix == Ledger::tenure_key("")) tenure_cursor_ = tenures_end = last;
    if (page.prefix != Ledger::live_key("") || last.empty() ||
        (!tenures_end.empty() && tenures_end <= last))
      continue;
    // Live keys that have no tenures have cut this page short, and what lies beyond is unpaired.
    tenure_cursor_ = last;
    std::erase_if(records, [&](const auto& each) {
      return each.first.starts_with(Ledger::tenure_key("")) &&
             each.first > Ledger::tenure_key(last) && each.first != call_.own_tenure;
    });
  }
}

bool LedgerView::take(bool committed, Records& records, BootTime now) {
  const std::pair life{ledger_.meta().generation, ledger_.cluster().id};
  is_stale_ = false;
  changed_.clear();
  // It can be compared only with a Cluster that was read no later.
  ledger_.set(Ledger::lead_key, std::nullopt);
  if (committed) {
    for (Write& write : call_.transaction.writes) {
      // Other hosts' counts are never read again, and would outlast a recovery.
      if (!write.key.starts_with(Ledger::retired_prefix)) set(write.key, std::move(write.value));
    }
  } else {
    owe_conditions();
  }
  for (const std::string& key : call_.transaction.reads) {
    if (key.ends_with('/')) {
      // With the count of the host that this one was copied from, which is never read again.
      drop_absent(key.starts_with(Ledger::retired_prefix) ? Ledger::retired_prefix : key, "", "",
                  records);
      std::erase_if(owed_, [&](const std::string& each) { return each.starts_with(key); });
    } else if (owed_.erase(key); !records.contains(key)) {
      set(key, std::nullopt);
    }
  }
  std::optional<std::pair<std::string, std::string>> streams_read;  // after one, up to the other
  for (const Page& page : call_.transaction.pages) {
    if (page.prefix == Ledger::stream_key("")) streams_read = {page.after, end_of(page, records)};
  }
  take_pages(records);
  for (const auto& [key, text] : records) {
    set(key, text);
    if (const std::string tenures = Ledger::tenure_key(""); key.starts_with(tenures))
      read_at_[key.substr(tenures.size())] = now;
  }

  const bool is_first = owes_every_stream_ && streams_read && streams_read->first.empty();
  const bool owed_every_stream = owes_every_stream_;
  const bool heads_changed =
      changed_.contains(Ledger::meta_key) || changed_.contains(Ledger::cluster_key);
  if (streams_read) note_streams_read(streams_read->first, streams_read->second, records);
  if (is_first) {
    change_log_ = ledger_.unchanged(Ledger::changes_key).value;
  } else if (life != std::pair{ledger_.meta().generation, ledger_.cluster().id}) {
    read_every_stream();
  } else if (!call_.catches_up || heads_changed || changed_.contains(call_.own_tenure)) {
    // Otherwise a command that keeps changing a stream could keep the host from ever renewing.
    read_change_log();
  }
  std::erase_if(records, [](const auto& each) { return is_in_ledger_view(each.first); });
  return heads_changed || owed_every_stream != owes_every_stream_ ||
         std::ranges::any_of(changed_, [](const std::string& key) {
           return key.starts_with(Ledger::stream_key(""));
         });
}

void LedgerView::note_streams_read(const std::string& after, const std::string& last,
                                   const Records& records) {
  std::size_t bytes = 0;
  std::size_t count = 0;
  for (const auto& [key, text] : records) {
    if (!key.starts_with(Ledger::stream_key(""))) continue;
    bytes += text.size() + framing_bytes;
    ++count;
    owed_.erase(key);
  }
  if (count > 0) stream_bytes_ = bytes / count;
  if (!owes_every_stream_) rotation_credit_ -= static_cast<std::int64_t>(bytes);

  if (after.empty()) {
    settling_.clear();
    for (const auto& [token, tenure] : ledger_.tenures()) {
      if (!tenure.open) settling_.insert(token);
    }
  }
  stream_cursor_ = last;
  if (!last.empty()) return;
  settled_.merge(settling_);
  owes_every_stream_ = false;
}

void LedgerView::read_change_log() {
  const std::optional<std::string> text = ledger_.unchanged(Ledger::changes_key).value;
  if (text == change_log_) return;
  const auto before = change_log_in(std::exchange(change_log_, text));
  const auto after = change_log_in(text);
  if (!before || !after || after->origin != before->origin || after->count <= before->count ||
      after->forgotten > before->count)
    return read_every_stream();
  for (const auto& [stream, count] : after->streams) {
    const auto earlier = before->streams.find(stream);
    if (earlier == before->streams.end() || earlier->second != count)
      owed_.insert(Ledger::stream_key(stream));
  }
}

}  // namespace snowgun
