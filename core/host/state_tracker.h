// What this host must remember of its own past, and whether its state directory has all of it.
#pragma once

#include <deque>
#include <optional>
#include <string>

#include "core/base/random.h"
#include "core/clock/discipline.h"
#include "core/host/stream_table.h"
#include "core/store/standing.h"

namespace snowgun {

// 16 hexadecimal digits, to name a host or a tenure.
std::string random_token(Random& random);

// What a host that starts with this state knows of the time.
ClockBounds clock_bounds(const HostState& host_state, const std::string& boot_id, Nanos lease,
                         Nanos max_offset);

class StateTracker {
 public:
  // A host that is new, or a copy, gets its id here.
  // If it `resumes`, the state's line goes on, and its ceiling is all that has been issued.
  StateTracker(HostState saved, Random& random, bool resumes = false);

  [[nodiscard]] const HostState& host_state() const noexcept { return host_state_; }
  // What it writes to the store under. A copy's state has the original's until its first tenure.
  [[nodiscard]] const std::string& id() const noexcept { return id_; }
  // What its tenures are marked with.
  [[nodiscard]] const std::string& line() const noexcept { return line_; }
  // Before its cores were last given ranges anew, this host issued nothing later.
  [[nodiscard]] UnixTime floor() const noexcept { return floor_; }

  // No permit may reach past it, and none before it is saved.
  [[nodiscard]] UnixTime mark() const noexcept { return host_state_.ceiling; }
  void raise_mark(UnixTime time, const Moment& moment, const std::string& boot_id);

  // For each reading of its own store. The first supplies the commits that a crash left unsaved.
  void note_reading(const Ledger& ledger);
  [[nodiscard]] bool has_read() const noexcept { return has_read_; }
  // The store has shown us our tenure. `boot_id` is the kernel's.
  void note_tenure(const std::string& token, const Ledger& ledger, const StoreChoice& store,
                   const Moment& moment, const std::string& boot_id);
  void note_streams(const std::deque<HostStream>& streams, const Ledger& ledger);
  // Remembers the other hosts that are running.
  void note_peers(const Ledger& ledger);
  void forget_peer(const std::string& id) { host_state_.peers.erase(id); }
  // That commit has reserved a block which ends there.
  void note_reserved(const HostStream& stream, std::uint64_t end, std::uint64_t commit);
  // For a reading of every tenure. It must be saved before the host commits to a recovered store.
  void note_recovery(const Ledger& ledger);
  // Forgets the losses that the store has made up for. It needs every stream's record.
  void note_raised(const Ledger& ledger);
  // Takes what halting the cores returned, and brings the floor and the mark to that.
  void note_halt(UnixTime last_admitted);
  // The operator has given up the order of this host's ids. It no longer knows how far its tenures
  // went, so it begins a new line, and lowers none of their ceilings.
  void forget_past(Random& random) {
    floor_ = host_state_.ceiling = {};
    line_ = random_token(random);
  }
  // The stream's entry in HostState::counters.
  std::string& counter_served_from(const std::string& stream) {
    return host_state_.counters[stream];
  }

  [[nodiscard]] bool is_saved() const { return on_disk_ == host_state_; }
  // Whether all that the disk lacks is a later commit of the same tenure. A store on that same disk
  // has that too, so cores need not wait for it to be saved.
  [[nodiscard]] bool lacks_only_commits() const;
  // Returns what to save. Until finish_save() the disk's content is unknown, since a save that
  // fails may still have replaced the file.
  const HostState& begin_save();
  void finish_save() { on_disk_ = saving_; }

 private:
  void note_clock(const Moment& moment, const std::string& boot_id);

  HostState host_state_;
  std::string id_;
  std::string line_;
  UnixTime floor_;
  bool resumes_;
  bool has_read_ = false;
  HostState saving_;
  std::optional<HostState> on_disk_;
};

}  // namespace snowgun
