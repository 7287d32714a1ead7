// What operators' commands work with: the store, and what is known of the host that they run on.
#pragma once

#include <functional>

#include "control/commands/command_socket.h"
#include "control/config/config.h"
#include "control/store/store.h"
#include "core/admin/store_life.h"

namespace snowgun {

// Tries every endpoint in turn if need be, and throws Error. The transaction must be safe to
// repeat.
StoreReply insist(Store& store, const Transaction& transaction);

// The store must outlive it.
StoreEditor editor_for(Store& store);

// One try at all but the counters. Nothing if the store does not answer.
std::optional<Ledger> try_to_read(Store& store, const std::string& host = "");

// A reading of the store that the host remembers, if that has the same name as the configured one
// but another address, and still answers.
std::optional<Ledger> read_earlier_address(const Config& config, const HostState& host_state);

// No sound clock sets a ceiling later than this.
UnixTime latest_sound_ceiling();

void sleep_for(Nanos span);

struct StoreCommand {
  const AdminCommand& command;
  const Config& config;
  Store& store;
  HostState host_state;  // empty if the state directory cannot be read
  bool in_daemon = false;
  std::function<void(const std::string&)> warn;

  [[nodiscard]] bool has(const std::string& argument) const {
    return command.arguments.contains(argument);
  }
  [[nodiscard]] const std::string& at(const std::string& argument) const {
    return command.arguments.at(argument);
  }
  // In a dry run, it writes nothing.
  [[nodiscard]] StoreEditor editor() const;
  [[nodiscard]] CommandContext vantage() const { return {host_state, config.store_choice(), wall_now()}; }
  // Throws if there is no store, or it is not the pinned one, or it fails the next check.
  void check_store(const Ledger& ledger) const;
  // If the store is not this host's, warns; or for a change by a host of another shared one,
  // throws.
  void check_not_stranger(const Ledger& ledger) const;
  // The names of those that did not follow.
  [[nodiscard]] std::set<std::string> wait_for_hosts(const std::string& key) const;
};

}  // namespace snowgun
