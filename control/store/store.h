// Where ceilings are kept. Used by one thread at a time.
#pragma once

#include <stop_token>

#include "core/kv/store_protocol.h"

namespace snowgun {

class Store {
 public:
  Store() = default;
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  virtual ~Store() = default;

  // Returns within a bounded time, and reports trouble in the reply. A failed write is not tried
  // again.
  virtual StoreReply execute(const StoreRequest& request) = 0;

  // For any thread. A call that waits for the network fails at once, now and from now on.
  void interrupt() noexcept { interruption_.request_stop(); }

 protected:
  [[nodiscard]] std::stop_token interruption() const noexcept { return interruption_.get_token(); }

 private:
  std::stop_source interruption_;
};

}  // namespace snowgun
