// A Session is one supply, whose caller never waits. What it last lacked stands in line for it.
#include <snowgun/session.h>

#include "control/os/entropy.h"
#include "tools/client/cpp/process/clocks.h"
#include "tools/client/cpp/process/fork_wiped.h"
#include "tools/client/cpp/supply/supplies.h"

namespace snowgun {

struct Session::State final : Call {
  // try_next is compiled into programs, and takes from a copy of the cache's first run.
  struct OwnProcess {
    Run lent;
    Run next;  // with a clock, the one id that try_next is about to return
    std::uint32_t lent_count;
    TimePoint lent_at;  // by the coarse clock
    bool started;
  };

  State(std::vector<std::string> servers, const ClientOptions& options, std::uint64_t seed)
      : supplies({options, Takers::session}, seed),
        supply(supplies.supply_of(options.stream, options.tenant)) {
    supply.always_in_use = own->started = true;
    supplies.set_servers(std::move(servers));
  }

  void on_end(Cause cause, const char* why) noexcept override {
    is_in_line = false;
    refusal = cause;
    misuse = why;
    refusals += cause != Cause::none ? 1 : 0;
  }

  // Everything starts here. It takes back what was lent, and notices a fork.
  Supplies& live() noexcept {
    if (!std::exchange(own->started, true)) [[unlikely]] {
      supplies.start_afresh(random_seed());
      is_in_line = false;
    }
    if (own->lent_count > 0)
      supply.cache.pass(supply.cache.passed() + own->lent_count - own->lent.count);
    own->lent = {};
    own->lent_count = 0;
    supplies.wake(supply);
    return supplies;
  }

  // Unless it finds them, they are asked for.
  std::optional<Held> find(Demand wanted) noexcept {
    live();
    if (wanted.count == 0) return std::nullopt;
    if (clock) {
      if (clock->finds_jump(coarse_now())) supplies.drop_ids();
      now = std::max(now, clock->now());
    }
    Cache& cache = supply.cache;
    cache.age(now);
    if (wanted.kind == Demand::block) cache.target.expect_block(wanted.count, cache.used());
    const auto found = supply.misuse_of(wanted) == nullptr ? cache.find(wanted, now) : std::nullopt;
    waits += !std::exchange(came_back_empty, !found) && !found && wanted.takes ? 1 : 0;
    if (found) return found;
    if (wanted.kind != need.kind || wanted.after != need.after) refusal = Cause::none;
    need = wanted;
    need.takes = false;
    if (!std::exchange(is_in_line, true)) supply.begin(*this, now);
    return std::nullopt;
  }

  std::optional<Run> take(const Demand& wanted) noexcept {
    const auto found = find(wanted);
    if (found) supply.cache.take_found(*found);
    return found ? std::optional(found->run) : std::nullopt;
  }

