// Makes the store that the settings describe.
#pragma once

#include <functional>
#include <memory>

#include "control/config/store_settings.h"
#include "control/store/state_dir.h"
#include "control/store/store.h"

namespace snowgun {

// `lock_directory` is called only for a store that lives in the state directory.
std::unique_ptr<Store> open_store(const StoreSettings& settings,
                                  const std::function<const StateDir&()>& lock_directory);

}  // namespace snowgun
