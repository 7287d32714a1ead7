// Stored streams that the host's file does not name. A stream that is renamed with no alias would
// begin again, and they are the only sign of it. Hosts may serve different streams, so one counts
// only if no host serves it, or if it left this host's file just as the new one entered.
#pragma once

#include <map>
#include <set>
#include <string>

#include "core/records/host_state.h"
#include "core/store/ledger.h"

namespace snowgun {

// The keys of the streams that running hosts serve, from one reading of all hosts and tenures.
std::set<std::string> streams_served(const Ledger& ledger);

// Those that this host has served, and that nobody has retired. They hold back any stream that
// enters its file while no host serves it, unless that one was in the file when they left it.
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

// Those that no host serves, whoever did. They raise an alert.
class UnnamedStreams {
 public:
  // A few other hosts' records are read once in `interval`, and only while some stream is unnamed.
  // All of them are read before a stream is first reported.
  explicit UnnamedStreams(Nanos interval) : interval_(interval) {}

  // `named` has the keys of the file's streams.
  void review(const Ledger& ledger, const std::set<std::string>& named);

  [[nodiscard]] bool wants_survey(BootTime now) const noexcept {
    return whole_ || (!unnamed_.empty() && now >= survey_at_);
  }
  // The reads of a survey. If it is whole, every tenure must be read with them.
  [[nodiscard]] Transaction plan_survey(const Ledger& ledger);
  [[nodiscard]] bool is_whole() const noexcept { return whole_; }
  void make_whole() noexcept { whole_ = true; }
  // For the reading that follows, after review().
  void survey(const Ledger& ledger, BootTime now);

  [[nodiscard]] const std::set<std::string>& suspects() const noexcept { return suspects_; }

 private:
  Nanos interval_;
  BootTime survey_at_;
  bool whole_ = false;
  std::string cursor_;  // the last host whose record was read in turn
  std::set<std::string> unnamed_;
  std::set<std::string> suspects_;
};

}  // namespace snowgun
