#include "control/services/access_service.h"

#include "control/os/log.h"

namespace snowgun {

void AccessService::publish(const Config& config) {
  if (config.is_reachable() && config.allow.empty() && config.keys.empty()) {
    log(LogLevel::warning,
        "anyone who can reach this host can take its ids; "
        "set dataplane.allow or dataplane.key_files");
  }
  const std::lock_guard lock(mutex_);
  AccessRules next{.filters_sources = !config.allow.empty(),
                   .keyed = !config.keys.empty(),
                   .network_count = config.allow.size()};
  std::ranges::copy(config.allow, next.networks.begin());
  for (const Key& key : config.keys) {
    std::size_t slot = std::ranges::find(rules_.keys, std::optional(key)) - rules_.keys.begin();
    if (slot == key_slots) {
      for (slot = 0; rules_.keys.at(slot) || next.keys.at(slot);) ++slot;
      counted_before_[slot] = total_in(slot);
    }
    next.keys[slot] = key;
  }
  rules_ = next;
  for (const auto& link : links_) link->access.write(rules_);
}

std::uint64_t AccessService::total_in(std::size_t slot) const {
  std::uint64_t total = 0;
  for (const auto& link : links_) total += link->stats.keyed_requests[slot].get();
  return total;
}

std::map<std::uint32_t, std::uint64_t> AccessService::requests_by_key() const {
  const std::lock_guard lock(mutex_);
  std::map<std::uint32_t, std::uint64_t> requests;
  for (std::size_t slot = 0; slot < key_slots; ++slot) {
    if (const auto& key = rules_.keys[slot])
      requests[key->number] = total_in(slot) - counted_before_[slot];
  }
  return requests;
}

}  // namespace snowgun
