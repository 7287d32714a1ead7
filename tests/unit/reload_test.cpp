// Keys that a file cannot change alone. tests/system/cluster/test_reload.py tries every key.
#include "control/config/reload.h"

#include <gtest/gtest.h>

#include <functional>

namespace snowgun {

TEST(Reload, RefusesEachOfTheseChangesAlone) {
  const auto etcd = [](Config& config) -> EtcdSettings& {
    return std::get<EtcdSettings>(config.store);
  };
  const std::vector<std::function<void(Config&)>> changes{
      [](Config& config) { config.dataplane.eal = {"--no-pci"}; },
      [](Config& config) { config.dataplane.vlan = 7; },
      [](Config& config) { config.dataplane.checksum_offload = false; },
      [&](Config& config) { etcd(config).tls.cert_file = "other"; },
      [&](Config& config) { etcd(config).tls.key_file = "other"; },
      [&](Config& config) { etcd(config).user = "other"; },
      [&](Config& config) { etcd(config).password = "other"; }};
  const Config running{.store = EtcdSettings{}};
  EXPECT_TRUE(stream_changes(running, running).added.empty());
  for (std::size_t i = 0; i < changes.size(); ++i) {
    Config next = running;
    changes[i](next);
    EXPECT_THROW(stream_changes(running, next), ConfigError) << i;
  }
}

}  // namespace snowgun
