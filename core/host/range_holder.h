// A host's side of its Snowflake streams: which ranges it still needs, and the permits that follow
// from those it has. Runs on the lease keeper's thread.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "core/host/stream_report.h"
#include "core/host/stream_table.h"
#include "core/serve/core_link.h"
#include "core/store/claims.h"

namespace snowgun {

class RangeHolder {
 public:
  explicit RangeHolder(const CoreLinks& links) : links_(links) {}

  using Listener = std::function<void(const RangeEvent&)>;
  void on_event(Listener listener) { listener_ = std::move(listener); }

  void add_stream(const HostStream& stream);

  // Notes skipped ranges in a new reading. An advance takes effect here, since a higher floor need
  // not wait for a save.
  void review(const Ledger& ledger, UnixTime latest);

  struct Claimant {
    std::string token;
    ClaimWishes wishes;
    UnixTime now;
    UnixTime latest;
  };
  // Whether the ledger shows any room for a core that has no range.
  bool can_claim(const Ledger& ledger, const Claimant& claimant);
  // The claims that this host should try next. No writes if there are none.
  Transaction plan_claims(const Ledger& ledger, const Claimant& claimant, std::size_t batch_bytes);
  // The keys of the records of streams in which some core has no range.
  [[nodiscard]] std::vector<std::string> records_to_claim(const Ledger& ledger,
                                                          const std::string& token) const;
  // Of those that have no room, the ones that name an owner who has gone. They may be out of date.
  [[nodiscard]] std::vector<std::string> doubtful_records(const Ledger& ledger) const;
  [[nodiscard]] bool has_full_pool() const;

  // The first stream that could not give each core a range whose ceiling is before `time`.
  [[nodiscard]] const StreamSpec* stream_without_room(const Ledger& ledger, UnixTime time) const;

  [[nodiscard]] bool holds_any(const Ledger& ledger, const std::string& token) const;

  // Works out each core's permit: `terms`, narrowed to the range that `token` holds for it. A core
  // with no range answers `terms.status`.
  void assign(const Ledger& ledger, const std::string& token, const Permit& terms);

  // Assigns this stream's permits again, with its present limits.
  void note_limits(const std::string& name);

  // Stops every core at once, and assigns it a refusal. Returns a time that no id issued since the
  // last halt exceeds.
  UnixTime halt();

  // An operator has accepted an earlier clock. The next permits let the cores' ticks go back.
  void allow_earlier_ticks() noexcept { ++resets_; }

  // Cores see what they were assigned only after this.
  void publish();
  [[nodiscard]] bool has_unpublished() const noexcept { return !unpublished_.empty(); }

  void report(std::map<std::string, StreamReport>& reports) const;

 private:
  struct Stream {
    const HostStream& entry;
    StreamReport report;
  };

  [[nodiscard]] std::size_t ranges_wanted(const Stream& stream, const Ledger& ledger,
                                          const std::string& token) const;
  Transaction plan_claim_in(Stream& stream, const Ledger& ledger, const Claimant& claimant);
  void assign(Stream& stream, std::size_t core, Permit permit);
  void note(const RangeEvent& event, Stream& stream);

  const CoreLinks& links_;
  Listener listener_;
  std::uint32_t resets_ = 0;  // as in a Permit
  std::deque<Stream> streams_;
  std::vector<std::pair<const Stream*, std::size_t>> unpublished_;  // with the core
};

}  // namespace snowgun
