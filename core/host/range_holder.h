// The ranges that a host holds in its Snowflake streams, and the permits that follow from them.
// Runs on the lease keeper's thread.
//
// Up to a range's ceiling nobody else can use it, so the host holds it until then, whatever becomes
// of its lease, its tenure or its store.
// Invariant: a range's ceiling here is no higher than the store's, nor than any write that is on
// its way would make that.
#pragma once

#include <algorithm>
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

struct RangeStream {
  const HostStream& entry;
  StreamReport report;
  std::vector<HeldRange> held;     // by core
  std::vector<bool> is_in_tenure;  // by core: the store has the range under the present tenure
  UnixTime floor;                  // of its advances
  // False from when a claim without cover is planned, until one with cover is known to have landed.
  bool may_be_covered = true;
  std::optional<bool> claims_cover;  // in the claim that is on its way
  // Not if a reload added it: while one stream waits, the whole host is out of service.
  bool may_await_room = true;

  [[nodiscard]] bool holds_any() const noexcept {
    return std::ranges::any_of(held, [](const HeldRange& each) { return each.range.count > 0; });
  }
};

class RangeHolder {
 public:
  // No core has issued, or has a permit to issue, anything later than `floor`.
  RangeHolder(const CoreLinks& links, UnixTime floor) : links_(links), permitted_(floor) {}

  using Listener = std::function<void(const RangeEvent&)>;
  void on_event(Listener listener) { listener_ = std::move(listener); }

  // `had` is what the last process held.
  RangeStream& add_stream(const HostStream& stream, const std::optional<StreamRight>& had);
  // For the claims.
  [[nodiscard]] std::deque<RangeStream>& streams() noexcept { return streams_; }
  [[nodiscard]] const std::deque<RangeStream>& streams() const noexcept { return streams_; }

  // Takes in a new reading. `token` is empty unless the host has an open tenure. Ceilings after
  // `latest` are reported. An advance takes effect here, since a higher floor needs no save.
  void review(const Ledger& ledger, const std::string& token, UnixTime latest);
  // Keeps only the ranges that it can show to the recovered store.
  void note_recovery(const Meta& meta, Nanos max_offset);
  // Before a commit that writes this tenure is sent, if it claims or takes cover back.
  void lower_to(const Tenure& next);

  [[nodiscard]] bool holds_any() const noexcept;
  [[nodiscard]] bool has_unshown() const noexcept;
  [[nodiscard]] bool has_full_pool() const;
  [[nodiscard]] UnixTime highest_ceiling() const noexcept { return highest_ceiling_; }
  // No ceiling may be taken back below it.
  [[nodiscard]] UnixTime permitted() const noexcept { return permitted_; }

  // Works out each core's permit: `terms`, narrowed to its range. A core with no range, or with
  // one that it has lost by `now`, answers `terms.status`.
  void assign(const Permit& terms, UnixTime now);

  // Permits must then be assigned. False if no stream was waiting.
  bool stop_awaiting_room() noexcept;

  // Assigns this stream's permits again, with its present limits.
  void note_limits(const std::string& name);

  // Stops every core at once, and assigns it a refusal. Returns a time that no id issued since the
  // last halt exceeds.
  UnixTime halt();
  // After a halt.
  void give_up();

  // An operator has accepted an earlier clock. The next permits let the cores' ticks go back.
  void allow_earlier_ticks() noexcept { ++resets_; }

  // Cores see what they were assigned only after this.
  void publish();
  [[nodiscard]] bool has_unpublished() const noexcept { return !unpublished_.empty(); }

  void report(std::map<std::string, StreamReport>& reports) const;

 private:
  void follow_holdings(RangeStream& stream, const Ledger& ledger, const std::string& token) const;
  void find_highest_ceiling();
  void assign(RangeStream& stream, std::size_t core, Permit permit);
  void note(const RangeEvent& event, RangeStream& stream);

  const CoreLinks& links_;
  Listener listener_;
  std::uint32_t resets_ = 0;  // as in a Permit
  UnixTime permitted_;
  UnixTime highest_ceiling_;
  std::uint64_t lowered_in_ = 0;  // that commit may be on its way, until the store has as many
  std::deque<RangeStream> streams_;
  std::vector<std::pair<const RangeStream*, std::size_t>> unpublished_;  // with the core
};

}  // namespace snowgun
