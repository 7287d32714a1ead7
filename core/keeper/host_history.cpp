#include "core/keeper/host_history.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace snowgun {

std::string random_token(Random& random) { return fmt::format("{:016x}", random.next()); }

HostHistory::HostHistory(HostMemory saved, const std::string& store, Random& random)
    : memory_(saved), floor_(saved.ceiling), on_disk_(std::move(saved)) {
  if (memory_.store == store) return;
  memory_ = {.host = random_token(random),
             .store = store,
             .ceiling = floor_,
             .counters = memory_.counters};
}

void HostHistory::note_tenure(const std::string& token, const Tenure& stored,
                              std::uint64_t generation, Nanos lease, UnixTime now) {
  memory_.token = token;
  memory_.generation = generation;
  memory_.commits = stored.commits;
  // An earlier, longer lease is kept in mind until the ceiling that it left has passed.
  memory_.lease_ms = std::max<std::int64_t>(lease / 1ms, floor_ > now ? memory_.lease_ms : 0);
  memory_.ceiling = std::max(floor_, stored.ceiling);
}

UnixTime HostHistory::end_tenure(UnixTime last_admitted) {
  // The cores' time can date from an earlier tenure, before the clock was set back.
  const UnixTime last_issued = std::min(last_admitted, memory_.ceiling);
  floor_ = std::max(floor_, last_issued);
  memory_.ceiling = floor_;
  return last_issued;
}

const HostMemory& HostHistory::begin_save() {
  on_disk_.reset();
  saving_ = memory_;
  return saving_;
}

}  // namespace snowgun
