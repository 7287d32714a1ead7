#include "core/keeper/right_keeper.h"

#include <algorithm>
#include <utility>

#include "core/base/text.h"
#include "core/keeper/context.h"

namespace snowgun {
namespace {

std::uint32_t digest_of(const StreamSpec& spec, const StreamIdentity& identity) {
  std::string text = join(spec.names());
  for (const auto& [field, value] : identity) text.append(field).append(value);
  if (const auto* snowflake = std::get_if<SnowflakeSpec>(&spec.kind))
    text += fmt::format("{} {}", format_worker_pool(snowflake->pool), snowflake->workers_per_core);
  return crc32c(text);
}

// A ceiling that is hours ahead need not be written again each time that it rises by seconds.
bool is_as_good(StreamRight saved, const StreamRight& latest, UnixTime mark) {
  for (std::size_t i = 0; i < std::min(saved.ranges.size(), latest.ranges.size()); ++i) {
    const Nanos rise = latest.ranges[i].ceiling - saved.ranges[i].ceiling;
    if (rise > 0ns && rise < (saved.ranges[i].ceiling - mark) / 512)
      saved.ranges[i].ceiling += rise;
  }
  return saved == latest;
}

}  // namespace

std::optional<StreamRight> Resumption::stream(const StreamSpec& spec) const {
  const auto found = records.find(StreamRight::key_for(spec.name));
  auto had = found != records.end() ? decode_right<StreamRight>(found->second) : std::nullopt;
  return had && had->settings == digest_of(spec, spec.identity()) ? had : std::nullopt;
}

std::optional<Resumption> open_right(Records records, UnixTime last_tick, const StoreChoice& store,
                                     HostState& host_state) {
  const auto found = records.find(RightHead::key);
  auto head = found != records.end() ? decode_right<RightHead>(found->second) : std::nullopt;
  // The right is saved before the state. So a state that is further on has had another process.
  if (!head || head->line != host_state.line || head->host != host_state.host ||
      head->cluster != host_state.cluster || head->generation != host_state.generation ||
      head->commits < host_state.commits || head->store != store.name ||
      head->address != store.address ||
      (store.pinned != ClusterId::none && store.pinned != head->cluster))
    return std::nullopt;
  host_state.commits = head->commits;
  host_state.ceiling = std::max(head->floor, std::min(last_tick, head->mark));
  return Resumption{std::move(*head), std::move(records)};
}

RightKeeper::RightKeeper(RightStorage* storage, std::optional<Resumption> found)
    : first_claim(found ? found->head.first_claim : UnixTime{}),
      needs_store(found && found->head.needs_store),
      storage_(storage),
      found_(std::move(found)) {}

void RightKeeper::save(KeeperContext& host) {
  found_.reset();
  const HostState& state = host.host_state();
  const bool has_nothing = host.tenure.is<RolledBack, Refusing>() ||
                           state.line != host.state.line() ||
                           (needs_store && !host.counters.has_anything_to_keep());
  if (storage_ == nullptr || has_nothing) {
    if (storage_ != nullptr && !std::exchange(is_erased_, true)) storage_->write({}, true);
    saved_.reset();
    return;
  }
  std::vector<Write> writes;
  const bool has_new_streams = std::exchange(streams_changed_, false) || !saved_;
  // A stream that has gone, or has another name, must leave no reserve behind.
  const bool whole = !saved_ || (has_new_streams && !save_streams(host, writes));
  if (whole) {
    writes.clear();
    streams_.clear();
    save_streams(host, writes);
  }
  const Stamp stamp{state.commits, host.state.floor(), state.ceiling, first_claim, needs_store};
  if (std::exchange(saved_, stamp) != stamp || has_new_streams) {
    const LinkedClusters& linked = host.streams.linked();
    const RightHead head{
        state.line,       state.host,    state.store,
        state.address,    state.cluster, linked ? *linked : std::vector<ClusterId>(),
        state.generation, state.commits, host.state.floor(),
        state.ceiling,    first_claim,   needs_store};
    writes.push_back({RightHead::key, encode_right(head)});
  }
  host.counters.save_reserves(writes, whole);
  if (writes.empty()) return;
  is_erased_ = false;
  storage_->write(writes, whole);
}

bool RightKeeper::save_streams(const KeeperContext& host, std::vector<Write>& writes) {
  std::map<std::string, StreamRight> earlier = std::exchange(streams_, {});
  auto ranges = host.ranges.streams().begin();
  for (const HostStream& stream : host.streams.streams()) {
    StreamRight latest{stream.binding.key, digest_of(stream.spec, stream.identity),
                       stream.identification.revision, stream.workers};
    bool is_served =
        stream.identification.server_identity != nullptr && stream.binding.conflict.empty();
    stream.spec.match_source(
        [&](const SnowflakeSpec&) {
          latest.floor = ranges->floor;
          latest.ranges = ranges++->held;
        },
        [&](const CounterSpec&) {
          const auto advances = host.counters.advances_of(stream);
          is_served = is_served && advances;
          latest.advances = advances.value_or(0);
        });
    if (!is_served) continue;
    std::string key = StreamRight::key_for(stream.spec.name);
    auto saved = earlier.extract(key);
    if (saved && is_as_good(saved.mapped(), latest, host.state.mark())) {
      streams_.insert(std::move(saved));
    } else {
      writes.push_back({key, encode_right(latest)});
      streams_.emplace(std::move(key), std::move(latest));
    }
  }
  return earlier.empty();
}

}  // namespace snowgun
