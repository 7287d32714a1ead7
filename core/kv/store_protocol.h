// What the lease logic asks of a store, as plain data: read, compare-and-swap, lease.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/base/times.h"

namespace snowgun {

// etcd's limit, for conditions and for writes and reads together.
inline constexpr std::size_t max_transaction_size = 128;
// Of keys and values. etcd takes a request of 1.5 MiB, and is sent the conditions' values too.
// ZooKeeper takes 1 MiB, and is not. The rest of each is for the namespace and the framing.
inline constexpr std::size_t max_transaction_bytes = 1'500'000;
inline constexpr std::size_t max_written_bytes = 950'000;
// For a plan that others will join: the rest is for the Meta, the Cluster and a tenure.
inline constexpr std::size_t max_planned_bytes = max_transaction_bytes - 20'000;

enum class LeaseId : std::int64_t { none = 0 };

using Records = std::map<std::string, std::string, std::less<>>;

// The key has exactly this value, or with none, is absent.
struct Condition {
  std::string key;
  std::optional<std::string> value;
};

// With no value, a deletion. With a lease, the key vanishes when the lease ends.
struct Write {
  std::string key;
  std::optional<std::string> value;
  LeaseId lease = LeaseId::none;
};

// The first `most` keys that start with `prefix` and sort after `prefix + after`.
struct Page {
  std::string prefix;  // ends in '/'
  std::string after;
  std::size_t most = 0;
};

inline bool is_read_by(std::string_view read, std::string_view key) noexcept {
  return read.ends_with('/') ? key.starts_with(read) : key == read;
}

// Atomic. The writes happen only if every condition holds; the reads happen afterwards either way.
struct Transaction {
  std::vector<Condition> conditions;
  std::vector<Write> writes;
  std::vector<std::string> reads;  // one that ends in '/' reads every key under it
  std::vector<Page> pages;

  // Adds the other's operations.
  void join(Transaction other);
  [[nodiscard]] std::size_t bytes() const noexcept;
  // Which limit it exceeds, if any. No store takes such a transaction.
  [[nodiscard]] std::optional<std::string> excess() const;
};

struct StoreRequest {
  enum class Kind : std::uint8_t { transact, grant_lease, keep_alive };

  Kind kind = Kind::transact;
  Transaction transaction;
  Nanos ttl{};                    // grant_lease
  LeaseId lease = LeaseId::none;  // keep_alive
};

// A request may reach the store twice, since HTTP sends it again when a connection turns out to
// have closed. So even a transaction that is refused may have been applied.
struct StoreReply {
  enum class Outcome : std::uint8_t {
    done,
    refused,   // a condition failed, or the lease to keep alive has ended
    failed,    // no answer, or an error: a write may have been applied, or may be yet
    no_space,  // failed, for want of room
  };

  Outcome outcome = Outcome::done;
  Records records;
  LeaseId lease = LeaseId::none;
  std::string error;
  std::optional<UnixTime> clock;  // the store's, if it has its own; perhaps only to the second

  [[nodiscard]] bool answered() const noexcept {
    return outcome == Outcome::done || outcome == Outcome::refused;
  }
  static StoreReply failure(std::string error, bool for_space = false) {
    return {.outcome = for_space ? Outcome::no_space : Outcome::failed, .error = std::move(error)};
  }
};

}  // namespace snowgun
