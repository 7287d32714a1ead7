#include "core/host/state_tracker.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/store/lost_positions.h"

namespace snowgun {

std::string random_token(Random& random) { return fmt::format("{:016x}", random.next()); }

ClockBounds clock_bounds(const HostState& host_state, const std::string& boot_id, Nanos lease,
                         Nanos max_offset) {
  const Nanos longest = std::max<Nanos>(lease, std::chrono::milliseconds(host_state.lease_ms));
  ClockBounds bounds{.ceiling = host_state.ceiling, .patience = longest + max_offset};
  const ClockMark& mark = host_state.clock;
  bounds.last_trusted = mark.time;
  if (!boot_id.empty() && mark.boot_id == boot_id) {
    bounds.trusted_at = mark.boot;
  } else if (mark.false_time > mark.time) {
    bounds.latest = mark.time + (mark.false_time - mark.time) / 2;
  }
  return bounds;
}

StateTracker::StateTracker(HostState saved, Random& random, bool resumes)
    : host_state_(saved), floor_(saved.ceiling), resumes_(resumes), on_disk_(std::move(saved)) {
  if (host_state_.host.empty()) host_state_.host = random_token(random);
  id_ = host_state_.is_copy ? random_token(random) : host_state_.host;
  line_ = resumes ? host_state_.line : random_token(random);
}

void StateTracker::raise_mark(UnixTime time, const Moment& moment, const std::string& boot_id) {
  host_state_.ceiling = std::max(host_state_.ceiling, time);
  note_clock(moment, boot_id);
}

void StateTracker::note_tenure(const std::string& token, const Ledger& ledger,
                               const StoreChoice& store, const Moment& moment,
                               const std::string& boot_id) {
  const Tenure& stored = *ledger.tenure(token);
  // Only then, so that a mere read never costs a save.
  if (stored.commits != host_state_.commits || token != host_state_.token) {
    host_state_.committed_at = moment.now;
    note_clock(moment, boot_id);
  }
  host_state_.host = id_;
  host_state_.is_copy = false;
  host_state_.store = store.name;
  host_state_.address = store.address;
  host_state_.cluster = ledger.cluster().id;
  host_state_.arriving = ledger.cluster().arriving;
  host_state_.successor = ledger.cluster().successor;
  host_state_.token = token;
  host_state_.generation = ledger.meta().generation;
  host_state_.commits = stored.commits;
  // An earlier, longer lease is kept in mind until the ceiling that it left has passed.
  host_state_.lease_ms = std::max(stored.lease_ms, floor_ > moment.now ? host_state_.lease_ms : 0);
  host_state_.line = line_;
  host_state_.cover_ms = ledger.meta().cover.ms;
}

void StateTracker::note_clock(const Moment& moment, const std::string& boot_id) {
  ClockMark& mark = host_state_.clock;
  // A clock that is still waiting for the ceiling may yet be corrected, by any amount.
  if (moment.trusted && moment.now > floor_)
    mark = {boot_id, moment.boot, moment.now, {}, mark.unknown};
  if (mark.false_time == UnixTime{}) mark.false_time = moment.false_time;
}

void StateTracker::note_streams(const std::deque<HostStream>& streams, const Ledger& ledger) {
  auto& dropped = host_state_.dropped_streams;
  std::uint64_t edit = 1;
  for (const auto& [key, left] : dropped) edit = std::max(edit, left + 1);
  const auto is_retired = [&](const std::string& key) {
    const StreamRecord* record = ledger.stream(key_of(ledger, key));
    return record != nullptr && record->state == StreamState::retired;
  };
  const bool any_waits = std::ranges::any_of(streams, &HostStream::may_be_renamed);
  std::map<std::string, ServedStream> served;
  for (const auto& [name, last] : host_state_.streams) {
    // A key that is now an alias stays too, since a restored store may have the stream under it.
    dropped.emplace(last.key, edit);
    if (any_waits && !is_retired(last.key)) served[name] = last;
  }
  for (const HostStream& stream : streams) {
    if (stream.may_be_renamed) continue;
    ServedStream& entry = served[stream.spec.name];
    const auto earlier = host_state_.streams.find(stream.spec.name);
    if (earlier != host_state_.streams.end()) entry = earlier->second;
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
  host_state_.streams = std::move(served);
}

void StateTracker::note_peers(const Ledger& ledger) {
  for (const auto& [token, tenure] : ledger.tenures()) {
    if (tenure.host != id_ && tenure.name.size() <= max_host_name_bytes && ledger.is_running(token))
      host_state_.peers[tenure.host] = tenure.name;
  }
}

void StateTracker::note_reserved(const HostStream& stream, std::uint64_t end,
                                 std::uint64_t commit) {
  Reserved& reserved = host_state_.reserved[stream.stored.name];
  if (reserved.identity != stream.identity) reserved = {stream.identity};
  reserved.aliases = stream.spec.names();
  std::erase(reserved.aliases, stream.stored.name);
  reserved.note(commit, end);
}

void StateTracker::note_recovery(const Ledger& ledger) {
  if (ledger.meta().generation != host_state_.generation) note_losses(host_state_, ledger);
}

void StateTracker::note_raised(const Ledger& ledger) {
  for (auto& [name, reserved] : host_state_.reserved) {
    // A later restore could lose it again, up to our next commit.
    if (reserved.lost > 0 && !positions_lost(ledger, host_state_, name))
      reserved.note(host_state_.commits + 1, std::exchange(reserved.lost, 0));
  }
}

void StateTracker::note_halt(UnixTime last_admitted) {
  // The cores' time can date from an earlier tenure, before the clock was set back.
  floor_ = host_state_.ceiling = std::max(floor_, std::min(last_admitted, host_state_.ceiling));
}

bool StateTracker::lacks_only_commits() const {
  if (!on_disk_ || on_disk_->ceiling > host_state_.ceiling) return false;
  HostState later = *on_disk_;
  later.commits = host_state_.commits;
  later.committed_at = host_state_.committed_at;
  later.ceiling = host_state_.ceiling;
  later.reserved = host_state_.reserved;
  later.clock.boot = host_state_.clock.boot;
  later.clock.time = host_state_.clock.time;
  return later == host_state_;
}

void StateTracker::note_reading(const Ledger& ledger) {
  if (std::exchange(has_read_, true) || resumes_) return;
  floor_ = host_state_.ceiling = std::max(floor_, last_ceiling(host_state_, ledger));
}

const HostState& StateTracker::begin_save() {
  on_disk_.reset();
  saving_ = host_state_;
  return saving_;
}

}  // namespace snowgun
