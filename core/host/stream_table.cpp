#include "core/host/stream_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "core/base/errors.h"
#include "core/base/random.h"
#include "core/base/text.h"
#include "core/host/dropped_streams.h"
#include "core/store/claims.h"

namespace snowgun {
namespace {

// With the key that the host remembers, in case a restored store has forgotten a rename.
std::vector<std::string> names_to_bind(const StreamSpec& spec, const HostState& host_state) {
  std::vector<std::string> names = spec.names();
  const auto served = host_state.streams.find(spec.name);
  if (served != host_state.streams.end() && std::ranges::count(names, served->second.key) == 0)
    names.push_back(served->second.key);
  return names;
}

std::string conflict_of_max(const Ledger& ledger, const StreamSpec& spec) {
  const StreamRecord* record = ledger.stream(spec.name);
  if (record == nullptr || record->max_in_move == 0 || !record->has_counters() ||
      spec.counter().max <= record->max_in_move)
    return "";
  return fmt::format(
      "hosts with file stores may give its values above {0}; keep max = {0} until the move is "
      "finished",
      record->max_in_move);
}

// The same on every host that has read the same records.
std::uint32_t revision_of(const Ledger& ledger, const std::string& key) {
  std::uint64_t revision = mix64(ledger.meta().generation);
  const StreamRecord* record = ledger.stream(key);
  revision = mix64(revision + (record != nullptr ? record->advances : 0));
  revision = mix64(revision + (record != nullptr ? record->floor.time_since_epoch().count() : 0));
  return static_cast<std::uint32_t>(revision);
}

}  // namespace

const HostStream& StreamTable::add(const StreamSpec& spec, const HostState& host_state) {
  needs_hosts_ |= host_state.has_served() && !host_state.streams.contains(spec.name);
  HostStream& stream = streams_.emplace_back(HostStream{
      .spec = spec, .identity = spec.identity(), .number = streams_.size(), .stored = spec});
  for (const auto& link : links_)
    stream.lanes.push_back(&link->add_lane(spec, max_offset_, mix64(++seed_)));
  return stream;
}

void StreamTable::resume(const RightHead& head, const StreamRight& had) {
  if (!linked_) linked_ = std::make_shared<const std::vector<ClusterId>>(head.linked);
  cluster_ = head.cluster;
  HostStream& stream = streams_.back();
  stream.stored.name = stream.binding.key = had.key;
  stream.workers = had.workers;
  stream.identification = {links_.front()->keep({stream.spec, stream.workers, cluster_, linked_}),
                           had.revision};
}

std::size_t StreamTable::number_of(const std::string& name) const {
  const auto stream = std::ranges::find_if(streams_, [&](const HostStream& each) {
    return std::ranges::count(each.spec.names(), name) > 0;
  });
  SNOWGUN_CHECK(stream != streams_.end());
  return stream->number;
}

void StreamTable::check_change(const Ledger& ledger, const std::string& known_as,
                               StreamSpec spec) const {
  const HostStream& stream = streams_[number_of(known_as)];
  if (!stream.binding.conflict.empty()) return;
  spec.name = stream.stored.name;
  if (const std::string why = conflict_of_max(ledger, spec); !why.empty())
    throw ConfigError("stream {}: {}", quote(known_as), why);
}

void StreamTable::change(const std::string& known_as, const StreamSpec& spec) {
  HostStream& stream = streams_[number_of(known_as)];
  const std::vector<std::string> names = spec.names();
  for (std::size_t core = 0; core < links_.size(); ++core) {
    for (const std::string& old : stream.spec.names()) {
      if (std::ranges::count(names, old) == 0) links_[core]->route(crc32c(old), nullptr);
    }
    for (const std::string& name : names) links_[core]->route(crc32c(name), stream.lanes[core]);
  }
  if (limits_of(spec).max_tenants > 0) {
    for (Lane* lane : stream.lanes) lane->counter().tenants();
  }
  const bool has_new_limits = std::exchange(stream.spec, spec).kind != spec.kind;
  stream.stored.kind = spec.kind;
  const ServerIdentity*& server_identity = stream.identification.server_identity;
  if (has_new_limits && server_identity != nullptr)
    server_identity = links_.front()->keep({spec, stream.workers, cluster_, linked_});
}

void StreamTable::review(const Ledger& ledger, const HostState& host_state) {
  const bool cluster_changed = note_links(ledger.cluster());
  std::map<std::string_view, const HostStream*> by_key;
  for (HostStream& stream : streams_) {
    stream.binding = bind_stream(ledger, names_to_bind(stream.spec, host_state), stream.identity);
    stream.stored.name = stream.binding.key;
    // Two lanes on one stored stream would both take its ranges.
    if (const auto [first, fresh] = by_key.emplace(stream.stored.name, &stream); !fresh) {
      stream.binding.conflict = fmt::format(
          "it is stored as another name of {}; list it in that stream's aliases, and restart",
          quote(first->second->spec.name));
    }
    if (stream.binding.conflict.empty())
      stream.binding.conflict = conflict_of_max(ledger, stream.stored);
    identify(stream, ledger, cluster_changed);
  }
  hold_back_new_streams(ledger, host_state);
}

void StreamTable::note_hosts(const Ledger& ledger) {
  served_ = streams_served(ledger);
  needs_hosts_ = false;
}

bool StreamTable::holds_any_back() const noexcept {
  return std::ranges::any_of(streams_, &HostStream::may_be_renamed);
}

void StreamTable::hold_back_new_streams(const Ledger& ledger, const HostState& host_state) {
  std::optional<DroppedStreams> dropped;
  for (HostStream& stream : streams_) {
    const std::string& key = stream.binding.key;
    const auto was_served = [&](const std::string& name) {
      const auto last = host_state.streams.find(name);
      return last != host_state.streams.end() &&
             !host_state.dropped_streams.contains(last->second.key);
    };
    std::string why;
    if (std::ranges::none_of(stream.spec.names(), was_served) && !is_vouched_for(ledger, key)) {
      if (!dropped) dropped.emplace(ledger, host_state, names_and_keys(), served_);
      why = dropped->objection_to(stream.spec, key);
    }
    stream.may_be_renamed = !why.empty();
    if (why.empty() && ledger.stream(key) == nullptr) why = doubt_about(stream.spec);
    if (stream.binding.conflict.empty()) stream.binding.conflict = why;
  }
}

bool StreamTable::note_links(const Cluster& cluster) {
  std::vector<ClusterId> linked;
  std::ranges::set_union(cluster.replaced, cluster.adopted, std::back_inserter(linked));
  if (cluster.successor != ClusterId::none)
    linked.insert(std::ranges::lower_bound(linked, cluster.successor), cluster.successor);
  if (linked_ && *linked_ == linked && cluster_ == cluster.id) return false;
  cluster_ = cluster.id;
  linked_ = std::make_shared<const std::vector<ClusterId>>(std::move(linked));
  return true;
}

void StreamTable::identify(HostStream& stream, const Ledger& ledger, bool cluster_changed) {
  if (cluster_ == ClusterId::none) {
    stream.identification = {};
    return;
  }
  WorkerPool workers = stream.spec.match_source(
      [&](const SnowflakeSpec&) { return workers_in_this_store(ledger, stream.stored); },
      [](const CounterSpec&) { return WorkerPool{}; });
  const ServerIdentity*& server_identity = stream.identification.server_identity;
  if (server_identity == nullptr || cluster_changed || workers != stream.workers) {
    stream.workers = std::move(workers);
    server_identity = links_.front()->keep({stream.spec, stream.workers, cluster_, linked_});
  }
  stream.identification.revision = revision_of(ledger, stream.binding.key);
}

void StreamTable::withdraw_identity() {
  for (HostStream& stream : streams_) stream.identification = {};
}

Transaction StreamTable::plan_bindings(const Ledger& ledger, const HostState& host_state) const {
  const auto stream = std::ranges::find_if(streams_, [&](const HostStream& each) {
    return each.binding.conflict.empty() &&
           (!each.binding.complete || is_vouched_for(ledger, each.binding.key));
  });
  if (stream == streams_.end()) return {};
  return plan_binding(ledger, stream->binding.key, names_to_bind(stream->spec, host_state),
                      stream->identity, false);
}

std::set<std::string> StreamTable::names_and_keys() const {
  std::set<std::string> all = keys();
  for (const HostStream& stream : streams_) {
    for (std::string& name : stream.spec.names()) all.insert(std::move(name));
  }
  return all;
}

std::set<std::string> StreamTable::keys_to_announce() const {
  std::set<std::string> keys;
  for (const HostStream& stream : streams_) {
    if (!stream.may_be_renamed) keys.insert(stream.stored.name);
  }
  return keys;
}

std::set<std::string> StreamTable::keys() const {
  std::set<std::string> keys;
  for (const HostStream& stream : streams_) keys.insert(stream.stored.name);
  return keys;
}

}  // namespace snowgun
