// Reserving blocks for the cores, raising what a recovery left too low, and giving back at a stop.
#include <algorithm>

#include "core/keeper/duty.h"
#include "core/store/lost_positions.h"

namespace snowgun::duties {

// After a recovery whose margin fell short of what this host had reserved.
class CounterRaising : public Duty {
 public:
  using Duty::Duty;

  std::optional<StoreCall> plan(DutyStep& step) override {
    const auto lost = next_positions_lost(ledger(), host_.host_state());
    if (!lost) return std::nullopt;
    const CounterSpec counter = counter_of(lost->record);
    const std::uint64_t last = counter.value_at(lost->end - 1);
    host_.stats.raised_past[lost->key] = last;
    if (!host_.counters_rest() && !host_.settings.has_local_store())
      host_.stats.overlaps[lost->key] = {counter.value_at(lost->first), last};
    Transaction raising = plan_raising(ledger(), *lost, !host_.counters_rest());
    log_changes(raising, ledger());
    return StoreCall::of(host_.commit(std::move(raising), step.moment));
  }
};

// A reservation is a commit, so that a rollback which loses it is noticed.
class Refilling : public Duty {
 public:
  using Duty::Duty;

  std::optional<StoreCall> plan(DutyStep& step) override {
    if (step.moment.boot < retry_at_) return std::nullopt;
    Transaction blocks = host_.counters.plan(ledger(), step.moment, host_.last_call.took);
    if (blocks.reads.empty()) return std::nullopt;
    if (!blocks.writes.empty()) blocks = host_.commit(std::move(blocks), step.moment);
    return StoreCall::routine(std::move(blocks));
  }

  void on_reply(const CallReply& reply) override {
    if (reply.done)
      host_.counters.remember(host_.state, ledger().commits_of(host_.host_state().host));
    // A refusal brings the counters' present values, which are best tried at once. Only a second
    // one shows that other hosts are at work on them now.
    refusals_ = reply.done ? 0 : refusals_ + 1;
    if (!reply.done && refusals_ % 2 == 0)
      retry_at_ = reply.received_at + host_.random.between(0ns, longest_pause());
  }

  void on_saved(const CallReply& reply) override {
    host_.counters.settle(ledger(), reply.done, reply.records);
  }

 private:
  [[nodiscard]] Nanos longest_pause() const {
    const auto calls = std::min<std::int64_t>(1 << std::min(refusals_ / 2, 10),
                                              std::ssize(ledger().tenures()) / 3 + 1);
    return std::min(std::max<Nanos>(host_.last_call.took, 1ms) * calls,
                    host_.settings.lease / renewals_per_lease);
  }

  int refusals_ = 0;  // in a row
  BootTime retry_at_;
};

// The reserves, and the values that the stopped cores had not used, where nobody has reserved
// since.
class GivingBack : public Duty {
 public:
  using Duty::Duty;

  std::optional<StoreCall> plan(DutyStep& step) override {
    constexpr Nanos time_to_give_back = 1s;
    const Stopping& stopping = *host_.tenure.as<Stopping>();
    // A move copies counters on the understanding that they only rise.
    if (!stopping.gives_back || !stopping.released_at ||
        step.moment.boot >= *stopping.released_at + time_to_give_back || host_.view.is_behind() ||
        ledger().cluster().is_moving())
      return std::nullopt;
    Transaction returns = host_.counters.plan_returns(ledger());
    if (returns.reads.empty()) return std::nullopt;
    returns.conditions.push_back(ledger().unchanged(Ledger::tenure_key(stopping.tenure.token)));
    return StoreCall::of(std::move(returns));
  }

  void on_saved(const CallReply& reply) override {
    host_.counters.settle(ledger(), reply.done, reply.records);
  }
};

}  // namespace snowgun::duties

template struct snowgun::DutyMaker<snowgun::duties::CounterRaising>;
template struct snowgun::DutyMaker<snowgun::duties::Refilling>;
template struct snowgun::DutyMaker<snowgun::duties::GivingBack>;
