#include "control/services/access_service.h"

#include "control/os/log.h"

namespace snowgun {
namespace {

// IPv4 lies within ::/0, so a list with that network leaves nothing to check.
bool admits_everyone(const std::vector<Network>& allow) {
  return allow.empty() || std::ranges::count(allow, Uint128{0}, &Network::mask) > 0;
}

}  // namespace

void AccessService::publish(const Config& config) {
  const AccessSettings& access = config.access;
  if (access.key_count() > 0 && access.allow_unsigned) {
    log(LogLevel::warning,
        "dataplane.allow_unsigned is set, so a request with no key opens every stream without "
        "limit; remove it once every client signs");
  }
  const std::lock_guard lock(mutex_);
  auto next = std::make_shared<AccessPolicy>();
  AccessRules& rules = next->rules;
  rules.filters_sources = !admits_everyone(access.allow);
  rules.takes_unsigned = access.allow_unsigned;
  rules.network_count = access.allow.size();
  std::ranges::copy(access.allow, rules.networks.begin());
  place_keys(access.keys, rules.keys);
  for (const ClientSpec& client : access.clients)
    next->add(name_client(client), place_keys(client.keys, rules.keys));
  policy_ = std::move(next);
  for (const auto& link : links_) link->set_policy(policy_);
}

std::vector<KeySlot> AccessService::place_keys(const std::vector<Key>& keys, KeyRing& ring) {
  const KeyRing& before = policy_->rules.keys;
  std::vector<KeySlot> slots;
  for (const Key& key : keys) {
    KeySlot slot = before.slot_of(key.number);
    if (slot == no_key || before[slot] != key) {
      for (slot = 0; before[slot] || ring[slot];) ++slot;  // each holds at most half of the slots
      counted_before_[slot] = total_in(slot);
    }
    ring.put(slot, key);
    slots.push_back(slot);
  }
  return slots;
}

NamedClient AccessService::name_client(const ClientSpec& spec) {
  const KnownClient& known =
      clients_.emplace(spec.name, KnownClient{static_cast<std::uint32_t>(clients_.size())})
          .first->second;
  NamedClient client{.number = known.number};
  if (spec.max_ids_per_s) client.limit.emplace(*spec.max_ids_per_s, links_.size(), known.bucket);
  if (spec.streams.empty()) client.streams.set();
  for (const std::string& name : spec.streams)
    client.streams.set(links_.front()->find(crc32c(name))->number);
  return client;
}

std::uint64_t AccessService::total_in(KeySlot slot) const {
  std::uint64_t total = 0;
  for (const auto& link : links_) total += link->stats.keyed_requests[slot].get();
  return total;
}

std::map<std::uint32_t, std::uint64_t> AccessService::requests_by_key() const {
  const std::lock_guard lock(mutex_);
  std::map<std::uint32_t, std::uint64_t> requests;
  for (KeySlot slot = 0; slot < no_key; ++slot) {
    if (const auto& key = policy_->rules.keys[slot])
      requests[key->number] = total_in(slot) - counted_before_[slot];
  }
  return requests;
}

std::uint32_t AccessService::number_of(const std::string& client) const {
  const std::lock_guard lock(mutex_);
  return clients_.at(client).number;
}

}  // namespace snowgun
