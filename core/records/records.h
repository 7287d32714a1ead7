// The records that hosts keep in a store, and their JSON (docs/formats.md).
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/errors.h"
#include "core/base/times.h"
#include "core/ids/stream.h"
#include "core/ids/workers.h"
#include "core/protocol/identify.h"

namespace snowgun {

inline constexpr int record_format = 1;
inline constexpr std::size_t max_host_name_bytes = 1024;

// What a later release has added to a record, as a JSON object. It is written back unchanged.
using UnknownFields = std::string;

// No host's ceiling lies further past its lease than this. It never falls.
struct LongestCover {
  std::int64_t ms = 0;
  std::uint64_t generation = 0;  // in which that was last known to hold
  UnknownFields unknown;

  bool operator==(const LongestCover&) const = default;
};

// What a recovery has done about hosts that may still be serving: see core/store/recovery.h.
struct RecoveryRecord {
  std::uint64_t generation = 0;   // that it started
  std::int64_t cover_ms = 0;      // that it allowed for
  UnixTime sure_floor;            // the Meta's floor, without that cover
  UnixTime noticed_at;            // when hosts were first kept out of the store
  bool awaits_hosts = false;      // no counter reserves anew until every known host has reported in
  bool is_accounted_for = false;  // by the operator, who has stated that no host is missing
  UnknownFields unknown;

  bool operator==(const RecoveryRecord&) const = default;
};

// One for the namespace. Every write of a host is conditional on it.
struct Meta {
  std::uint64_t generation = 1;
  bool rolled_back = false;
  std::string noticed_by;     // the name of the host that last marked it so
  UnixTime floor;             // a ceiling for every worker of every stream, set by recovery
  std::uint64_t skipped = 0;  // the sum of all recoveries' margins, which every counter has skipped
  // By the store's clock. Until then no counter reserves, so that hosts can first raise them.
  UnixTime counters_rest_until;
  UnixTime noticed_at;  // while it is marked as rolled back
  LongestCover cover;
  RecoveryRecord recovery;
  UnknownFields unknown;

  // A release that knows of no cover starts a generation, and leaves the record as it was.
  [[nodiscard]] bool has_recovery_record() const noexcept {
    return recovery.generation == generation;
  }
  void note_cover(std::int64_t ms) noexcept {
    if (cover.ms == 0 && ms > 0) cover.generation = generation;
    cover.ms = std::max(cover.ms, ms);
  }
};

// How far a store's replicated log runs ahead of its data. Every change to the data takes an entry
// of the log, so that lead never shrinks. A snapshot that is restored keeps the data, and begins
// the log again.
struct LogLead {
  std::string log;  // names it; empty if the store does not say
  std::int64_t least = 0;
  std::int64_t most = 0;
  UnknownFields unknown;

  [[nodiscard]] bool can_follow(const LogLead& earlier) const noexcept {
    return log.empty() || earlier.log.empty() || (log == earlier.log && most >= earlier.least);
  }
  bool operator==(const LogLead&) const = default;
};

// Which store this is, and its part in any move. Every write of a host is conditional on it too.
//
//   destination:  at rest --> awaited --> arriving --> at rest     (`awaited` may be passed over)
//   source:       at rest --> has a successor --> sealed           (--> arriving, on a move back)
struct Cluster {
  // For `arriving`, before any host has come and said from where. No store has this id.
  static constexpr ClusterId awaited{1};

  ClusterId id{};  // a store that has none gets one from its next host
  UnixTime made;
  std::set<ClusterId> replaced;  // ids that this store had before it was wiped
  std::set<ClusterId> adopted;   // stores whose hosts have moved here
  // A daemon with no configuration made it by itself. To any other host it is no store.
  bool is_demonstration = false;

  // While hosts are moving here: the store that the first came from.
  ClusterId arriving{};
  bool arriving_from_files = false;

  // Once hosts have begun to move away. Sealed when the last has: nothing is issued any more.
  ClusterId successor{};
  bool sealed = false;

  LogLead lead;  // as it was when the store was made or recovered, or first seen to have one
  UnknownFields unknown;

  [[nodiscard]] bool is_moving() const noexcept {
    return arriving != ClusterId::none || successor != ClusterId::none;
  }
  void end_move_in() noexcept {
    arriving = {};
    arriving_from_files = false;
  }
};

// One stretch of a host's life under one lease, keyed by a random token. Its ceilings are for every
// range that it holds, so a renewal is one small write. Once closed, it never changes.
struct Tenure {
  std::string host;  // the random id in the host's state directory
  std::string name;  // for people
  std::uint64_t commits = 0;
  UnixTime ceiling;
  UnixTime clock;  // the host's time at its last write, or zero if it did not trust it
  bool open = true;
  std::int64_t lease_ms = 0;
  UnixTime first_claim;  // only for the history, which can do without it
  UnknownFields unknown;

  // For holdings without cover, if it is lower. A reader that does not know it takes the higher.
  UnixTime lease_ceiling;
  std::int64_t reach_ms = 0;     // its lease and its `max_outage`; 0 if it states no cover
  std::string line;              // is the same for all who have had one right to resume
  std::uint64_t generation = 0;  // in which it was opened