  Supplies supplies;
  Supplies::Entry& supply;
  ForkWiped<OwnProcess> own;
  TimePoint now;
  std::optional<LoopClock> clock;  // a PollingClient's, from its first poll
  bool is_in_line = false;
  bool came_back_empty = false;
  Cause refusal = Cause::none;
  const char* misuse = nullptr;
  std::uint64_t waits = 0;
  std::uint64_t refusals = 0;
};

Session::Session(std::vector<std::string> servers, const ClientOptions& options,
                 std::optional<std::uint64_t> seed)
    : state_(std::make_unique<State>(std::move(servers), options, seed.value_or(random_seed()))),
      current_(&state_->own->lent) {}

Session::~Session() = default;

// With a clock, try_next gets one id at a time, and what is lent lasts for one of its ticks.
bool Session::advance(std::uint32_t, bool) noexcept {
  State& state = *state_;
  State::OwnProcess& own = *state.own;
  const TimePoint tick = state.clock ? coarse_now() : TimePoint{};
  if (own.lent.count == 0 || tick != own.lent_at) [[unlikely]] {
    if (!state.find({})) return false;
    const Held front = *state.supply.cache.front();
    own.lent = front.run;
    own.lent_count = front.run.count;
    const bool lasts =
        state.clock &&
        state.clock->latest_at(tick) < state.supply.cache.usable_until(front.origin, front.expiry);
    own.lent_at = lasts ? tick : long_ago;
  }
  if (state.clock) own.next = cut_from(own.lent, 1);
  return true;
}

TimePoint Session::keep_time(TimePoint given) noexcept {
  state_->live();
  LoopClock& clock = state_->clock ? *state_->clock : state_->clock.emplace();
  current_ = &state_->own->next;
  if (clock.finds_jump()) drop_ids();
  return state_->now = clock.on_poll(given);
}

Supplies& Session::supplies() noexcept { return state_->live(); }

std::optional<Run> Session::try_take(std::uint32_t count) noexcept {
  return state_->take({Demand::some, count});
}

std::optional<Run> Session::try_take_block(std::uint32_t count) noexcept {
  return state_->take({Demand::block, count});
}

std::optional<std::uint64_t> Session::try_next_after(std::uint64_t id) noexcept {
  const auto run = state_->take({.after = id});
  return run ? std::optional(run->first) : std::nullopt;
}

bool Session::try_warm_up() noexcept {
  return state_->find(Demand::warmth(state_->supply.min_held())).has_value();
}

void Session::give_up() noexcept {
  state_->live();
  state_->is_in_line = false;
  state_->supply.withdraw(*state_, state_->now);
}

void Session::drop_ids() noexcept { supplies().drop_ids(); }

std::optional<Session::Datagram> Session::next_datagram(TimePoint now) noexcept {
  return supplies().next_datagram(state_->now = now);
}

void Session::on_datagram(std::size_t server, std::span<const std::uint8_t> bytes,
                          TimePoint now) noexcept {
  supplies().on_datagram(server, bytes, state_->now = now);
}

void Session::on_unreachable(std::size_t server, int error, TimePoint now) noexcept {
  supplies().on_unreachable(server, error, state_->now = now);
}

TimePoint Session::next_deadline() const noexcept {
  state_->live();
  // The caller may do arithmetic on it.
  const TimePoint deadline = std::max(state_->supply.due(state_->now), TimePoint{});
  return state_->clock ? state_->clock->for_caller(deadline) : deadline;
}

Cause Session::take_refusal() noexcept { return std::exchange(state_->refusal, Cause::none); }

ClientError Session::error(Cause cause) const {
  return state_->supply.error(cause, cause == Cause::bad_request ? state_->misuse : nullptr);
}

std::vector<SetAsideServer> Session::set_aside() const { return state_->supply.record.set_aside(); }

ClientStatistics Session::statistics() const {
  ClientStatistics statistics = state_->live().statistics();
  statistics.waits = state_->waits;
  statistics.failures = state_->refusals;
  return statistics;
}

void Session::on_event(EventHook hook) { supplies().link.hook = std::move(hook); }

void Session::set_servers(std::vector<std::string> servers) {
  supplies().set_servers(std::move(servers));
}

void Session::set_key_file(const std::string& path) { supplies().link.keys = Keys(path); }

void Session::set_cushion(Nanos cushion) { supplies().link.settings.set_cushion(cushion); }

void Session::set_min_held(std::uint32_t count) {
  state_->live();
  state_->supply.set_min_held(count);
}

bool Session::is_code() const noexcept {
  return state_->supply.record.shape.as<CodeShape>() != nullptr;
}

void Session::check_format(Format format) const {
  state_->supply.record.shape.check_format(format);
}

IdValue Session::widen(std::uint64_t id, Format format) const {
  return state_->supply.record.shape.widen(id, format);
}

std::string Session::spell(std::uint64_t id, std::optional<Format> format,
                           std::string_view prefix) const {
  return state_->supply.record.shape.spell(id, format, prefix);
}

WallTime Session::time_of(std::uint64_t id) const {
  return state_->supply.record.shape.time_of(id);
}

std::uint64_t Session::first_id_at(WallTime time) const {
  return state_->supply.record.shape.first_id_at(time);
}

}  // namespace snowgun
