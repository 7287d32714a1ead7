#include "core/admin/move/streams.h"

#include <algorithm>

#include "core/admin/ceilings.h"
#include "core/admin/counters.h"
#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/store/stream_names.h"

namespace snowgun {
namespace {

using NamesByKey = std::map<std::string, std::vector<std::string>>;

NamesByKey names_by_key(const Ledger& ledger) {
  NamesByKey names;
  for (const auto& [name, record] : ledger.streams()) names[key_of(ledger, name)].push_back(name);
  return names;
}

// By their keys in the source. One that it lacks is under its own name.
std::map<std::string, const StreamSpec*> configured_streams(const Ledger& source,
                                                            const MoveRequest& request) {
  std::map<std::string, const StreamSpec*> specs;
  for (const StreamSpec& spec : request.streams) {
    const std::set<std::string> keys = keys_of(source, spec.names());
    if (keys.size() > 1) {
      throw Error(
          "the names of stream {} belong to separate streams in the old store, {}; merge them "
          "there first, by starting a host with these aliases",
          quote(spec.name), join(keys));
    }
    const auto [other, fresh] = specs.emplace(keys.empty() ? spec.name : *keys.begin(), &spec);
    if (!fresh) {
      throw ConfigError(
          "in the old store, {} and {} are names of one stream; make one an alias of the other",
          quote(spec.name), quote(other->second->name));
    }
  }
  return specs;
}

// Counters are carried over by their values, so their start and step may change.
void require_same_kind(const MovingStream& stream) {
  StreamIdentity identity = stream.identity;
  identity.erase("start");
  identity.erase("step");
  if (const std::string conflict = compare_identities(stream.stored.identity, identity);
      !conflict.empty()) {
    throw ConfigError("stream {} cannot be carried over: in the old store, {}",
                      quote(stream.from_key), conflict);
  }
}

void place(MovingStream& stream, const Ledger& destination) {
  if (stream.spec != nullptr) {
    check_identity(destination, *stream.spec);
    for (const std::string& name : stream.spec->names()) {
      if (std::ranges::count(stream.names, name) == 0) stream.names.push_back(name);
    }
  }
  const std::set<std::string> keys = keys_of(destination, stream.names);
  if (keys.size() > 1) {
    throw Error(
        "the names of stream {} belong to separate streams in the new store, {}; merge them there "
        "first",
        quote(stream.from_key), join(keys));
  }
  stream.to_key = keys.empty() ? stream.from_key : *keys.begin();
  const StreamRecord* there = destination.stream(stream.to_key);
  stream.identity = there != nullptr         ? there->identity
                    : stream.spec != nullptr ? stream.spec->identity()
                                             : stream.stored.identity;
  stream.is_lost = stream.stored.identity.empty();
  if (stream.is_lost) stream.stored.identity = stream.identity;
  require_same_kind(stream);
  if (stream.stored.state == StreamState::closing ||
      (there != nullptr && there->state == StreamState::closing)) {
    throw Error("stream {} is half retired; finish that with `snowgun streams retire`",
                quote(stream.from_key));
  }
}

const ServedStream* as_served(const MovingStream& stream, const HostState& host_state) {
  for (const auto& [name, served] : host_state.streams) {
    if (served.key == stream.from_key) return &served;
  }
  return nullptr;
}

}  // namespace

StreamSpec MovingStream::spec_under(const std::string& key) const {
  StreamSpec keyed = *spec;
  keyed.name = key;
  return keyed;
}

std::vector<MovingStream> moving_streams(const Ledger& source, const Ledger& destination,
                                         const MoveRequest& request) {
  for (const Ledger* ledger : {&source, &destination}) {
    if (!ledger->unreadable().empty()) throw Error("{}", ledger->unreadable().begin()->second);
  }
  NamesByKey names = names_by_key(source);
  const auto specs = configured_streams(source, request);
  // After a recovery, the source's floor and margin also cover streams whose records it has lost.
  // So does a margin that it took over from the store that was recovered.
  if (source.meta().generation > Meta{}.generation || source.meta().skipped > 0) {
    for (const auto& [key, spec] : specs) names.try_emplace(key, std::vector{key});
    for (const auto& [key, record] : destination.streams()) {
      const bool is_confined =
          record.state == StreamState::elsewhere || !workers_elsewhere(record).empty();
      if (is_confined && source.stream(key) == nullptr) names.try_emplace(key, std::vector{key});
    }
  }
  std::vector<MovingStream> streams;
  for (auto& [key, its_names] : names) {
    MovingStream& stream =
        streams.emplace_back(MovingStream{.from_key = key, .names = std::move(its_names)});
    if (const StreamRecord* stored = source.stream(key)) stream.stored = *stored;
    if (const auto spec = specs.find(key); spec != specs.end()) stream.spec = spec->second;
    if (stream.stored.state == StreamState::elsewhere &&
        source.cluster().successor == ClusterId::none)
      throw Error(
          "the old store does not know the position of {}; run `snowgun advance --force` for it "
          "there",
          quote(key));
    place(stream, destination);
  }
  return streams;
}

// Where the state has no pool, the host had at least been given what it claimed.
WorkerPool earlier_workers(const MovingStream& stream, const HostState& host_state) {
  const ServedStream* served = as_served(stream, host_state);
  if (served != nullptr && !served->workers.empty())
    return parse_worker_pool(served->workers, all_workers(stream.stored).count);
  WorkerPool claimed;
  for (const Holding& holding : stream.stored.holdings) claimed.push_back(holding.range);
  return claimed;
}

CounterSpec earlier_counter(const MovingStream& stream, const HostState& host_state) {
  CounterSpec counter = counter_of(stream.stored);
  const ServedStream* served = as_served(stream, host_state);
  if (served != nullptr && served->max > 0) counter.max = served->max;
  return counter;
}

}  // namespace snowgun
