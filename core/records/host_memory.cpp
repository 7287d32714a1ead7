#include "core/records/host_memory.h"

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

void fields(HostMemory& memory, auto& visit) {
  visit.always("host", memory.host);
  visit.always("store", memory.store);
  visit.always("token", memory.token);
  visit.always("generation", memory.generation);
  visit.always("commits", memory.commits);
  visit.always("ceiling", memory.ceiling);
  visit.always("lease_ms", memory.lease_ms);
  visit.always("counters", memory.counters);
  visit.if_set("cluster", memory.cluster);
  visit.if_set("address", memory.address);
  visit.if_set("committed_at", memory.committed_at);
  visit.if_set("arriving", memory.arriving);
  visit.if_set("successor", memory.successor);
  visit.if_set("clock", memory.clock);
  visit.if_set("streams", memory.streams);
  visit.if_set("reserved", memory.reserved);
  visit.if_set("is_copy", memory.is_copy);
  visit.if_set("dropped", memory.dropped_streams);
}

template <>
std::string encode(const HostMemory& record) {
  return encode_fields(record);
}

template <>
HostMemory decode(std::string_view text, std::string_view where) {
  return decode_fields<HostMemory>(text, where, [](const HostMemory&) {});
}

}  // namespace snowgun