  [[nodiscard]] UnixTime ceiling_for(bool is_covered) const noexcept {
    return is_covered || lease_ceiling == UnixTime{} ? ceiling : std::min(ceiling, lease_ceiling);
  }
  // Until then, its host may be serving without the store.
  [[nodiscard]] UnixTime serves_until() const noexcept {
    return std::max(ceiling, clock + std::chrono::milliseconds(reach_ms));
  }
};

// Written with a host's first commit, and deleted when it stops cleanly. It outlasts the lease,
// since a host that is cut off still serves the counter blocks that it holds.
struct HostRecord {
  std::string name;
  std::set<std::string> streams;  // by the names that their records have
  std::string admin;              // where other machines can reach its admin port
  UnknownFields unknown;
  std::uint64_t reported_in = 0;  // the generation, if it has done so after a recovery
  // See core/store/earlier_runs.h.
  std::string line;       // of the run that wrote it
  UnixTime serves_until;  // once it has been set aside
};

// The ceiling of these workers is the greater of this one, inherited, and their owner's.
struct Holding {
  // An owner with no tenure, so that hosts leave its workers alone.
  static constexpr const char* other_store = "elsewhere";

  WorkerRange range;
  UnixTime ceiling;
  std::string owner;  // a tenure's token, `other_store`, or empty
  UnknownFields unknown;
  bool is_covered = true;  // stored as the stream's list of owners for whom it is not
};

// In these workers, the ticks that start after `after` and no later than `until` were one host's.
struct Span {
  WorkerRange range;
  UnixTime after;
  UnixTime until;
  std::string name;  // the host's
  UnknownFields unknown;
};

// One of the records of a stream's history: what one claim has taken out of the stream's record.
struct History {
  std::vector<Span> spans;
  UnixTime void_until;  // no span of the stream counts up to this time
  UnknownFields unknown;
};

// A recovery changes only the Meta, however many counters there are. Each catches up on next use.
struct CounterRecord {
  std::uint64_t next = 0;     // the first position that nobody has reserved
  std::uint64_t skipped = 0;  // the Meta's, when this was written
  UnknownFields unknown;
  UnixTime paced_until;   // by when its pace will have made up for all that is reserved
  std::uint64_t max = 0;  // only in a bounded stream's own counter: its last host's setting

  [[nodiscard]] std::uint64_t next_in(const Meta& meta) const noexcept {
    const std::uint64_t margin = meta.skipped - std::min(skipped, meta.skipped);
    return next + std::min(margin, UINT64_MAX - next);
  }
  bool operator==(const CounterRecord&) const = default;
};

// Tenants that a stream's record counts already, and that one host may still make.
struct Allowance {
  std::uint64_t tenants = 0;
  UnknownFields unknown;
};

// Which streams' records commands have changed of late. Hosts read this in place of the records.
struct ChangeLog {
  static constexpr std::size_t most_streams = 8;

  std::uint64_t origin = 0;  // tells it from a log that was deleted
  std::uint64_t count = 0;
  std::map<std::string, std::uint64_t> streams;  // the count at the last change of each
  std::uint64_t forgotten = 0;                   // the highest count that has left `streams`
  UnknownFields unknown;

  void note(const std::string& stream);
};

// Who is claiming ranges now. It spares hosts collisions, and uniqueness does not rest on it.
struct TurnRecord {
  std::string token;
  std::uint64_t steps = 0;  // shows that its holder is getting on
  UnknownFields unknown;
};

enum class StreamState : std::uint8_t {
  active,
  alias,      // only another name, for `alias_of`
  closing,    // being retired, or merged into another
  retired,    // only its highest point is kept; a host that names it brings it back
  elsewhere,  // another store serves it
};
std::string_view name_of(StreamState state) noexcept;

struct StreamRecord {
  StreamIdentity identity;
  std::uint64_t claims = 0;       // of ranges; for a counter, the times that values were given back
  UnixTime floor;                 // a ceiling for every worker, set by `advance`
  std::vector<Holding> holdings;  // in order; a worker in none has never been used
  std::uint64_t tenants = 0;      // how many have counters, and all hosts' allowances
  std::uint64_t advances = 0;     // of its counters; a change makes hosts drop their blocks
  // Entries of HostState::counters, from other stores, that an operator has advanced it past.
  std::set<std::string> adopted;
  StreamState state = StreamState::active;
  std::string alias_of;
  CounterRecord least;            // no tenant's counter is below it, stored or not
  std::uint64_t max_in_move = 0;  // while other hosts have file stores: theirs may lie above it
  bool vouched = false;           // to be no rename, by an operator, since a host last served it
  bool is_set_aside = false;      // `elsewhere` only until a move shows that its source lacks it
  UnknownFields unknown;
  std::set<std::string> uncovered;  // only while it is encoded or decoded: see Holding::is_covered

  // The count is never one that a restore has taken back, so no host can miss the change.
  void note_advance(const Meta& meta) noexcept {
    advances = std::max(advances + 1, meta.generation);
  }
  [[nodiscard]] bool has_ranges() const { return identity.at("kind") == SnowflakeSpec::kind; }
  [[nodiscard]] bool has_counters() const { return state != StreamState::alias && !has_ranges(); }
  // The first position of this counter that may be reserved.
  [[nodiscard]] std::uint64_t next_of(const CounterRecord& counter, const Meta& meta) const {
    return std::max(counter.next_in(meta), least.next > 0 ? least.next_in(meta) : 0);
  }
  void raise_least(std::uint64_t position, const Meta& meta) {
    if (position > next_of({}, meta)) least = {position, meta.skipped, least.unknown};
  }
};

// The start and step that a record has, with no end.
CounterSpec counter_of(const StreamRecord& record);

template <class Record>
std::string encode(const Record& record);

// Throws Error, naming `where`, if the text is damaged or of a later format.
template <class Record>
Record decode(std::string_view text, std::string_view where);

template <>
std::string encode(const StreamRecord& record);
template <>
StreamRecord decode(std::string_view text, std::string_view where);

// For a record that a host can do without.
template <class Record>
std::optional<Record> decode_if_readable(std::string_view text) {
  try {
    return decode<Record>(text, "");
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace snowgun
