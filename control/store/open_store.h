// Makes the store that the settings describe.
#pragma once

#include <functional>
#include <memory>

#include "control/config/store_settings.h"
#include "control/store/file_store.h"

namespace snowgun {

// `lock_directory` is called only for a store that lives in the state directory.
std::unique_ptr<Store> open_store(const StoreSettings& settings,
                                  const std::function<const StateDir&()>& lock_directory,
                                  Copies copies = Copies::refused);

}  // namespace snowgun
