#include "core/keeper/cover.h"

#include <algorithm>

#include "core/base/text.h"

namespace snowgun {

void Cover::review(const Ledger& ledger, bool clock_is_apart, BootTime now) {
  if (max_outage_ == 0ns) return;
  // Such a host's commands would not allow for a host that serves with no lease.
  const auto older = std::ranges::find_if(ledger.tenures(), [&](const auto& each) {
    return each.second.reach_ms == 0 && ledger.is_running(each.first);
  });
  has_older_host_ = older != ledger.tenures().end();
  if (has_older_host_) {
    limit_ = fmt::format("host {} states no cover; upgrade it", quote(older->second.name));
  } else if (clock_is_apart) {
    limit_ = "this host's clock is apart from the others'";
  } else if (ledger.meta().cover.ms * 1ms < max_outage_ || now < from_) {
    limit_ = "the other hosts are yet to learn of this max_outage";
  } else {
    limit_.clear();
  }
  length_ = limit_.empty() ? max_outage_ : 0ns;
}

Transaction Cover::plan_recording(const Ledger& ledger) const {
  if (has_older_host_ || ledger.meta().cover.ms * 1ms >= max_outage_) return {};
  Meta meta = ledger.meta();
  meta.note_cover(std::chrono::ceil<std::chrono::milliseconds>(max_outage_).count());
  return {.writes = {{Ledger::meta_key, encode(meta)}}};
}

}  // namespace snowgun
