// The store's rules, carried out in memory. The file store and the simulated store are built on it.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "core/kv/store_protocol.h"

namespace snowgun {

class MemoryStore {
 public:
  // Called with a transaction's writes before they take effect. If it throws, they do not.
  using Persist = std::function<void(const std::vector<Write>&)>;

  explicit MemoryStore(Records records = {}) : records_(std::move(records)) {}

  StoreReply execute(const StoreRequest& request, BootTime now, const Persist& persist = {});

  void revoke(LeaseId lease);
  [[nodiscard]] std::vector<LeaseId> leases() const;
  [[nodiscard]] const Records& records() const noexcept { return records_; }
  [[nodiscard]] bool is_leased(const std::string& key) const { return leased_.contains(key); }

 private:
  struct Lease {
    Nanos ttl;
    BootTime ends;
  };

  StoreReply transact(const Transaction& transaction, const Persist& persist);
  [[nodiscard]] bool holds(const Condition& condition) const;
  void apply(const Write& write);

  Records records_;
  std::map<LeaseId, Lease> leases_;
  std::map<std::string, LeaseId> leased_;
  std::int64_t leases_granted_ = 0;
};

}  // namespace snowgun
