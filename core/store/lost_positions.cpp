#include "core/store/lost_positions.h"

#include <algorithm>

#include "core/store/stream_names.h"

namespace snowgun {

void note_losses(HostState& host_state, const Ledger& ledger) {
  const std::uint64_t kept = ledger.commits_of(host_state.host);
  for (auto& [name, reserved] : host_state.reserved) reserved.note_loss(kept);
}

std::vector<std::string> names_reserved(const HostState& host_state, const std::string& name) {
  std::vector<std::string> names = host_state.reserved.at(name).aliases;
  names.push_back(name);
  return names;
}

std::optional<LostPositions> positions_lost(const Ledger& ledger, const HostState& host_state,
                                            const std::string& name) {
  const Reserved& reserved = host_state.reserved.at(name);
  if (reserved.lost == 0) return std::nullopt;
  // A backup may have it under another of its names.
  const std::set<std::string> keys = keys_of(ledger, names_reserved(host_state, name));
  const std::string key =
      ledger.stream(name) != nullptr || keys.empty() ? key_of(ledger, name) : *keys.begin();
  const StreamRecord* stored = ledger.stream(key);
  // In a move, a record that is made here could claim a stream that the other store serves.
  const bool can_be_raised =
      stored != nullptr ||
      (!ledger.cluster().is_moving() && !ledger.unreadable().contains(Ledger::stream_key(key)));
  const bool is_in_use = host_state.dropped_streams.contains(name) ||
                         std::ranges::any_of(host_state.streams, [&](const auto& each) {
                           return each.second.key == name;
                         });
  const StreamRecord made{.identity = reserved.identity,
                          .state = is_in_use ? StreamState::active : StreamState::retired};
  const StreamRecord& record = stored != nullptr ? *stored : made;
  const std::uint64_t first = record.next_of({}, ledger.meta());
  if (record.identity != reserved.identity || first >= reserved.lost) return std::nullopt;
  return LostPositions{
      key,   record,        stored != nullptr ? std::vector<std::string>() : reserved.aliases,
      first, reserved.lost, can_be_raised};
}

std::optional<LostPositions> next_positions_lost(const Ledger& ledger,
                                                 const HostState& host_state) {
  for (const auto& [name, reserved] : host_state.reserved) {
    auto lost = positions_lost(ledger, host_state, name);
    if (lost && lost->can_be_raised) return lost;
  }
  return std::nullopt;
}

Transaction plan_raising(const Ledger& ledger, const LostPositions& lost, bool voids_blocks) {
  StreamRecord record = lost.record;
  record.raise_least(lost.end, ledger.meta());
  if (voids_blocks) record.note_advance(ledger.meta());
  Transaction raising{.writes = {{Ledger::stream_key(lost.key), encode(record)}}};
  for (const std::string& alias : lost.aliases)
    raising.writes.push_back({Ledger::stream_key(alias), encode(alias_record(lost.key))});
  for (const Write& write : raising.writes)
    raising.conditions.push_back(ledger.unchanged(write.key));
  return raising;
}

}  // namespace snowgun
