// Brings each core's range under the present tenure, with the cover that its pool allows. With
// other hosts about, it waits for the turn, reads the streams' records again, claims, and leaves
// the turn.
#include <utility>

#include "core/host/claimant.h"
#include "core/keeper/duty.h"
#include "core/store/turn.h"

namespace snowgun::duties {

class Claiming : public Duty {
 public:
  using Duty::Duty;

  std::optional<StoreCall> plan(DutyStep& step) override {
    const Moment& moment = step.moment;
    const Lease& lease = host_.lease();
    is_claim_ = false;
    Claimant claimant(host_.ranges, ledger(),
                      {.token = lease.token,
                       .line = host_.state.line(),
                       .wishes = {host_.state.id(), host_.state.floor()},
                       .now = moment.now,
                       .latest = host_.latest_worth_waiting(moment.now),
                       .wants_cover = host_.settings.max_outage > 0ns});
    const bool may_claim =
        moment.trusted && !host_.clock_forbids_claims() && !host_.vote.is_undecided;
    if (!Turn::is_held_by(ledger(), lease.token)) {
      has_read_in_turn_ = false;
      // Without news it was waiting already, and still has the same reason to.
      if (!step.has_news ||
          (may_claim && Turn::is_needed(ledger(), lease.token) && claimant.can_claim()))
        return wait_for_turn(step);
    } else if (may_claim && !std::exchange(has_read_in_turn_, true)) {
      for (const std::string& key : claimant.records_to_claim()) host_.view.read_again(key);
    }
    turn_.stop_waiting();
    if (host_.view.is_behind()) return StoreCall::of(host_.view.catch_up());
    Transaction claims;
    if (may_claim) claims = claimant.plan(host_.settings.sizes.batch_bytes);
    if (claims.writes.empty()) return leave_turn();
    claims.join(Turn::plan_keeping(ledger(), lease.token, lease.id));
    is_claim_ = true;
    host_.awaits_room_until = moment.boot + host_.patience_for_room();
    return StoreCall::of(host_.commit(std::move(claims), moment, true));
  }

  void on_reply(const CallReply& reply) override {
    if (is_claim_ && reply.done) on_claimed(host_.ranges);
  }

 private:
  std::optional<StoreCall> wait_for_turn(DutyStep& step) {
    const Lease& lease = host_.lease();
    auto taking = turn_.plan_taking(ledger(), lease.token, lease.id, step.moment.boot,
                                    host_.last_call.took, host_.random);
    if (!taking) {
      step.ask_again_at = turn_.next_read();
      return std::nullopt;
    }
    return taking->writes.empty() ? StoreCall::routine(std::move(*taking))
                                  : StoreCall::of(std::move(*taking));
  }

  std::optional<StoreCall> leave_turn() {
    Transaction leaving = Turn::plan_leaving(ledger(), host_.lease().token);
    if (leaving.writes.empty()) return std::nullopt;
    return StoreCall::of(std::move(leaving));
  }

  Turn turn_{host_.settings.lease};
  bool has_read_in_turn_ = false;
  bool is_claim_ = false;  // the last call
};

}  // namespace snowgun::duties

template struct snowgun::DutyMaker<snowgun::duties::Claiming>;
