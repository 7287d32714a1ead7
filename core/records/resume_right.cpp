#include "core/records/resume_right.h"

#include "core/records/record_codec.h"

namespace snowgun {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Block, first, count)

void fields(RightHead& head, auto& visit) {
  visit.always("line", head.line);
  visit.always("host", head.host);
  visit.always("store", head.store);
  visit.if_set("address", head.address);
  visit.always("cluster", head.cluster);
  visit.if_set("linked", head.linked);
  visit.always("generation", head.generation);
  visit.always("commits", head.commits);
  visit.always("floor", head.floor);
  visit.always("mark", head.mark);
  visit.if_set("first_claim", head.first_claim);
  visit.if_set("needs_store", head.needs_store);
}

void fields(HeldRange& held, auto& visit) {
  visit.always("range", held.range);
  visit.if_set("floor", held.floor);
  visit.always("ceiling", held.ceiling);
  visit.if_set("unshown", held.is_unshown);
}

void fields(StreamRight& stream, auto& visit) {
  visit.always("key", stream.key);
  visit.always("settings", stream.settings);
  visit.always("revision", stream.revision);
  visit.if_set("workers", stream.workers);
  visit.if_set("floor", stream.floor);
  visit.if_set("ranges", stream.ranges);
  visit.if_set("advances", stream.advances);
}

void fields(RecentUse& use, auto& visit) {
  visit.always("first_at", use.first_at);
  visit.always("period_began", use.period_began);
  visit.always("current", use.current);
  visit.always("previous", use.previous);
}

void fields(ReserveRecord& reserve, auto& visit) {
  visit.always("blocks", reserve.blocks);
  visit.always("use", reserve.use);
}

template <class Record>
std::string encode_right(const Record& record) {
  return encode_fields(record);
}

template <class Record>
std::optional<Record> decode_right(std::string_view text) {
  try {
    auto record = decode_fields<Record>(text, "", [](const Record&) {});
    return record.unknown.empty() ? std::optional(std::move(record)) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

template std::string encode_right(const RightHead&);
template std::string encode_right(const StreamRight&);
template std::string encode_right(const ReserveRecord&);
template std::optional<RightHead> decode_right(std::string_view);
template std::optional<StreamRight> decode_right(std::string_view);
template std::optional<ReserveRecord> decode_right(std::string_view);

}  // namespace snowgun
