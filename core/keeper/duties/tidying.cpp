// Closes the tenures of dead hosts, and deletes those that nothing needs any more.
#include "core/keeper/duty.h"

namespace snowgun::duties {

class Tidying : public Duty {
 public:
  using Duty::Duty;

  std::optional<StoreCall> plan(DutyStep& step) override {
    Transaction tidying = plan_tidying(ledger(), host_.view.settled(), step.moment.now);
    if (tidying.writes.empty()) return std::nullopt;
    return StoreCall::of(std::move(tidying));
  }
};

}  // namespace snowgun::duties

template struct snowgun::DutyMaker<snowgun::duties::Tidying>;
