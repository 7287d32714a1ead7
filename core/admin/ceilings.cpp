#include "core/admin/ceilings.h"

#include <algorithm>
#include <functional>

#include "core/base/errors.h"
#include "core/base/text.h"

namespace snowgun {
namespace {

bool is_elsewhere(const Holding& holding) { return holding.owner == Holding::other_store; }

bool can_split(const Holding& holding) { return holding.owner.empty() || is_elsewhere(holding); }

// Joins what is alike, and leaves out workers that have never been used.
void append_holding(std::vector<Holding>& holdings, Holding next) {
  if (next.owner.empty() && next.ceiling == UnixTime{} && next.unknown.empty()) return;
  Holding* last = holdings.empty() ? nullptr : &holdings.back();
  if (last != nullptr && can_split(next) && last->owner == next.owner &&
      last->ceiling == next.ceiling && last->unknown == next.unknown &&
      last->range.end() == next.range.first) {
    last->range.count += next.range.count;
  } else {
    holdings.push_back(std::move(next));
  }
}

// Calls `edit` on each holding within the range, after making some for its unused workers.
void edit_workers(StreamRecord& record, WorkerRange range,
                  const std::function<void(Holding&)>& edit) {
  std::vector<Holding> edited;
  const auto take = [&](const Holding& whole, std::uint32_t first, std::uint32_t end) {
    if (first >= end) return;
    Holding part = whole;
    part.range = {first, end - first};
    if (part.range.overlaps(range)) edit(part);
    append_holding(edited, std::move(part));
  };
  const auto take_in_parts = [&](const Holding& whole, std::uint32_t first, std::uint32_t end) {
    take(whole, first, std::min(end, range.first));
    take(whole, std::max(first, range.first), std::min(end, range.end()));
    take(whole, std::max(first, range.end()), end);
  };
  std::uint32_t next = 0;
  for (const Holding& holding : record.holdings) {
    take_in_parts({}, next, holding.range.first);
    next = holding.range.end();
    if (can_split(holding)) {
      take_in_parts(holding, holding.range.first, next);
    } else {
      take(holding, holding.range.first, next);
    }
  }
  take_in_parts({}, next, range.end());
  record.holdings = std::move(edited);
}

}  // namespace

WorkerRange all_workers(const StreamRecord& record) {
  constexpr std::uint64_t most_bits = 24;
  const auto layout = record.identity.find("layout");
  const auto words =
      split(layout != record.identity.end() ? std::string_view(layout->second) : "", " ,;");
  const auto name = std::ranges::find(words, "worker");
  const auto bits =
      name == words.begin() || name == words.end() ? std::nullopt : to_unsigned(*std::prev(name));
  if (!bits || *bits > most_bits) throw Error("a stream's record has a damaged layout");
  return {0, 1U << *bits};
}

std::vector<Holding> ceilings_of(const Ledger& ledger, const StreamRecord& record) {
  std::vector<Holding> holdings = record.holdings;
  for (Holding& holding : holdings) {
    if (!can_split(holding) && ledger.tenure(holding.owner) == nullptr) {
      throw Error(
          "the record {} is missing or cannot be read, so the ceiling of workers {} is unknown. If "
          "its host is newer, upgrade Snowgun. "
          "Otherwise delete that record, and run `snowgun store recover`",
          printable(Ledger::tenure_key(holding.owner)), holding.range.text());
    }
    holding.ceiling = ledger.ceiling_of(holding);
  }
  return holdings;
}

UnixTime highest_ceiling(const Ledger& ledger, const StreamRecord& record) {
  UnixTime highest = record.floor;
  for (const Holding& each : ceilings_of(ledger, record)) highest = std::max(highest, each.ceiling);
  return highest;
}

WorkerPool workers_elsewhere(const StreamRecord& record) {
  WorkerPool workers;
  for (const Holding& holding : record.holdings) {
    if (!is_elsewhere(holding)) continue;
    if (!workers.empty() && workers.back().end() == holding.range.first) {
      workers.back().count += holding.range.count;
    } else {
      workers.push_back(holding.range);
    }
  }
  return workers;
}

bool is_wholly_elsewhere(const StreamRecord& record) {
  return record.has_ranges() ? workers_elsewhere(record) == WorkerPool{all_workers(record)}
                             : record.state == StreamState::elsewhere;
}

void raise_ceilings(StreamRecord& record, WorkerRange range, UnixTime ceiling) {
  edit_workers(record, range,
               [&](Holding& each) { each.ceiling = std::max(each.ceiling, ceiling); });
}

void confine_workers(StreamRecord& record, const Ledger& ledger) {
  record.holdings = ceilings_of(ledger, record);
  edit_workers(record, all_workers(record),
               [](Holding& each) { each.owner = Holding::other_store; });
}

void release_workers(StreamRecord& record, WorkerRange range, UnixTime ceiling) {
  edit_workers(record, range, [&](Holding& each) {
    if (!is_elsewhere(each)) return;
    each.owner.clear();
    each.ceiling = std::max(each.ceiling, ceiling);
  });
}

}  // namespace snowgun
