// Getting a lease, opening a tenure under it, and keeping both alive.
#include "core/host/claimant.h"
#include "core/keeper/duty.h"
#include "core/records/cluster_id.h"

namespace snowgun::duties {

class LeaseRequest : public Duty {
 public:
  using Duty::Duty;

  std::optional<StoreCall> plan(DutyStep& /*step*/) override {
    // A local store's leases end with the process, and a slow disk must not end them sooner.
    const Nanos ttl = host_.settings.has_local_store() ? longest_lease : host_.settings.lease;
    return StoreCall{{.kind = StoreRequest::Kind::grant_lease, .ttl = ttl}};
  }

  void on_reply(const CallReply& reply) override {
    if (!reply.done) return;
    const KeeperSettings& settings = host_.settings;
    Lease lease{reply.lease, random_token(host_.random), settings.lease,
                time_between_renewals(settings.lease, settings.store)};
    lease.confirm(reply.sent);
    host_.tenure.on_lease_granted(std::move(lease));
  }
};

// The store confirms the lease, and the host then writes the ceiling that this allows. The first
// such write opens the tenure.
class Renewal : public Duty {
 public:
  using Duty::Duty;

  std::optional<StoreCall> plan(DutyStep& step) override {
    Lease& lease = host_.lease();
    const bool gives_way = lease.gives_way();
    is_confirming_ = lease.needs_confirming(step.moment);
    if (is_confirming_ && !gives_way)
      return StoreCall{{.kind = StoreRequest::Kind::keep_alive, .lease = lease.id}};
    if (!lease.needs_writing()) {
      step.ask_again_at = is_confirming_ ? step.moment.boot : lease.confirmation_due_at();
      return std::nullopt;
    }
    lease.phase = Lease::Phase::unwritten;
    Transaction with = host_.tenure.is<Opening>() ? plan_entry(step.moment) : Transaction{};
    return StoreCall::of(host_.commit(std::move(with), step.moment), peers_to_read());
  }

  void on_reply(const CallReply& reply) override {
    if (!is_confirming_) {
      for (const std::string& key : doubtful_records(host_.ranges, ledger()))
        host_.view.read_again(key);
    } else if (reply.done) {
      host_.lease().confirm(reply.sent);
    } else {
      host_.tenure.on_lease_lost(reply.received_at);
    }
  }

  void on_saved(const CallReply& reply) override {
    if (!reply.done || !host_.tenure.is<Serving>()) return;
    Lease& lease = host_.lease();
    lease.phase = Lease::Phase::just_written;
    KeeperStats& stats = host_.stats;
    ++stats.renewals;
    stats.renewed_at = lease.confirmed_at;
    stats.last_renewal_took = reply.received_at - lease.confirmed_at;
    stats.time_renewing += stats.last_renewal_took;
    stats.error.clear();
    stats.out_of_space = false;
  }

 private:
  // What joins a tenure's first write.
  Transaction plan_entry(const Moment& moment) {
    Transaction entry = plan_opening(ledger(), host_.lease().token, host_.lease().id);
    entry.join(plan_cluster_id(ledger(), host_.host_state().cluster,
                               random_cluster_id(host_.random), moment.now));
    entry.join(host_.plan_own_record(host_.host_record()));
    return entry;
  }

  // A host in any of these troubles is waiting for other hosts to change.
  [[nodiscard]] Peers peers_to_read() const {
    if (host_.streams.holds_any_back()) return Peers::hosts;
    return host_.ranges.has_full_pool() || host_.vote.apart || host_.vote.has_doubts
               ? Peers::tenures
               : Peers::sample;
  }

  bool is_confirming_ = false;
};

}  // namespace snowgun::duties

template struct snowgun::DutyMaker<snowgun::duties::LeaseRequest>;
template struct snowgun::DutyMaker<snowgun::duties::Renewal>;
