// Knowing of the other hosts, and reporting in to a recovered store: see core/store/recovery.h.
#include <utility>

#include "core/keeper/duty.h"
#include "core/store/recovery.h"

namespace snowgun::duties {

// Once this host has raised the counters and shown its ranges, it records the hosts that it knows
// of and then says so. It reads the hosts' records until all have done the same.
class Reporting : public Duty {
 public:
  using Duty::Duty;

  std::optional<StoreCall> plan(DutyStep& step) override {
    if (!host_.is_recovering(step.moment.now)) {
      host_.stats.missing_hosts.clear();
      return std::nullopt;
    }
    if (read_in_ == ledger().meta().generation) {
      Transaction next = host_.has_reported() ? plan_end_of_wait() : plan_report();
      is_reading_ = next.writes.empty();
      if (!is_reading_) return StoreCall::of(host_.commit(std::move(next), step.moment));
      step.ask_again_at = next_read_;
      if (step.moment.boot < next_read_) return std::nullopt;
    }
    is_reading_ = true;
    return StoreCall::of({}, Peers::hosts);
  }

  void on_reply(const CallReply& reply) override {
    if (is_reading_) {
      read_in_ = ledger().meta().generation;
      next_read_ = reply.received_at + host_.settings.lease / 3;
    }
    host_.stats.missing_hosts = hosts_missing(ledger());
  }

 private:
  Transaction plan_report() {
    Transaction remembering =
        plan_remembering(ledger(), host_.host_state().peers, host_.streams.keys_to_announce());
    if (!remembering.writes.empty() || host_.ranges.has_unshown()) return remembering;
    return host_.plan_own_record(host_.host_record(true));
  }

  Transaction plan_end_of_wait() {
    Meta meta = ledger().meta();
    // Until then, a host that nobody knows of may still come.
    if (host_.is_within_counters_rest() || !hosts_missing(ledger()).empty() ||
        !std::exchange(meta.recovery.awaits_hosts, false))
      return {};
    return {.writes = {{Ledger::meta_key, encode(meta)}}};
  }

  std::uint64_t read_in_ = 0;  // that generation
  BootTime next_read_;
  bool is_reading_ = false;
};

// A host's record goes when it stops cleanly, or an operator says that it is dead. Once in each
// lease, this looks for the records of a few hosts that have no lease.
class Forgetting : public Duty {
 public:
  using Duty::Duty;

  std::optional<StoreCall> plan(DutyStep& step) override {
    constexpr std::size_t hosts_at_once = 5;
    // A restored store may lack the record of a host that is only cut off.
    if (step.moment.boot < next_read_ ||
        (host_.is_recovering(step.moment.now) && !host_.has_reported()))
      return std::nullopt;
    std::set<std::string_view> running;
    for (const auto& [token, tenure] : ledger().tenures()) {
      if (ledger().is_running(token)) running.insert(tenure.host);
    }
    const auto& peers = host_.host_state().peers;
    auto peer = peers.upper_bound(asked_.size() == hosts_at_once ? asked_.back() : "");
    asked_.clear();
    Transaction reading;
    for (; peer != peers.end() && asked_.size() < hosts_at_once; ++peer) {
      if (running.contains(peer->first)) continue;
      asked_.push_back(peer->first);
      reading.reads.push_back(Ledger::host_key(peer->first));
    }
    if (asked_.empty()) return std::nullopt;
    return StoreCall::of(std::move(reading));
  }

  void on_reply(const CallReply& reply) override {
    if (!host_.tenure.is<Serving>()) return;
    for (const std::string& id : asked_) {
      if (!ledger().records().contains(Ledger::host_key(id))) host_.state.forget_peer(id);
    }
    next_read_ = reply.received_at + host_.settings.lease;
  }

 private:
  std::vector<std::string> asked_;  // by id
  BootTime next_read_;
};

}  // namespace snowgun::duties

template struct snowgun::DutyMaker<snowgun::duties::Reporting>;
template struct snowgun::DutyMaker<snowgun::duties::Forgetting>;
