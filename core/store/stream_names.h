// Which stored stream a configured one is. A stream's records keep the name that it first had, its
// key. Each later name is a record that points there, so no name can begin a second sequence.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "core/store/ledger.h"

namespace snowgun {

// The name itself, unless it is stored as an alias.
std::string key_of(const Ledger& ledger, std::string name);

// The keys of those names that are stored.
std::set<std::string> keys_of(const Ledger& ledger, const std::vector<std::string>& names);

struct Binding {
  std::string key;
  std::string conflict;     // why what is stored forbids serving it, if it does
  bool complete = true;     // false until plan_binding has been carried out
  bool is_awaited = false;  // the only conflict is that the store waits for a move

  [[nodiscard]] bool is_usable() const noexcept { return complete && conflict.empty(); }
};

// The first name is the key of a stream that is new.
Binding bind_stream(const Ledger& ledger, const std::vector<std::string>& names,
                    const StreamIdentity& identity);

// Points every name at the key, and brings a retired stream back. For a binding with no conflict.
Transaction plan_binding(const Ledger& ledger, const std::string& key,
                         const std::vector<std::string>& names, const StreamIdentity& identity,
                         bool vouched);

// Whether an operator has said that the stream is no rename, and no host has served it since.
bool is_vouched_for(const Ledger& ledger, const std::string& key);

// Throws ConfigError if the stream is recorded otherwise.
void check_identity(const Ledger& ledger, const StreamSpec& spec);

// Why a store that does not have the stream may not begin it, if it may not.
std::string doubt_about(const StreamSpec& spec);
// As check_identity, and it throws for such a doubt too.
void check_servable(const Ledger& ledger, const StreamSpec& spec);

StreamRecord alias_record(const std::string& key);

// Whether the host served it, under the key that it had then: a merge or a move may change that.
bool lists_stream(const Ledger& ledger, const HostRecord& host, const std::string& key);

// The names of the running hosts that serve the stream. The ledger must include the host records.
std::set<std::string> hosts_serving(const Ledger& ledger, const std::string& key);

}  // namespace snowgun
