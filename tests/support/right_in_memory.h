// A machine's memory that outlasts its daemon, for hosts that are not processes.
#pragma once

#include <array>
#include <atomic>

#include "core/keeper/right_keeper.h"

namespace snowgun {

class RightInMemory final : public RightStorage {
 public:
  void write(const std::vector<Write>& writes, bool replaces) override {
    if (replaces && !ignores_losses) records.clear();
    for (const Write& each : writes) {
      if (each.value) {
        records[each.key] = *each.value;
      } else if (!ignores_losses) {
        records.erase(each.key);
      }
    }
  }

  // As a daemon does at its start.
  RightKeeper open(const StoreChoice& store, HostState& host_state, const CoreLinks& links) {
    UnixTime last_tick;
    for (const auto& each : ticks) last_tick = std::max(last_tick, each.load());
    auto found = open_right(records, last_tick, store, host_state);
    if (!found) records.clear();
    for (auto& each : ticks) each = found ? host_state.ceiling : UnixTime{};
    for (std::size_t core = 0; core < links.size(); ++core)
      links[core]->keep_last_tick_in(ticks.at(core));
    return {this, std::move(found)};
  }

  Records records;
  std::array<std::atomic<UnixTime>, 4> ticks{};
  bool ignores_losses = false;  // to show that a check can fail
};

}  // namespace snowgun
