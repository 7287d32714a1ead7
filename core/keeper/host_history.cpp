#include "core/keeper/host_history.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/ledger/lost_positions.h"

namespace snowgun {

std::string random_token(Random& random) { return fmt::format("{:016x}", random.next()); }

ClockBounds clock_bounds(const HostMemory& memory, const std::string& boot_id, Nanos lease,
                         Nanos max_offset) {
  const Nanos longest = std::max<Nanos>(lease, std::chrono::milliseconds(memory.lease_ms));
  ClockBounds bounds{.ceiling = memory.ceiling, .patience = longest + max_offset};
  const ClockMark& mark = memory.clock;
  bounds.last_trusted = mark.time;
  if (!boot_id.empty() && mark.boot_id == boot_id) {
    bounds.trusted_at = mark.boot;
  } else if (mark.false_time > mark.time) {
    bounds.latest = mark.time + (mark.false_time - mark.time) / 2;
  }
  return bounds;
}

HostHistory::HostHistory(HostMemory saved, Random& random)
    : memory_(saved), floor_(saved.ceiling), on_disk_(std::move(saved)) {
  if (memory_.host.empty()) memory_.host = random_token(random);
  id_ = memory_.is_copy ? random_token(random) : memory_.host;
}

void HostHistory::note_tenure(const std::string& token, const Ledger& ledger,
                              const StoreChoice& store, const Moment& moment,
                              const std::string& boot_id) {
  const Tenure& stored = *ledger.tenure(token);
  // Only then, so that a mere read never costs a save.
  if (stored.commits != memory_.commits || token != memory_.token) note_clock(moment, boot_id);
  memory_.host = id_;
  memory_.is_copy = false;
  memory_.store = store.name;
  memory_.address = store.address;
  memory_.cluster = ledger.cluster().id;
  memory_.arriving = ledger.cluster().arriving;
  memory_.successor = ledger.cluster().successor;
  memory_.token = token;
  memory_.generation = ledger.meta().generation;
  memory_.commits = stored.commits;
  // An earlier, longer lease is kept in mind until the ceiling that it left has passed.
  memory_.lease_ms = std::max(stored.lease_ms, floor_ > moment.now ? memory_.lease_ms : 0);
  memory_.ceiling = std::max(floor_, stored.ceiling);
}

void HostHistory::note_clock(const Moment& moment, const std::string& boot_id) {
  memory_.committed_at = moment.now;
  ClockMark& mark = memory_.clock;
  // A clock that is still waiting for the ceiling may yet be corrected, by any amount.
  if (moment.trusted && moment.now > floor_)
    mark = {boot_id, moment.boot, moment.now, {}, mark.unknown};
  if (mark.false_time == UnixTime{}) mark.false_time = moment.false_time;
}

void HostHistory::note_streams(const std::deque<HostStream>& streams, const Ledger& ledger) {
  auto& dropped = memory_.dropped_streams;
  std::uint64_t edit = 1;
  for (const auto& [key, left] : dropped) edit = std::max(edit, left + 1);
  const auto is_retired = [&](const std::string& key) {
    const StreamRecord* record = ledger.stream(key_of(ledger, key));
    return record != nullptr && record->state == StreamState::retired;
  };
  const bool any_waits = std::ranges::any_of(streams, &HostStream::may_be_renamed);
  std::map<std::string, ServedStream> served;
  for (const auto& [name, last] : memory_.streams) {
    // A key that is now an alias stays too, since a restored store may have the stream under it.
    dropped.emplace(last.key, edit);
    if (any_waits && !is_retired(last.key)) served[name] = last;
  }
  for (const HostStream& stream : streams) {
    if (stream.may_be_renamed) continue;
    ServedStream& entry = served[stream.spec.name];
    const auto earlier = memory_.streams.find(stream.spec.name);
    if (earlier != memory_.streams.end()) entry = earlier->second;
    // A name that is in conflict must not be tied to a stream that it may not be.
    if (stream.binding.is_usable()) entry.key = stream.binding.key;
    if (entry.key.empty()) entry.key = stream.spec.name;
    stream.spec.match_source(
        [&](const SnowflakeSpec& snowflake) { entry.workers = format_worker_pool(snowflake.pool); },
        [&](const CounterSpec& counter) { entry.max = counter.max; });
    // Until the store has the new name, only an alias leads to the stream.
    for (const std::string& alias : stream.spec.aliases) dropped.emplace(alias, edit);
    dropped.erase(entry.key);
  }
  std::erase_if(dropped, [&](const auto& entry) { return is_retired(entry.first); });
  memory_.streams = std::move(served);
}

void HostHistory::note_reserved(const HostStream& stream, std::uint64_t end, std::uint64_t commit) {
  Reserved& reserved = memory_.reserved[stream.stored.name];
  if (reserved.identity != stream.identity) reserved = {stream.identity};
  reserved.aliases = stream.spec.names();
  std::erase(reserved.aliases, stream.stored.name);
  reserved.note(commit, end);
}

void HostHistory::note_recovery(const Ledger& ledger) {
  if (ledger.meta().generation != memory_.generation) note_losses(memory_, ledger);
}

void HostHistory::note_raised(const Ledger& ledger) {
  for (auto& [name, reserved] : memory_.reserved) {
    // A later restore could lose it again, up to our next commit.
    if (reserved.lost > 0 && !positions_lost(ledger, memory_, name))
      reserved.note(memory_.commits + 1, std::exchange(reserved.lost, 0));
  }
}

UnixTime HostHistory::end_tenure(UnixTime last_admitted) {
  // The cores' time can date from an earlier tenure, before the clock was set back.
  const UnixTime last_issued = std::min(last_admitted, memory_.ceiling);
  floor_ = std::max(floor_, last_issued);
  memory_.ceiling = floor_;
  return last_issued;
}

bool HostHistory::lacks_only_commits() const {
  if (!on_disk_ || on_disk_->ceiling > memory_.ceiling) return false;
  HostMemory later = *on_disk_;
  later.commits = memory_.commits;
  later.committed_at = memory_.committed_at;
  later.ceiling = memory_.ceiling;
  later.reserved = memory_.reserved;
  later.clock.boot = memory_.clock.boot;
  later.clock.time = memory_.clock.time;
  return later == memory_;
}

void HostHistory::catch_up(const Ledger& ledger) {
  floor_ = memory_.ceiling = std::max(floor_, last_ceiling(memory_, ledger));
}

const HostMemory& HostHistory::begin_save() {
  on_disk_.reset();
  saving_ = memory_;
  return saving_;
}

}  // namespace snowgun
