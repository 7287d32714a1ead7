// Puts this host's max_outage in the store before it takes any cover, so that a recovery knows it.
#include "core/keeper/duty.h"
#include "core/store/turn.h"

namespace snowgun::duties {

class Covering : public Duty {
 public:
  using Duty::Duty;

  std::optional<StoreCall> plan(DutyStep& step) override {
    Transaction recording = host_.cover.plan_recording(ledger());
    if (recording.writes.empty()) return std::nullopt;
    if (Turn::is_needed(ledger(), host_.lease().token))
      host_.cover.wait_until(step.moment.boot + host_.lease().interval * 3 / 4);
    return StoreCall::of(host_.commit(std::move(recording), step.moment));
  }
};

}  // namespace snowgun::duties

template struct snowgun::DutyMaker<snowgun::duties::Covering>;
