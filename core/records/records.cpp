#include "core/records/records.h"

#include <array>
#include <utility>

#include "core/records/plain_holdings.h"
#include "core/records/record_codec.h"

namespace snowgun {
namespace {

constexpr std::array<std::string_view, 5> stream_state_names{"active", "alias", "closing",
                                                             "retired", "elsewhere"};

}  // namespace

std::string_view name_of(StreamState state) noexcept {
  return stream_state_names[static_cast<std::size_t>(state)];
}

CounterSpec counter_of(const StreamRecord& record) {
  const auto number = [&](const char* field) {
    const auto found = record.identity.find(field);
    return found != record.identity.end() ? to_unsigned(found->second) : std::nullopt;
  };
  const auto start = number("start");
  const std::uint64_t step = number("step").value_or(0);
  if (!start || *start == UINT64_MAX || step == 0 || step > UINT32_MAX)
    throw Error("a stream's record has a damaged start or step");
  return CounterSpec{*start, static_cast<std::uint32_t>(step)}.endless();
}

void ChangeLog::note(const std::string& stream) {
  streams[stream] = ++count;
  while (streams.size() > most_streams) {
    const auto oldest =
        std::ranges::min_element(streams, {}, [](auto& each) { return each.second; });
    forgotten = std::max(forgotten, oldest->second);
    streams.erase(oldest);
  }
}

void to_json(nlohmann::json& to, StreamState state) { to = name_of(state); }

void from_json(const nlohmann::json& from, StreamState& state) {
  const auto* found = std::ranges::find(stream_state_names, from.get_ref<const std::string&>());
  if (found == stream_state_names.end()) throw std::out_of_range("its state is unknown");
  state = static_cast<StreamState>(found - stream_state_names.begin());
}

void fields(LongestCover& cover, auto& visit) {
  visit.always("ms", cover.ms);
  visit.always("generation", cover.generation);
}

void fields(RecoveryRecord& recovery, auto& visit) {
  visit.always("generation", recovery.generation);
  visit.always("cover_ms", recovery.cover_ms);
  visit.always("sure_floor", recovery.sure_floor);
  visit.always("noticed_at", recovery.noticed_at);
  visit.if_set("awaits_hosts", recovery.awaits_hosts);
  visit.if_set("accounted_for", recovery.is_accounted_for);
}

void fields(Meta& meta, auto& visit) {
  visit.always("generation", meta.generation);
  visit.always("rolled_back", meta.rolled_back);
  visit.always("noticed_by", meta.noticed_by);
  visit.always("floor", meta.floor);
  visit.always("skipped", meta.skipped);
  visit.if_set("counters_rest_until", meta.counters_rest_until);
  visit.if_set("noticed_at", meta.noticed_at);
  visit.if_set("cover", meta.cover);
  visit.if_set("recovery", meta.recovery);
}

void fields(LogLead& lead, auto& visit) {
  visit.always("log", lead.log);
  visit.always("least", lead.least);
  visit.always("most", lead.most);
}

void fields(Cluster& cluster, auto& visit) {
  visit.always("id", cluster.id);
  visit.always("made", cluster.made);
  visit.if_set("replaced", cluster.replaced);
  visit.if_set("adopted", cluster.adopted);
  visit.if_set("demonstration", cluster.is_demonstration);
  visit.if_set("arriving", cluster.arriving);
  visit.if_set("arriving_from_files", cluster.arriving_from_files);
  visit.if_set("successor", cluster.successor);
  visit.if_set("sealed", cluster.sealed);
  visit.if_set("lead", cluster.lead);
}

void fields(Tenure& tenure, auto& visit) {
  visit.always("host", tenure.host);
  visit.always("name", tenure.name);
  visit.always("commits", tenure.commits);
  visit.always("ceiling", tenure.ceiling);
  visit.always("clock", tenure.clock);
  visit.always("open", tenure.open);
  visit.if_set("lease_ms", tenure.lease_ms);
  visit.if_set("first_claim", tenure.first_claim);
  visit.if_set("lease_ceiling", tenure.lease_ceiling);
  visit.if_set("reach_ms", tenure.reach_ms);
  visit.if_set("line", tenure.line);
  visit.if_set("generation", tenure.generation);
}

void fields(HostRecord& host, auto& visit) {
  visit.always("name", host.name);
  visit.always("streams", host.streams);
  visit.if_set("admin", host.admin);
  visit.if_set("reported_in", host.reported_in);
  visit.if_set("line", host.line);
  visit.if_set("serves_until", host.serves_until);
}

void fields(Holding& holding, auto& visit) {
  visit.always("range", holding.range);
  visit.always("ceiling", holding.ceiling);
  visit.always("owner", holding.owner);
}

void fields(Span& span, auto& visit) {
  visit.always("range", span.range);
  visit.always("after", span.after);
  visit.always("until", span.until);
  visit.always("name", span.name);
}

void fields(History& history, auto& visit) {
  visit.always("spans", history.spans);
  visit.if_set("void_until", history.void_until);
}

void fields(CounterRecord& counter, auto& visit) {
  visit.always("next", counter.next);
  visit.always("skipped", counter.skipped);
  visit.if_set("paced_until", counter.paced_until);
  visit.if_set("max", counter.max);
}

void fields(Allowance& allowance, auto& visit) { visit.always("tenants", allowance.tenants); }

void fields(ChangeLog& log, auto& visit) {
  visit.always("origin", log.origin);
  visit.always("count", log.count);
  visit.always("streams", log.streams);
  visit.always("forgotten", log.forgotten);
}

void fields(TurnRecord& turn, auto& visit) {
  visit.always("token", turn.token);
  visit.always("steps", turn.steps);
}

void fields(StreamRecord& stream, auto& visit) {
  visit.always("identity", stream.identity);
  visit.always("claims", stream.claims);
  visit.always("floor", stream.floor);
  visit.always("holdings", stream.holdings);
  visit.always("tenants", stream.tenants);
  visit.always("advances", stream.advances);
  visit.always("adopted", stream.adopted);
  visit.if_set("state", stream.state);
  visit.if_set("alias_of", stream.alias_of);
  visit.if_set("least", stream.least);
  visit.if_set("max_in_move", stream.max_in_move);
  visit.if_set("vouched", stream.vouched);
  visit.if_set("set_aside", stream.is_set_aside);
  visit.if_set("uncovered", stream.uncovered);
}

template <class Record>
std::string encode(const Record& record) {
  return encode_fields(record);
}

template <class Record>
Record decode(std::string_view text, std::string_view where) {
  return decode_fields<Record>(text, where, [](const Record&) {});
}

template <>
std::string encode(const StreamRecord& record) {
  StreamRecord rest = record;
  for (const Holding& each : record.holdings) {
    if (!each.is_covered && !each.owner.empty()) rest.uncovered.insert(each.owner);
  }
  std::vector<Holding> holdings = std::exchange(rest.holdings, {});
  auto text = join_plain_holdings({encode_fields(rest), std::move(holdings)});
  if (text) return std::move(*text);
  rest.holdings = record.holdings;
  return encode_fields(rest);
}

template <>
StreamRecord decode(std::string_view text, std::string_view where) {
  auto plain = split_plain_holdings(text);
  return decode_fields<StreamRecord>(plain ? plain->rest : text, where, [&](StreamRecord& record) {
    if (plain) record.holdings = std::move(plain->holdings);
    constexpr std::uint32_t most_workers = 1U << 24;
    std::uint32_t next = 0;
    const std::set<std::string> uncovered = std::exchange(record.uncovered, {});
    for (Holding& holding : record.holdings) {
      holding.is_covered = !uncovered.contains(holding.owner);
      const auto [first, count] = holding.range;
      if (first < next || first >= most_workers || count == 0 || count > most_workers) {
        throw std::out_of_range("its ranges overlap or are out of order");
      }
      next = first + count;
    }
    if (!record.identity.contains("kind")) throw std::out_of_range("it has no kind");
    // A stored kind may be followed by a remark.
    std::string& kind = record.identity["kind"];
    kind.resize(std::min(kind.find("; "), kind.size()));
  });
}

template std::string encode(const Meta&);
template std::string encode(const LogLead&);
template std::string encode(const Cluster&);
template std::string encode(const Tenure&);
template std::string encode(const HostRecord&);
template std::string encode(const History&);
template std::string encode(const CounterRecord&);
template std::string encode(const Allowance&);
template std::string encode(const ChangeLog&);
template std::string encode(const TurnRecord&);
template Meta decode(std::string_view, std::string_view);
template LogLead decode(std::string_view, std::string_view);
template Cluster decode(std::string_view, std::string_view);
template Tenure decode(std::string_view, std::string_view);
template HostRecord decode(std::string_view, std::string_view);
template History decode(std::string_view, std::string_view);
template CounterRecord decode(std::string_view, std::string_view);
template Allowance decode(std::string_view, std::string_view);
template ChangeLog decode(std::string_view, std::string_view);
template TurnRecord decode(std::string_view, std::string_view);

}  // namespace snowgun
