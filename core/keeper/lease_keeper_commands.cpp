// What the lease keeper does when its owner reloads, adopts, stops or accepts a clock.
#include <utility>

#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/keeper/lease_keeper.h"

namespace snowgun {
namespace {

constexpr Nanos time_to_give_back = 1s;

}  // namespace

void LeaseKeeper::add_stream(const StreamSpec& spec) {
  const HostStream& stream = streams_.add(spec);
  spec.match_source([&](const SnowflakeSpec&) { ranges_.add_stream(stream); },
                    [&](const CounterSpec&) { counters_.add_stream(stream); });
  // Another host may have stored it since the audit last came by.
  if (has_read_) read_names_again(spec);
  // Whether it must wait depends on what the other hosts serve now.
  if (host_state().has_served() && !host_state().streams.contains(spec.name)) unnamed_.make_whole();
  reading_ = Reading::stale;
}

void LeaseKeeper::change_stream(const std::string& known_as, const StreamSpec& spec) {
  streams_.change(known_as, spec);
  ranges_.note_limits(spec.name);
  counters_.note_limits(spec.name);
  read_names_again(spec);
  expect_change();
}

void LeaseKeeper::read_names_again(const StreamSpec& spec) {
  for (const std::string& name : spec.names()) view_.read_again(Ledger::stream_key(name));
}

void LeaseKeeper::expect_change() noexcept {
  reading_ = Reading::stale;
  retry_at_ = {};
}

void LeaseKeeper::adopt(HostState host_state) {
  SNOWGUN_CHECK(held_lease() == nullptr);
  history_ = StateTracker(std::move(host_state), random_);
  state_ = Unleased{};
  view_.read_every_stream();
  expect_change();
}

void LeaseKeeper::stop() {
  const std::optional<EndedTenure> tenure = leave_tenure();
  counters_.void_blocks();
  state_ = tenure && !is<Refusing>() ? State(Stopping{*tenure}) : Stopped{};
  retry_at_ = {};
  // Saved first, so that a restart is immediate even if the store cannot be reached now.
  if (!unsaved_ && !history_.is_saved()) unsaved_.emplace(Result{});
}

void LeaseKeeper::stop_after_cores(const Moment& moment) {
  const bool gives_back = is<Serving>() && !unsaved_;
  if (gives_back) counters_.collect_unused();
  stop();
  if (gives_back) std::get<Stopping>(state_).gives_back_until = moment.boot + time_to_give_back;
}

ClockAcceptance LeaseKeeper::accept_clock(UnixTime wall, const Moment& moment, bool dry_run,
                                          const std::function<Ledger()>& read_store) {
  // Setting a clock that is only being slewed would give up the order of ids for nothing.
  if (moment.trusted && abs(wall - moment.now) <= settings_.max_offset && !behind_floor_) return {};
  if (wall >= moment.now && wall >= history_.floor()) return {true, "The cores keep their ranges."};
  if (const auto* refusing = std::get_if<Refusing>(&state_)) throw Error("{}", refusing->reason);
  if (reading_ == Reading::stale) {
    throw Error("the store cannot be read, so no range can be chosen: {}", stats_.error);
  }
  if (const StreamSpec* stream = ranges_.stream_without_room(read_store(), wall)) {
    throw Error(
        "stream {} has too few free ranges whose ceilings are before {}, so ids could repeat; "
        "widen its workers, or wait for the clock to pass them",
        quote(stream->name), format_time(wall));
  }
  if (!dry_run) {
    // The tenure keeps its stored ceiling: accepting a clock lowers none.
    if (const Lease* lease = held_lease()) state_ = Closing{{halt(*lease).token}};
    history_.forget_ceiling();
    ++resets_;
    reading_ = Reading::stale;
  }
  return {
      true,
      "The cores move to ranges whose ceilings have passed. New ids may sort before older ones."};
}

}  // namespace snowgun
