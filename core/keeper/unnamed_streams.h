// Notices stored streams that the host's file does not name. A renamed counter begins again at its
// start, and this is the only sign of it. Hosts may serve different streams, so one is reported
// only if no host serves it, or if it left this host's file just as a new one entered.
#pragma once

#include <map>
#include <set>
#include <string>

#include "core/ledger/ledger.h"
#include "core/records/host_memory.h"

namespace snowgun {

class UnnamedStreams {
 public:
  // A few other hosts' records are read once in `interval`, and only while some stream is unnamed.
  // All of them are read before a stream is first reported.
  explicit UnnamedStreams(Nanos interval) : interval_(interval) {}

  // `named` has the keys of the file's streams.
  void review(const Ledger& ledger, const std::set<std::string>& named, const HostMemory& memory);

  [[nodiscard]] bool wants_survey(BootTime now) const noexcept {
    return !unnamed_.empty() && now >= survey_at_;
  }
  // The reads of a survey. If it is whole, every tenure must be read with them.
  [[nodiscard]] Transaction plan_survey(const Ledger& ledger);
  [[nodiscard]] bool is_whole() const noexcept { return whole_; }
  // For the reading that follows, after review().
  void survey(const Ledger& ledger, BootTime now);

  // By key: whether a new stream entered the file as it left, which is what a rename looks like.
  [[nodiscard]] const std::map<std::string, bool>& suspects() const noexcept { return suspects_; }

 private:
  Nanos interval_;
  BootTime survey_at_;
  bool whole_ = false;
  std::string cursor_;  // the last host whose record was read in turn
  std::set<std::string> unnamed_;
  std::set<std::string> replaced_;
  std::map<std::string, bool> suspects_;
};

}  // namespace snowgun
