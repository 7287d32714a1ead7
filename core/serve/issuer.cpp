#include "core/serve/issuer.h"

#include <utility>

#include "core/base/check.h"
#include "core/base/random.h"

namespace snowgun {
namespace {

constexpr std::uint64_t max_start_offset = 1024;
constexpr Nanos max_lag = 1ms;

}  // namespace

Issuer::Issuer(const Layout& layout, TickGate& gate, Nanos max_offset, std::uint64_t seed) noexcept
    : gate_(&gate),
      step_(layout.order == FieldOrder::time_sequence_worker ? 1U << layout.worker_bits : 1),
      last_tick_(layout.last_tick()),
      window_ticks_(std::max<Tick>(1, max_lag / layout.tick)),
      layout_(layout),
      max_offset_(max_offset),
      seed_(seed) {}

void Issuer::set_permit(const Permit& permit) noexcept {
  const bool reset = permit.resets != permit_.resets;
  if (reset) {
    tick_ = -1;
    open_ = {};
  }
  first_tick_ = std::max<Tick>(layout_.tick_at(permit.floor) + 1, 0);
  // What is left of the tick belongs to the old term or range, or lies below the new floor.
  if (permit.term != permit_.term || permit.range != permit_.range || tick_ < first_tick_)
    open_.drop_rest();
  permit_ = permit;
  reserve_ = ids_in_a_tick() * window_ticks_ / reserve_divisor;
  set_window();
}

Grant Issuer::take(std::uint32_t count, Id after, UnixTime now) noexcept {
  if (permit_.status != Status::ok) return Grant::refusal(permit_.status);
  const Tick now_tick = layout_.tick_at(now);
  if (now_tick > last_tick_) return Grant::refusal(Status::exhausted);
  if (now > permit_.ceiling) return Grant::refusal(Status::no_lease);

  const Tick oldest = std::max(first_tick_, now_tick - window_ticks_ + 1);
  const TickIds& open = open_.ids();
  Cursor cursor = open.left > 0 && tick_ >= oldest ? Cursor{tick_, open.next, open.left}
                                                   : fresh_cursor(std::max(oldest, tick_ + 1));
  if (after != 0) {
    const Tick after_tick = layout_.decompose(after).tick;
    if (layout_.order == FieldOrder::worker_time_sequence || !layout_.holds(after) ||
        layout_.start_of(after_tick) > now + max_offset_) {
      return Grant::refusal(Status::bad_request);
    }
    if (cursor.id <= after) {
      const Cursor same_tick = fresh_cursor(after_tick);
      cursor = after_tick > cursor.tick && same_tick.id > after
                   ? same_tick
                   : fresh_cursor(std::max(after_tick, cursor.tick) + 1);
    }
  }
  if (cursor.tick > last_tick_) return Grant::refusal(Status::exhausted);
  if (cursor.tick > now_tick) return busy_for(layout_.start_of(cursor.tick) - now);

  const std::uint64_t supply = cursor.left + (now_tick - cursor.tick) * ids_in_a_tick();
  const std::uint64_t kept = kept_from(count);
  if (supply <= kept) {
    const auto ticks_short = static_cast<Tick>((kept - supply) / ids_in_a_tick()) + 1;
    return busy_for(layout_.start_of(now_tick + ticks_short) - now);
  }
  return grant_from(
      cursor, static_cast<std::uint32_t>(std::min<std::uint64_t>(count, supply - kept)), now_tick);
}

Issuer::Cursor Issuer::fresh_cursor(Tick tick) const noexcept {
  const std::uint64_t capacity = ids_in_a_tick();
  const bool follows_used_up_tick =
      open_.ids().left <= capacity / reserve_divisor && tick == tick_ + 1;
  // A hash of the tick, not a generator, so that looking at a tick changes nothing.
  const std::uint64_t offset = follows_used_up_tick
                                   ? 0
                                   : scale_below(mix64(seed_ + static_cast<std::uint64_t>(tick)),
                                                 std::min(max_start_offset, capacity / 4));
  return {tick, layout_.compose({tick, permit_.range.first, 0}) + offset * step_,
          capacity - offset};
}

Grant Issuer::grant_from(Cursor cursor, std::uint32_t count, Tick now_tick) noexcept {
  SNOWGUN_CHECK(cursor.tick > tick_ || (cursor.tick == tick_ && cursor.id == open_.ids().next));
  if (layout_.order == FieldOrder::worker_time_sequence && count > cursor.left) {
    // Time lies directly above the sequence, so the run carries on into the following ticks.
    const int bits = layout_.sequence_bits;
    const Tick wanted = static_cast<Tick>((count - cursor.left - 1) >> bits) + 1;
    const Tick more = std::min(wanted, now_tick - cursor.tick);
    cursor.tick += more;
    cursor.left += static_cast<std::uint64_t>(more) << bits;
  }
  const TickIds ids{cursor.id, cursor.left, layout_.start_of(cursor.tick), step_};
  SNOWGUN_CHECK(ids.start > permit_.floor && ids.start <= permit_.ceiling);
  std::optional<AdmittedTick> admitted = gate_->admit(ids, permit_.term);
  if (!admitted) {
    open_.drop_rest();
    return Grant::refusal(Status::no_lease);
  }
  open_ = std::move(*admitted);
  tick_ = cursor.tick;
  set_window();
  return cut(static_cast<std::uint32_t>(std::min<std::uint64_t>(count, ids.left)));
}

void Issuer::set_window() noexcept {
  const Nanos ticks = std::min(window_ticks_, last_tick_ + 1 - tick_) * layout_.tick;
  const Nanos open = std::min(ticks, permit_.ceiling - open_.ids().start + 1ns);
  open_ns_ = permit_.status == Status::ok && open > 0ns ? open.count() : 0;
}

}  // namespace snowgun
