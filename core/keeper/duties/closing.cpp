// Closing this host's own tenure. If the host has given up its ranges, that lowers their ceiling.
#include "core/keeper/duty.h"
#include "core/store/turn.h"

namespace snowgun::duties {

namespace {

Transaction plan_closing_own(const KeeperContext& host, EndedTenure tenure) {
  const Ledger& ledger = host.ledger();
  // The state may name the tenure of a host that is still serving, from a twin of this disk.
  const Tenure* stored = ledger.tenure(tenure.token);
  if (stored != nullptr && stored->line != host.state.line()) tenure.ceiling = UnixTime::max();
  Transaction closing = plan_closing(ledger, tenure);
  closing.join(Turn::plan_leaving(ledger, tenure.token));
  return closing;
}

}  // namespace

// Before it opens another.
class TenureClosing : public Duty {
 public:
  using Duty::Duty;

  std::optional<StoreCall> plan(DutyStep& /*step*/) override {
    return StoreCall::of(plan_closing_own(host_, host_.tenure.as<Closing>()->tenure));
  }
};

// Before the process ends.
class Leaving : public Duty {
 public:
  using Duty::Duty;

  std::optional<StoreCall> plan(DutyStep& step) override {
    // The other hosts must still hear of a rollback, and no tenure is closed on its evidence.
    if (host_.standing() == Standing::rolled_back) {
      return StoreCall::of(plan_rollback_mark(ledger(), host_.settings.name, step.moment.now,
                                              host_.host_state().cover_ms));
    }
    if (!host_.tenure.as<Stopping>()->released_at) return StoreCall::of({});
    Transaction closing = plan_closing_own(host_, host_.tenure.as<Stopping>()->tenure);
    closing.join(host_.plan_own_record(std::nullopt));
    return StoreCall::of(std::move(closing));
  }
};

}  // namespace snowgun::duties

template struct snowgun::DutyMaker<snowgun::duties::TenureClosing>;
template struct snowgun::DutyMaker<snowgun::duties::Leaving>;
