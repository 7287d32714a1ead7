#include "core/store/turn.h"

#include <algorithm>
#include <utility>

#include "core/base/errors.h"

namespace snowgun {
namespace {

constexpr Nanos longest_stall = 10s;
constexpr Nanos shortest_pause = 5ms;
constexpr Nanos usual_longest_pause = 500ms;
constexpr Nanos pause_for_each_host =
    10ms;  // so that all who wait read it 100 times a second at most

// One that cannot be read belongs to a host that nobody knows.
std::optional<TurnRecord> turn_in(const Ledger& ledger) {
  const auto text = ledger.unchanged(Ledger::turn_key).value;
  if (!text) return std::nullopt;
  return decode_if_readable<TurnRecord>(*text).value_or(TurnRecord{});
}

Transaction writing_turn(const Ledger& ledger, std::optional<std::string> text, LeaseId lease) {
  return {.conditions = {ledger.unchanged(Ledger::turn_key)},
          .writes = {{Ledger::turn_key, std::move(text), lease}},
          .reads = {Ledger::turn_key}};
}

std::int64_t count_other_hosts(const Ledger& ledger, const std::string& token) {
  return std::ranges::count_if(ledger.tenures(), [&](const auto& each) {
    return each.first != token && ledger.is_running(each.first);
  });
}

}  // namespace

bool Turn::is_held_by(const Ledger& ledger, const std::string& token) {
  const auto turn = turn_in(ledger);
  return turn && !token.empty() && turn->token == token;
}

bool Turn::is_needed(const Ledger& ledger, const std::string& token) {
  return count_other_hosts(ledger, token) > 0;
}

std::optional<Transaction> Turn::plan_taking(const Ledger& ledger, const std::string& token,
                                             LeaseId lease, BootTime now, Nanos call_time,
                                             Random& random) {
  const auto text = ledger.unchanged(Ledger::turn_key).value;
  if (!waiting_) waiting_ = Waiting{now, text, now};
  if (std::exchange(waiting_->seen, text) != text) waiting_->seen_since = now;

  const auto turn = turn_in(ledger);
  const Tenure* holder = turn ? ledger.tenure(turn->token) : nullptr;
  const Nanos patience = std::min(lease_ / 3, longest_stall) + 4 * call_time;
  if (!turn || (holder != nullptr && !holder->open) || now - waiting_->seen_since > patience) {
    waiting_->next_read.reset();
    return writing_turn(ledger, encode(TurnRecord{token}), lease);
  }
  if (!waiting_->next_read) {
    const Nanos longest = std::max({std::min(lease_ / 8, usual_longest_pause), shortest_pause,
                                    count_other_hosts(ledger, token) * pause_for_each_host});
    const Nanos pause = std::clamp<Nanos>((now - waiting_->since) / 2, shortest_pause, longest);
    waiting_->next_read = now + random.between(pause / 2, pause + pause / 2);
  }
  if (now < *waiting_->next_read) return std::nullopt;
  waiting_->next_read.reset();
  return Transaction{.reads = {Ledger::turn_key}};
}

BootTime Turn::next_read() const noexcept {
  return waiting_ ? waiting_->next_read.value_or(BootTime{}) : BootTime::max();
}

Transaction Turn::plan_keeping(const Ledger& ledger, const std::string& token, LeaseId lease) {
  auto turn = turn_in(ledger);
  if (!turn || turn->token != token) return {};
  ++turn->steps;
  return writing_turn(ledger, encode(*turn), lease);
}

Transaction Turn::plan_leaving(const Ledger& ledger, const std::string& token) {
  return is_held_by(ledger, token) ? writing_turn(ledger, std::nullopt, LeaseId::none)
                                   : Transaction{};
}

}  // namespace snowgun
