// Whether a store is the one that a host's state belongs to, and still has all that it had.
// Each host counts its commits both in the store and in its own state, and remembers the store's
// cluster id. Within one generation of one cluster, the store's count is never lower.
#pragma once

#include <string>

#include "core/records/host_state.h"
#include "core/store/ledger.h"

namespace snowgun {

// The store that a configuration names.
struct StoreChoice {
  std::string name;  // its kind and namespace, as in HostState::store
  StoreAddress address;
  ClusterId pinned{};
  std::string state_dir;          // for messages
  bool is_demonstration = false;  // there is no configuration file

  // Whether that address has an endpoint in common with this one, or neither has any.
  [[nodiscard]] bool is_at(const StoreAddress& other) const;
  // For messages.
  [[nodiscard]] std::string describe(ClusterId id) const;
};

enum class Standing : std::uint8_t {
  member,
  rolled_back,  // restored or wiped: every host stops
  // In the rest, this host refuses alone.
  no_store,     // nobody has made one there
  stranger,     // its state is of another store
  not_pinned,   // the store is not the one that `store.cluster` names
  left_behind,  // the cluster has moved to another store
  move_lost,    // the store was recovered from before a move
};

// Whether an operator has made the store. Only a demonstration can do with less.
bool is_made(const Ledger& ledger, const StoreChoice& store);

Standing standing_in(const Ledger& ledger, const HostState& host_state, const StoreChoice& store);

// From the host's own past alone, whatever pin, mark or seal the store has: a member, a stranger,
// or one whose writes have been rolled back.
Standing standing_by_history(const Ledger& ledger, const HostState& host_state,
                             const StoreChoice& store);

// Whether the store's own log shows that it was restored, or copied, since its last recovery.
bool is_restored(const Ledger& ledger);
// That, or a host has marked it as rolled back, or its last recovery did not allow for cover.
bool needs_recovery(const Ledger& ledger);

// The host has issued nothing later. With a file store, its state can be a few commits behind.
UnixTime last_ceiling(const HostState& host_state, const Ledger& ledger);

// Whether the host saw hosts arriving here, and the store shows neither that move nor its end.
bool has_lost_move_in(const Cluster& cluster, const HostState& host_state);

// Whether no id has come from the store, and no move has begun.
bool is_unserved(const Ledger& ledger);

// Has such a store wait for a move, and serve nothing. No writes for any other.
Transaction plan_awaiting(const Ledger& ledger, ClusterId fresh, UnixTime now);

// What is wrong, and what to type. Empty for a member.
std::string explain_standing(Standing standing, const Ledger& ledger, const HostState& host_state,
                             const StoreChoice& store);

// Marks the store, which stops every host until `store recover`, and tells that of the longest
// cover that the caller knows of. No writes if both are done.
Transaction plan_rollback_mark(const Ledger& ledger, const std::string& noticed_by, UnixTime now,
                               std::int64_t cover_ms);

// What a member writes so that the store has a cluster id and its log's lead, and clients that knew
// it by `remembered` still accept it. No writes if that is so already.
Transaction plan_cluster_id(const Ledger& ledger, ClusterId remembered, ClusterId fresh,
                            UnixTime now);

}  // namespace snowgun
