// One transaction's worth of work on counters: those to look up, to make, and to reserve from.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "core/ledger/ledger.h"

namespace snowgun {

// A counter's record, with the text that a write must be conditional on.
struct StoredCounter {
  std::optional<std::string> text;  // none if it is new
  CounterRecord record;
};

class Reservations {
 public:
  explicit Reservations(const Ledger& ledger) : ledger_(ledger) {}

  void look_up(const std::string& key) { reads_.insert(key); }
  // Enters a new counter in its stream's record. False if there is no room for another tenant.
  bool add_counter(const StreamSpec& spec, const StreamIdentity& identity, std::uint64_t tenant);

  // The first position that is free, after what has been reserved here so far.
  [[nodiscard]] std::uint64_t next_position(const std::string& stream, const std::string& key,
                                            const StoredCounter& stored) const;
  // Reserves every position below `end`.
  void reserve(const std::string& stream, const std::string& key, const StoredCounter& stored,
               std::uint64_t end);
  [[nodiscard]] bool reserves_from(const std::string& key) const { return counters_.contains(key); }

  // The keeper adds operations of its own, and the next counter may take three.
  [[nodiscard]] bool is_full() const noexcept {
    return counters_.size() + streams_.size() + reads_.size() >= max_transaction_size - 10;
  }
  [[nodiscard]] Transaction transaction() const;

 private:
  const Ledger& ledger_;
  std::map<std::string, StoredCounter> counters_;  // the old text, with the new record
  std::map<std::string, StreamRecord> streams_;
  std::set<std::string> reads_;
};

}  // namespace snowgun
