// Publishes the access rules to the cores, and reads back how much each key is used.
#pragma once

#include <map>
#include <mutex>

#include "control/config/config.h"
#include "core/serve/core_link.h"

namespace snowgun {

class AccessService {
 public:
  explicit AccessService(const CoreLinks& links) : links_(links) {}

  void publish(const Config& config);
  // By the key's number, since it was added.
  [[nodiscard]] std::map<std::uint32_t, std::uint64_t> requests_by_key() const;

 private:
  [[nodiscard]] std::uint64_t total_in(std::size_t slot) const;

  const CoreLinks& links_;
  mutable std::mutex mutex_;
  AccessRules rules_;
  std::array<std::uint64_t, key_slots> counted_before_{};
};

}  // namespace snowgun
