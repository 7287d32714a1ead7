#include "control/monitor/room_watch.h"

#include <pthread.h>

#include "control/os/system_clock.h"
#include "control/os/ticker.h"
#include "core/base/errors.h"

namespace snowgun {

// A store that is compacted also grows at first, so a small one shows nothing.
bool RoomOutlook::is_alarming() const noexcept {
  constexpr Nanos notice = 14 * 24h;
  return room.used > 0.8 * room.limit ||
         (room.used > 0.1 * room.limit && full_in && *full_in < notice);
}

RoomOutlook RoomTrend::add(StoreRoom room, BootTime now) {
  constexpr Nanos longest = 3650 * 24h;
  if (std::exchange(name_, room.name) != room.name) sizes_.clear();
  sizes_.emplace_back(now, room.used);
  while (sizes_.size() > 2 && sizes_[1].first <= now - 1h) sizes_.pop_front();
  const auto [then, before] = sizes_.front();
  if (room.used <= before) return {std::move(room)};
  const double seconds =
      std::max(room.limit - room.used, 0.0) * to_seconds(now - then) / (room.used - before);
  return {std::move(room),
          Nanos(static_cast<std::int64_t>(std::min(seconds, to_seconds(longest)) * 1e9))};
}

RoomWatch::RoomWatch(StoreSettings store, Nanos lease) {
  if (!is_shared(store)) return;
  thread_ = std::jthread([this, store = std::move(store), lease](const std::stop_token& stop) {
    run(store, lease, stop);
  });
}

void RoomWatch::run(const StoreSettings& store, Nanos lease, const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), "store-room");
  RoomTrend trend;
  // etcd's metrics are 100 kB, so they are read seldom.
  for (Nanos pause = lease / 2; pause_for(pause, stop); pause = 10 * lease) {
    try {
      const auto room = measure_room(store, stop);
      const std::lock_guard lock(mutex_);
      if (room) outlook_ = trend.add(*room, boot_now());
    } catch (const Error&) {
      // A store that cannot be reached has an alert of its own.
    }
  }
}

std::optional<RoomOutlook> RoomWatch::outlook() const {
  const std::lock_guard lock(mutex_);
  return outlook_;
}

}  // namespace snowgun
