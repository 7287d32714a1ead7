// Measures now and then how full the store is, and says when it will be full. Safe for any thread.
#pragma once

#include <deque>
#include <mutex>
#include <thread>

#include "control/store/store_room.h"

namespace snowgun {

struct RoomOutlook {
  StoreRoom room;
  std::optional<Nanos> full_in;  // at its growth over the last hour, if it has grown

  [[nodiscard]] bool is_alarming() const noexcept;
};

class RoomTrend {
 public:
  RoomOutlook add(StoreRoom room, BootTime now);

 private:
  std::string name_;
  std::deque<std::pair<BootTime, double>> sizes_;
};

class RoomWatch {
 public:
  RoomWatch(StoreSettings store, Nanos lease);

  [[nodiscard]] std::optional<RoomOutlook> outlook() const;

 private:
  void run(const StoreSettings& store, Nanos lease, const std::stop_token& stop);

  mutable std::mutex mutex_;
  std::optional<RoomOutlook> outlook_;
  std::jthread thread_;
};

}  // namespace snowgun
