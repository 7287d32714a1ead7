#include "tests/simulation/parts/simulated_store.h"

#include "core/admin/store_life.h"
#include "core/records/cluster_id.h"

namespace snowgun::simulation {

Cluster SimulatedStore::cluster() const {
  const auto found = records().find(Ledger::cluster_key);
  return found == records().end() ? Cluster{} : decode<Cluster>(found->second, found->first);
}

Ledger SimulatedStore::read_ledger() {
  Ledger ledger;
  ledger.load(
      apply({.transaction = {.reads = {Ledger::prefix, Ledger::cluster_key, Ledger::changes_key}}})
          .records);
  return ledger;
}

void SimulatedStore::make() {
  StoreEditor editor([this](const Transaction& each) { return apply({.transaction = each}); });
  init_store(editor, {{}, choice(), world_.true_time()}, random_cluster_id(world_.random));
}

void SimulatedStore::call(StoreRequest request, bool reachable,
                          std::function<void(StoreReply)> on_reply) {
  const auto time_out = [&] {
    world_.after(world_.up_to(lease_ / 4),
                 [on_reply] { on_reply(StoreReply::failure("timed out")); });
  };
  const bool writes = !request.transaction.writes.empty();
  if (!reachable || world_.now() < down_until || (writes && world_.strikes(Fault::lost_write)))
    return time_out();
  if (writes && world_.strikes(Fault::applied_but_failed)) {
    apply(request);
    return time_out();
  }
  if (writes && !is_local() && world_.strikes(Fault::late_write)) {
    world_.after(world_.up_to(2 * lease_), [this, request] { apply(request); });
    return time_out();
  }
  // A file store's write ends with its process, so it is not left in flight.
  if (is_local()) {
    return world_.after(world_.up_to(2ms), [on_reply, reply = apply(request)] { on_reply(reply); });
  }
  const bool repeated = writes && world_.strikes(Fault::repeated_write);
  if (repeated) apply(request);
  const Nanos slowest = repeated || (!world_.calm && world_.random.one_in(20)) ? lease_ / 4 : 3ms;
  world_.after(latency_ + world_.up_to(slowest), [this, slowest, request = std::move(request),
                                                  on_reply = std::move(on_reply)]() mutable {
    world_.after(latency_ + world_.up_to(slowest),
                 [on_reply = std::move(on_reply), reply = apply(std::move(request))]() mutable {
                   on_reply(std::move(reply));
                 });
  });
}

StoreReply SimulatedStore::apply(StoreRequest request) {
  if (const auto excess = request.transaction.excess()) throw Violation(*excess);
  sabotage(request.transaction);
  for (const Write& write : request.transaction.writes) {
    world_.trace("write {} {} {}",
                 choice_.address.empty() ? choice_.name : choice_.address.at("shown"), write.key,
                 write.value ? std::string_view(*write.value) : "(delete)");
    if (write.value && write.key.starts_with("counters/")) {
      world_.highest_position =
          std::max(world_.highest_position, decode<CounterRecord>(*write.value, write.key).next);
    }
  }
  // A stale leader confirms the keepalive, and the real lease runs on without it.
  if (request.kind == StoreRequest::Kind::keep_alive && !is_local() &&
      world_.strikes(Fault::lying_keepalive)) {
    return {};
  }
  StoreReply reply = host_state_.execute(request, world_.boot());
  if (request.kind == StoreRequest::Kind::grant_lease) ++lead_;
  if (!is_local() && reply.answered()) add_own_facts(request.transaction, reply);
  if (reply.outcome != StoreReply::Outcome::done) world_.trace("refused {}", reply.error);
  ++traffic.calls;
  traffic.sent += request.transaction.bytes();
  traffic.largest_request = std::max(traffic.largest_request, request.transaction.bytes());
  for (const auto& [key, value] : reply.records) traffic.read += key.size() + value.size();
  return reply;
}

void SimulatedStore::add_own_facts(const Transaction& transaction, StoreReply& reply) const {
  if (world_.sabotage != Sabotage::ignore_store_clock)
    reply.clock = std::chrono::floor<std::chrono::seconds>(world_.true_time());
  if (world_.sabotage != Sabotage::ignore_log &&
      std::ranges::count(transaction.reads, Ledger::lead_key) > 0)
    reply.records[Ledger::lead_key] = encode(LogLead{"log", lead_, lead_});
}

void SimulatedStore::sabotage(Transaction& transaction) const {
  if (world_.sabotage == Sabotage::blind_write) transaction.conditions.clear();
  if (world_.sabotage == Sabotage::skip_change_log)
    std::erase_if(transaction.writes,
                  [](const Write& each) { return each.key == Ledger::changes_key; });
  if (world_.sabotage == Sabotage::return_too_much) {
    for (Write& write : transaction.writes) {
      const auto stored = records().find(write.key);
      if (!write.value || !write.key.starts_with("counters/") || stored == records().end())
        continue;
      auto counter = decode<CounterRecord>(*write.value, write.key);
      if (counter.next > 0 && counter.next < decode<CounterRecord>(stored->second, write.key).next)
        --counter.next;
      write.value = encode(counter);
    }
  }
  if (world_.sabotage != Sabotage::lower_too_far) return;
  for (Write& write : transaction.writes) {
    if (!write.value || !write.key.starts_with(Ledger::tenure_key(""))) continue;
    auto tenure = decode_if_readable<Tenure>(*write.value);
    if (!tenure || tenure->open) continue;
    tenure->ceiling = {};
    write.value = encode(*tenure);
  }
}

void SimulatedStore::revoke_any_lease() {
  const std::vector<LeaseId> leases = host_state_.leases();
  if (!leases.empty()) host_state_.revoke(leases[world_.random.below(leases.size())]);
}

void SimulatedStore::end_leases() {
  for (const LeaseId lease : host_state_.leases()) host_state_.revoke(lease);
}

void SimulatedStore::replace_records(const Records& records) {
  end_leases();
  lead_ -= 1'000'000;  // more than any run's history
  const auto write = [&](const std::string& key, const std::optional<std::string>& value) {
    host_state_.execute({.transaction = {.writes = {{key, value}}}}, world_.boot());
  };
  for (const auto& [key, value] : Records(host_state_.records())) write(key, std::nullopt);
  for (const auto& [key, value] : records) {
    if (!key.starts_with(Ledger::live_key(""))) write(key, value);
  }
}

}  // namespace snowgun::simulation
