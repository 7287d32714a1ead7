// While the store is rolled back, or is not this host's: marks it for the other hosts if they must
// know, and then reads it until an operator has put it right.
#include "core/keeper/duty.h"
#include "core/records/cluster_id.h"

namespace snowgun::duties {

class AwaitingOperator : public Duty {
 public:
  using Duty::Duty;

  std::optional<StoreCall> plan(DutyStep& step) override {
    constexpr Nanos between_reads = 500ms;
    Transaction mark = host_.tenure.is<RolledBack>()
                           ? plan_rollback_mark(ledger(), host_.settings.name, step.moment.now,
                                                host_.host_state().cover_ms)
                           : plan_move_mark(step.moment.now);
    step.ask_again_at = host_.last_call.sent_at + host_.last_call.took + between_reads;
    if (mark.writes.empty() && step.moment.boot < step.ask_again_at) return std::nullopt;
    return StoreCall::of(std::move(mark));
  }

 private:
  // A host that comes from a file store to a new shared one shows that a fleet is moving. Hosts
  // that are added before it has moved would begin its streams again.
  Transaction plan_move_mark(UnixTime now) {
    if (host_.host_state().store != file_store_name || host_.settings.has_local_store() ||
        !is_made(ledger(), host_.settings.store) || host_.standing() != Standing::stranger)
      return {};
    return plan_awaiting(ledger(), random_cluster_id(host_.random), now);
  }
};

}  // namespace snowgun::duties

template struct snowgun::DutyMaker<snowgun::duties::AwaitingOperator>;
