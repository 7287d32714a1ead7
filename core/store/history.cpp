#include "core/store/history.h"

#include <algorithm>
#include <bit>

#include "core/store/claims.h"

namespace snowgun {
namespace {

// Records of one stream, and so claims that are remembered.
constexpr std::size_t fewest_records = 256;
constexpr std::size_t records_for_each_host = 16;
constexpr std::size_t most_records = 4096;
constexpr std::size_t most_spans = 128;  // in one record

std::optional<Span> span_of(const Ledger& ledger, const StreamSpec& stored,
                            const Holding& holding) {
  const Tenure* owner = ledger.tenure(holding.owner);
  // A restored store may show a ceiling that its host went on to lower, for another host to use.
  if (owner == nullptr || owner->name.empty() || ledger.meta().rolled_back) return std::nullopt;
  // A tenure may not say when it claimed. Before this store was named, or below the floor
  // of an advance or a recovery, some other issuer may have had the workers.
  const UnixTime claimed =
      owner->first_claim != UnixTime{} ? owner->first_claim : ledger.cluster().made;
  if (claimed == UnixTime{}) return std::nullopt;
  // A tenure of this generation has inherited the recovery's floor, or has shown that it need not.
  const UnixTime floor = owner->generation == ledger.meta().generation
                             ? ledger.stream(stored.name)->floor
                             : stream_floor(ledger, stored.name);
  const UnixTime after =
      std::max({holding.ceiling, floor, claimed - stored.snowflake().layout.tick - 1ms});
  // Its successor may have ended the range's rest, and a sealed store would not know.
  const UnixTime until =
      ledger.cluster().sealed ? owner->ceiling_for(false) : ledger.ceiling_of(holding);
  if (until <= after) return std::nullopt;
  return Span{holding.range, after, until,
              owner->name.size() <= max_host_name_bytes ? owner->name : owner->host};
}

void append_span(std::vector<Span>& spans, Span next) {
  Span* last = spans.empty() ? nullptr : &spans.back();
  if (last != nullptr && last->range.end() == next.range.first && last->after == next.after &&
      last->until == next.until && last->name == next.name) {
    last->range.count += next.range.count;
  } else if (spans.size() < most_spans) {
    spans.push_back(std::move(next));
  }
}

std::size_t records_to_keep(const StreamRecord& record) {
  std::set<std::string_view> owners;
  for (const Holding& holding : record.holdings) owners.insert(holding.owner);
  return std::clamp(std::bit_ceil(records_for_each_host * owners.size()), fewest_records,
                    most_records);
}

}  // namespace

std::optional<Write> plan_history(const Ledger& ledger, const StreamSpec& stored,
                                  const StreamRecord& claim, const std::set<std::string>& freed,
                                  UnixTime latest) {
  const StreamRecord* before = ledger.stream(stored.name);
  if (before == nullptr || freed.empty()) return std::nullopt;
  History history;
  for (const Holding& holding : before->holdings) {
    if (!freed.contains(holding.owner)) continue;
    auto span = span_of(ledger, stored, holding);
    // A host that has kept its range goes on with the same span.
    const auto is_kept = [&](const Holding& now) {
      return now.range.overlaps(holding.range) && now.ceiling < span->until;
    };
    if (!span || std::ranges::any_of(claim.holdings, is_kept)) continue;
    span->until = std::min(span->until, latest);
    if (span->until > span->after) append_span(history.spans, std::move(*span));
  }
  if (history.spans.empty()) return std::nullopt;
  return Write{
      Ledger::history_prefix(stored.name) + std::to_string(claim.claims % records_to_keep(claim)),
      encode(history)};
}

Write plan_history_cutoff(const std::string& key, UnixTime until) {
  return {Ledger::history_prefix(key) + "merged", encode(History{.void_until = until})};
}

StreamHistory::StreamHistory(const Ledger& ledger, const Records& records, const StreamSpec& stored)
    : layout_(stored.snowflake().layout) {
  UnixTime void_until;
  if (const StreamRecord* record = ledger.stream(stored.name)) {
    for (const Holding& holding : record->holdings) {
      if (auto span = span_of(ledger, stored, holding))
        spans_.emplace_back(std::move(*span), ledger.is_held(holding));
    }
  }
  for (const auto& [key, text] : records) {
    // Only a cutoff could make the other records wrong, so only that must be readable.
    History record = key.ends_with("/merged")
                         ? decode<History>(text, "the record " + key)
                         : decode_if_readable<History>(text).value_or(History{});
    void_until = std::max(void_until, record.void_until);
    for (Span& span : record.spans) spans_.emplace_back(std::move(span), false);
  }
  for (auto& [span, is_held] : spans_) span.after = std::max(span.after, void_until);
}

Provenance StreamHistory::trace(Id id) const {
  const IdFields fields = layout_.decompose(id);
  const UnixTime time = layout_.start_of(fields.tick);
  Provenance found;
  bool is_disputed = false;
  for (const auto& [span, is_held] : spans_) {
    if (!span.range.overlaps({fields.worker, 1}) || span.until <= span.after) continue;
    found.reaches_back = std::min(found.reaches_back.value_or(span.after), span.after);
    if (time <= span.after || time > span.until) continue;
    is_disputed = is_disputed || (found.span && found.span->name != span.name);
    found.span = span;
    found.is_held = is_held;
  }
  if (is_disputed) found.span.reset();
  return found;
}

}  // namespace snowgun
