// Who held which workers, and when. The ledger names a range's last holder until the range is
// claimed again, and that claim moves the name into the stream's history.
// Invariant: a span may be missing, or shorter than it was, but holds no id of any other host.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/store/ledger.h"

namespace snowgun {

// The write that goes with `claim`, which frees the ranges of these tenures. It takes the place of
// the oldest, so the history stays bounded with nothing read. None if they issued nothing.
// It claims no time after `latest`, since a recovery may end a range's rest before its ceiling.
std::optional<Write> plan_history(const Ledger& ledger, const StreamSpec& stored,
                                  const StreamRecord& claim, const std::set<std::string>& freed,
                                  UnixTime latest);

// For a stream that another is merged into. Up to that time, an id may be of either.
Write plan_history_cutoff(const std::string& key, UnixTime until);

struct Provenance {
  std::optional<Span> span;
  bool is_held = false;                  // the span is still growing
  std::optional<UnixTime> reaches_back;  // for that worker, if any holder is known
};

class StreamHistory {
 public:
  // `records` are those under the stream's history prefix, read after the ledger was.
  StreamHistory(const Ledger& ledger, const Records& records, const StreamSpec& stored);

  [[nodiscard]] Provenance trace(Id id) const;

 private:
  Layout layout_;
  std::vector<std::pair<Span, bool>> spans_;  // each with whether it is still held
};

}  // namespace snowgun
