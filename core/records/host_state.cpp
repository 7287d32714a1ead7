#include "core/records/host_state.h"

#include "core/records/record_codec.h"

namespace snowgun {

void fields(ClockMark& mark, auto& visit) {
  visit.always("boot_id", mark.boot_id);
  visit.always("boot", mark.boot);
  visit.always("time", mark.time);
  visit.if_set("false_time", mark.false_time);
}

void fields(ServedStream& stream, auto& visit) {
  visit.always("key", stream.key);
  visit.if_set("workers", stream.workers);
  visit.if_set("max", stream.max);
}

void Reserved::note(std::uint64_t commit, std::uint64_t end) {
  std::erase_if(marks, [&](const ReservedMark& each) { return each.end <= end; });
  if (marks.size() < most_marks) return marks.push_back({commit, end});
  marks.back().commit = commit;
}

void Reserved::note_loss(std::uint64_t commits_kept) noexcept {
  for (const ReservedMark& mark : marks) {
    if (mark.commit > commits_kept) lost = std::max(lost, mark.end);
  }
}

void fields(ReservedMark& mark, auto& visit) {
  visit.always("commit", mark.commit);
  visit.always("end", mark.end);
}

void fields(Reserved& reserved, auto& visit) {
  visit.always("identity", reserved.identity);
  visit.if_set("aliases", reserved.aliases);
  visit.always("marks", reserved.marks);
  visit.if_set("lost", reserved.lost);
}

void fields(HostState& host_state, auto& visit) {
  visit.always("host", host_state.host);
  visit.always("store", host_state.store);
  visit.always("token", host_state.token);
  visit.always("generation", host_state.generation);
  visit.always("commits", host_state.commits);
  visit.always("ceiling", host_state.ceiling);
  visit.always("lease_ms", host_state.lease_ms);
  visit.always("counters", host_state.counters);
  visit.if_set("cluster", host_state.cluster);
  visit.if_set("address", host_state.address);
  visit.if_set("committed_at", host_state.committed_at);
  visit.if_set("arriving", host_state.arriving);
  visit.if_set("successor", host_state.successor);
  visit.if_set("clock", host_state.clock);
  visit.if_set("streams", host_state.streams);
  visit.if_set("reserved", host_state.reserved);
  visit.if_set("is_copy", host_state.is_copy);
  visit.if_set("dropped", host_state.dropped_streams);
  visit.if_set("line", host_state.line);
  visit.if_set("cover_ms", host_state.cover_ms);
  visit.if_set("peers", host_state.peers);
}

template <>
std::string encode(const HostState& record) {
  return encode_fields(record);
}

template <>
HostState decode(std::string_view text, std::string_view where) {
  return decode_fields<HostState>(text, where, [](const HostState&) {});
}

}  // namespace snowgun
