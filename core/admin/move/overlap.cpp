#include "core/admin/move/overlap.h"

#include <algorithm>
#include <utility>

#include "core/admin/ceilings.h"
#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/store/claims.h"
#include "core/store/stream_names.h"

namespace snowgun {
namespace {

constexpr const char* or_last = "or if no other host has a file store, add --last";

WorkerPool workers_beyond(WorkerPool pool, const WorkerPool& earlier) {
  for (const WorkerRange range : earlier) pool = without_workers(pool, range);
  return pool;
}

bool lies_within(const CounterSpec& part, const CounterSpec& whole) {
  return part.start >= whole.start && part.max <= whole.max && part.step % whole.step == 0 &&
         (part.start - whole.start) % whole.step == 0;
}

std::uint64_t default_max(const StreamRecord& record) {
  if (record.identity.at("kind") != CodeSpec::kind) return CounterSpec{}.max;
  StreamIdentity identity = record.identity;
  CodeShape shape{.radix = identity["alphabet"] == "base32" ? std::uint8_t{32} : std::uint8_t{62}};
  shape.length = static_cast<std::uint8_t>(std::min<std::uint64_t>(
      to_unsigned(identity["length"]).value_or(UINT64_MAX), shape.longest()));
  return shape.space() - 1;
}

bool had_all(const MovingStream& stream, const HostState& host_state) {
  if (stream.stored.has_ranges())
    return workers_beyond({all_workers(stream.stored)}, earlier_workers(stream, host_state))
        .empty();
  if (stream.is_lost) return false;
  const CounterSpec counter = earlier_counter(stream, host_state);
  return counter.step == 1 && counter.start <= 1 && counter.max >= default_max(stream.stored);
}

}  // namespace

bool was_alone(const MoveRequest& request, const std::vector<MovingStream>& streams) {
  const auto named =
      std::ranges::count_if(streams, [](const MovingStream& each) { return each.spec != nullptr; });
  return named == std::ssize(request.streams) &&
         std::ranges::all_of(streams, [&](const MovingStream& each) {
           return (each.spec == nullptr && each.stored.state == StreamState::retired) ||
                  had_all(each, request.host.host_state);
         });
}

void check_share_of_files(const Ledger& destination, const Move& move,
                          const std::vector<MovingStream>& streams) {
  for (const StreamSpec& spec : move.streams) {
    const auto is_it = [&](const MovingStream& each) { return each.spec == &spec; };
    if (std::ranges::none_of(streams, is_it) && keys_of(destination, spec.names()).empty())
      throw Error(
          "stream {} is not in this host's file store, but may be in another's. If it has been "
          "renamed, list its old name in `aliases`. Otherwise move that host first, {}",
          quote(spec.name), or_last);
  }
  for (const MovingStream& stream : streams) {
    if (stream.spec == nullptr || had_all(stream, move.host.host_state)) continue;
    const StreamRecord* record = destination.stream(stream.to_key);
    if (stream.stored.has_ranges()) {
      const bool is_confined = record == nullptr || !workers_elsewhere(*record).empty();
      const WorkerPool beyond = workers_beyond(stream.spec->snowflake().pool,
                                               earlier_workers(stream, move.host.host_state));
      if (beyond.empty() || (is_confined && !move.finishes)) continue;
      throw Error(
          "stream {} would gain workers {}, which other hosts with file stores may have; keep this "
          "host's `workers`, {}",
          quote(stream.spec->name), format_worker_pool(beyond), or_last);
    }
    // A counter that came with an earlier host has been checked against that host's share.
    const bool came_before = record != nullptr && record->state == StreamState::active &&
                             !destination.cluster().adopted.empty();
    if (came_before && record->max_in_move > 0 &&
        stream.spec->counter().max > record->max_in_move) {
      throw Error(
          "stream {} would gain values that other hosts with file stores may give; keep max = {}, "
          "{}",
          quote(stream.spec->name), record->max_in_move, or_last);
    }
    if (stream.is_lost && !came_before) {
      throw Error(
          "this host's file store has lost stream {}, and cannot show which of its values were "
          "this host's; move another host first, {}",
          quote(stream.spec->name), or_last);
    }
    const CounterSpec earlier = earlier_counter(stream, move.host.host_state);
    if (came_before || lies_within(stream.spec->counter(), earlier)) continue;
    throw Error(
        "stream {} would gain values that other hosts with file stores may give; keep start = {}, "
        "step = {} and its `max`, {}",
        quote(stream.spec->name), earlier.start, earlier.step, or_last);
  }
}

void check_unused(const Ledger& destination, const Move& move,
                  const std::vector<MovingStream>& streams) {
  for (const MovingStream& stream : streams) {
    const StreamRecord* record = destination.stream(stream.to_key);
    if (record == nullptr || is_wholly_elsewhere(*record)) continue;
    throw Error(
        "both stores have the stream {}, and the old one still has hosts, so they could repeat "
        "each other's ids; stop every host of the store {} first. To reuse only this machine, give "
        "it a new state directory",
        quote(stream.from_key), move.source.describe(move.from));
  }
}

void check_room(const Ledger& destination, const Move& move) {
  for (StreamSpec spec : move.streams) {
    const Binding binding = bind_stream(destination, spec.names(), spec.identity());
    if (destination.stream(binding.key) == nullptr) {
      throw Error(
          "stream {} is not in the old store. If it has been renamed, list its old name in "
          "`aliases`. If it is new, add it when the move is finished",
          quote(spec.name));
    }
    const std::string name = std::exchange(spec.name, binding.key);
    if (move.has_moved || !destination.stream(binding.key)->has_ranges() ||
        plan_claim(destination, spec, "trial", move.cores, move.host.now, move.latest()).claimed ==
            move.cores) {
      continue;
    }
    throw Error(
        "stream {} would not have a free range for each of this host's {} cores among the workers "
        "that can be handed over; keep its `workers`, `workers_per_core` and `cores` until the "
        "move is finished",
        quote(name), move.cores);
  }
}

}  // namespace snowgun
