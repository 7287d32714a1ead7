// Telling the store which streams this host serves, and by which names.
#include "core/keeper/duty.h"

namespace snowgun::duties {

class Announcement : public Duty {
 public:
  using Duty::Duty;

  std::optional<StoreCall> plan(DutyStep& step) override {
    const HostRecord record = host_.host_record();
    const auto stored = ledger().hosts().find(host_.state.id());
    if (stored != ledger().hosts().end() && stored->second.streams == record.streams &&
        stored->second.line == record.line)
      return std::nullopt;
    return StoreCall::of(host_.commit(host_.plan_own_record(record), step.moment));
  }
};

// Points each of a stream's names at its record.
class NameBinding : public Duty {
 public:
  using Duty::Duty;

  std::optional<StoreCall> plan(DutyStep& step) override {
    Transaction names = host_.streams.plan_bindings(ledger(), host_.host_state());
    if (names.writes.empty()) return std::nullopt;
    return StoreCall::of(host_.commit(std::move(names), step.moment));
  }
};

}  // namespace snowgun::duties

template struct snowgun::DutyMaker<snowgun::duties::Announcement>;
template struct snowgun::DutyMaker<snowgun::duties::NameBinding>;
