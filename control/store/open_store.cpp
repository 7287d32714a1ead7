#include "control/store/open_store.h"

#include "control/store/etcd_store.h"
#include "control/store/zookeeper_store.h"
#include "core/base/match.h"

namespace snowgun {

std::unique_ptr<Store> open_store(const StoreSettings& settings,
                                  const std::function<const StateDir&()>& lock_directory,
                                  Copies copies) {
  using Opened = std::unique_ptr<Store>;
  return match(
      settings,
      [&](const FileStoreSettings&) -> Opened {
        return std::make_unique<FileStore>(lock_directory(), copies);
      },
      [](const EtcdSettings& etcd) -> Opened { return std::make_unique<EtcdStore>(etcd); },
      []([[maybe_unused]] const ZooKeeperSettings& zookeeper) -> Opened {
#if SNOWGUN_HAS_ZOOKEEPER
        return std::make_unique<ZooKeeperStore>(zookeeper);
#else
        // A state directory may remember one.
        throw ConfigError("{}", ZooKeeperSettings::not_built);
#endif
      });
}

}  // namespace snowgun
