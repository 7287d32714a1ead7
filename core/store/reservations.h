// One transaction's worth of work on counters: those to look up, to make, to reserve from and to
// give back to.
//
// A stream's record counts its tenants, so hosts that make tenants at once would all have to write
// it. A host can count several ahead instead, as its allowance, and make those without it.
// Invariant: the record's count is the counters that exist, plus every allowance.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "core/store/ledger.h"

namespace snowgun {

// A record, with the text that a write must be conditional on.
template <class Record>
struct Stored {
  std::optional<std::string> text;  // none if it is new
  Record record;
};
using StoredCounter = Stored<CounterRecord>;
using StoredAllowance = Stored<Allowance>;

// What a host knows of a stream's room for tenants.
struct TenantRoom {
  std::string key;  // of its own allowance
  StoredAllowance own;
  bool is_contested = false;                      // other hosts have been making tenants too
  std::map<std::string, StoredAllowance> others;  // by key; read only when the stream seems full
  std::optional<std::uint64_t> exact_count;       // at which there was no allowance
};

class Reservations {
 public:
  explicit Reservations(const Ledger& ledger) : ledger_(ledger) {}

  void look_up(const std::string& key) { reads_.insert(key); }
  void look_up_allowances(const std::string& stream) { allowances_read_.insert(stream); }
  // Counts a new counter. False if there is no room for another tenant.
  bool add_counter(const StreamSpec& spec, const StreamIdentity& identity, std::uint64_t tenant,
                   const TenantRoom& room);
  // Whether the next tenant should wait for a new allowance.
  [[nodiscard]] bool wants_allowance(const StreamSpec& spec, const TenantRoom& room) const;
  void take_allowance(const StreamSpec& spec, const TenantRoom& room);
  // Takes what is left of an allowance out of its stream's count.
  void end_allowance(const std::string& stream, const std::string& key,
                     const StoredAllowance& allowance);

  // After what has been reserved here so far.
  [[nodiscard]] const CounterRecord& latest(const std::string& key,
                                            const StoredCounter& stored) const;
  // The first position that is free, after what has been reserved here so far.
  [[nodiscard]] std::uint64_t next_position(const std::string& stream, const std::string& key,
                                            const StoredCounter& stored) const;
  // Reserves every position below `end`. Returns the record that is to be written.
  CounterRecord reserve(const std::string& stream, const std::string& key,
                        const StoredCounter& stored, std::uint64_t end, UnixTime paced_until,
                        std::uint64_t max);
  // Frees every position from `first`.
  void give_back(const std::string& stream, const std::string& key, const StoredCounter& stored,
                 std::uint64_t first, UnixTime paced_until);

  [[nodiscard]] bool reserves_from(const std::string& key) const { return counters_.contains(key); }
  [[nodiscard]] bool writes_record_of(const std::string& stream) const {
    return streams_.contains(stream);
  }
  [[nodiscard]] bool empty() const noexcept { return reads_.empty() && counters_.empty(); }
  // The keeper adds operations of its own, and the next counter may take seven.
  [[nodiscard]] bool is_full() const noexcept {
    return counters_.size() + streams_.size() + allowances_.size() + reads_.size() +
               allowances_read_.size() >=
           max_transaction_size - 16;
  }
  [[nodiscard]] Transaction transaction() const;

  static constexpr std::size_t allowances_at_once = 32;

 private:
  [[nodiscard]] std::uint64_t tenants_counted(const std::string& stream) const;
  [[nodiscard]] const StoredAllowance& allowance_in(const TenantRoom& room) const;
  [[nodiscard]] std::uint64_t allowance_size(const StreamSpec& spec) const;
  StreamRecord& record_of(const std::string& stream, const StreamIdentity& identity = {});

  const Ledger& ledger_;
  // Each has the old text, with the new record.
  std::map<std::string, StoredCounter> counters_;
  std::map<std::string, StoredAllowance> allowances_;
  std::map<std::string, StreamRecord> streams_;
  std::set<std::string> reads_;
  std::set<std::string> allowances_read_;  // of these streams
};

}  // namespace snowgun
