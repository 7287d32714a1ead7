// How operators' commands read a store and change it. A command is a series of transactions. Each
// leaves the store safe, so a command that is interrupted can simply be run again.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/store/ledger.h"

namespace snowgun {

// Returns the store's answer, or throws Error. It may send the transaction more than once.
using Transact = std::function<StoreReply(const Transaction&)>;

class StoreEditor {
 public:
  using Keys = std::vector<std::string>;
  using Plan = std::function<Transaction(const Ledger&)>;
  using StreamEdit = std::function<void(StreamRecord&, const Ledger&)>;

  // A change that can share a transaction. It writes only records that it names in `keys`.
  struct Step {
    Keys keys;
    std::function<std::vector<Write>(const Ledger&)> plan;
  };
  using Steps = std::vector<Step>;

  // For one plan. The rest of a transaction is for what the editor adds.
  static constexpr std::size_t most_writes = max_transaction_size - 8;

  explicit StoreEditor(Transact transact) : transact_(std::move(transact)) {}

  // Reads the same store, but keeps its writes to itself. That makes a dry run exact.
  [[nodiscard]] StoreEditor rehearsal() const;

  [[nodiscard]] bool is_rehearsal() const noexcept { return rehearsed_.has_value(); }

  // All but the counters. With a host's id, also what holds its count of commits.
  static Keys everything(const std::string& host = "");
  // The stream must exist. `edit` is given a reading of its record and of the tenures.
  static Step edit_stream(const std::string& key, StreamEdit edit);

  // The Meta, the Cluster and the change log are always read too.
  [[nodiscard]] Ledger read(Keys keys = everything()) const;
  // Any number of records, a page at a time, and so not at one instant.
  [[nodiscard]] Records read_all(const std::string& prefix) const;

  // Plans from a new reading of `keys` until the plan is carried out, which happens once even if a
  // reply is lost. It is conditional on the Meta, the Cluster and each record that it writes. False
  // if it had no writes.
  bool change(Keys keys, const Plan& plan);

  // The same for each step in turn, with as many in one transaction as fit.
  bool change_all(const Steps& steps);

  bool change_stream(const std::string& key, StreamEdit edit) {
    return change_all({edit_stream(key, std::move(edit))});
  }

 private:
  void overlay(const std::string& key_or_prefix, Records& records) const;

  Transact transact_;
  std::optional<std::map<std::string, std::optional<std::string>>> rehearsed_;
};

// Every write of a host is conditional on the Meta. Once this is written, none that was planned
// from an earlier reading can land.
Write touch_meta(const Ledger& ledger);

// Throws Error if it is absent or cannot be read.
const StreamRecord& stored_stream(const Ledger& ledger, const std::string& key);

}  // namespace snowgun
