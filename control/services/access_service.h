// Turns the access settings into a policy for the cores, and reads back how much each key and each
// named client is used. Safe for any thread.
#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "control/config/config.h"
#include "core/serve/core_link.h"

namespace snowgun {

class AccessService {
 public:
  explicit AccessService(const CoreLinks& links) : links_(links) {}

  // The cores must have lanes for all of the configuration's streams.
  void publish(const Config& config);

  // By the key's number, since it was added.
  [[nodiscard]] std::map<std::uint32_t, std::uint64_t> requests_by_key() const;
  // The number in that client's accounts. It must have been published.
  [[nodiscard]] std::uint32_t number_of(const std::string& client) const;

 private:
  // What stays with a client's name through reloads.
  struct KnownClient {
    std::uint32_t number;
    std::shared_ptr<TokenBucket> bucket = std::make_shared<TokenBucket>();
  };

  std::vector<KeySlot> place_keys(const std::vector<Key>& keys, KeyRing& ring);
  NamedClient name_client(const ClientSpec& spec);
  [[nodiscard]] std::uint64_t total_in(KeySlot slot) const;

  const CoreLinks& links_;
  mutable std::mutex mutex_;
  std::shared_ptr<const AccessPolicy> policy_ = std::make_shared<AccessPolicy>();
  std::array<std::uint64_t, key_slots> counted_before_{};
  std::map<std::string, KnownClient> clients_;
};

}  // namespace snowgun
