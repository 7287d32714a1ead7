// What a command is given. The kind of context that its `run` takes says where it runs:
//
//   DaemonContext   only in the daemon
//   StoreContext    in the daemon, if one is running with a file store; else in the CLI
//   HostContext     in the daemon, if one is running; else in the CLI, with the directory locked
//   LocalContext    never in the daemon
#pragma once

#include <functional>
#include <set>
#include <stop_token>

#include "control/commands/store_access.h"

namespace snowgun {

struct RunningDaemon;

enum class Effect : std::uint8_t {
  reads,
  changes,  // it takes --dry-run
  steers,   // it changes how the daemon runs, and has no dry run
};

using Warn = std::function<void(const std::string&)>;

struct DaemonContext {
  RunningDaemon& daemon;
  bool dry_run = false;
};

struct StoreContext {
  const Config& config;
  std::reference_wrapper<Store> store;
  HostState host_state;  // empty if the state directory cannot be read
  Effect effect = Effect::reads;
  bool dry_run = false;
  Warn warn;
  RunningDaemon* daemon = nullptr;  // if it runs in one
  std::stop_token stop;             // that daemon's

  // In a dry run, it writes nothing.
  [[nodiscard]] StoreEditor editor() const;
  [[nodiscard]] CommandContext at_present() const {
    return {host_state, config.store_choice(), wall_now()};
  }
  // All but the counters. Throws if there is no store, if it is not the pinned one, if it is sealed
  // and the command would change it, or if it fails the next check.
  Ledger read_checked(bool force = false) const;
  // If the store is not this host's, warns; or for a change by a host of another shared one,
  // throws unless forced.
  void check_not_stranger(const Ledger& ledger, bool force) const;
  // Throws Error if the daemon stops meanwhile.
  void pause(Nanos span) const;
  // After a change to the streams with these keys. Returns the hosts that did not follow.
  [[nodiscard]] std::set<std::string> wait_for_hosts(const std::set<std::string>& keys) const;
};

// For a command that replaces the host's state. Its dry run needs no lock, and runs in the CLI.
struct HostContext : StoreContext {
  const StateDir& directory;
};

// The command opens what it needs. A running daemon keeps it from locking the state directory.
struct LocalContext {
  const Config& config;
  bool dry_run = false;
};

}  // namespace snowgun
