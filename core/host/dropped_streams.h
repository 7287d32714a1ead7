// A stream that is renamed with no alias would begin again, and the only sign of that is the stream
// that has left the host's file. Hosts may serve different streams, so one counts only if no host
// serves it, or if it left this host's file just as the new one entered.
#pragma once

#include <map>
#include <set>
#include <string>

#include "core/records/host_state.h"
#include "core/store/ledger.h"

namespace snowgun {

// The keys of the streams that running hosts serve, from one reading of all hosts and tenures.
std::set<std::string> streams_served(const Ledger& ledger);

// The streams that this host has served, and that nobody has retired. They hold back any stream
// that enters its file while no host serves it, unless that one was in the file when they left it.
class DroppedStreams {
 public:
  // `named` has the file's streams, by name and by key. `served` has the keys that hosts serve.
  DroppedStreams(const Ledger& ledger, const HostState& host_state,
                 const std::set<std::string>& named, const std::set<std::string>& served);

  // Why a stream must wait, and what to type. Or empty.
  [[nodiscard]] std::string objection_to(const StreamSpec& fresh, const std::string& key) const;

 private:
  std::map<std::string, std::set<std::string>, std::less<>> by_kind_;
  // By key, as in HostState::dropped_streams. The highest number is for a stream still in use.
  std::map<std::string, std::uint64_t> left_;
};

}  // namespace snowgun
