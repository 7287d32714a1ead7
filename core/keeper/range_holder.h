// A host's side of its Snowflake streams: which ranges it still needs, and the permits that follow
// from those it has. Runs on the lease keeper's thread.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "core/keeper/report.h"
#include "core/keeper/stream_table.h"
#include "core/ledger/ledger.h"
#include "core/serve/core_link.h"

namespace snowgun {

class RangeHolder {
 public:
  explicit RangeHolder(const CoreLinks& links) : links_(links) {}

  void add_stream(const HostStream& stream);

  // Notes skipped ranges in a new reading. An advance takes effect here, since a higher floor need
  // not wait for a save.
  void review(const Ledger& ledger, UnixTime latest);

  // The claims that this host should try next. No writes if there are none.
  Transaction plan_claims(const Ledger& ledger, const std::string& token, UnixTime now,
                          UnixTime latest);

  // The first stream that could not give each core a range whose ceiling is before `time`.
  [[nodiscard]] const StreamSpec* stream_without_room(const Ledger& ledger, UnixTime time) const;

  [[nodiscard]] bool holds_any(const Ledger& ledger, const std::string& token) const;

  // Works out each core's permit: `terms`, narrowed to the range that `token` holds for it. A core
  // with no range answers `terms.status`.
  void assign(const Ledger& ledger, const std::string& token, const Permit& terms);

  // Stops every core at once, and assigns it a refusal. Returns a time that no id issued since the
  // last halt exceeds.
  UnixTime halt();

  // Cores see what they were assigned only after this.
  void publish();
  [[nodiscard]] bool has_unpublished() const noexcept { return !unpublished_.empty(); }

  void report(std::map<std::string, StreamReport>& reports) const;

 private:
  struct Stream {
    const HostStream& entry;
    StreamReport report;
  };

  void assign(Stream& stream, std::size_t core, Permit permit);

  const CoreLinks& links_;
  std::deque<Stream> streams_;
  std::vector<std::pair<const Stream*, std::size_t>> unpublished_;  // with the core
};

}  // namespace snowgun
