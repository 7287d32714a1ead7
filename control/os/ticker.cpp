#include "control/os/ticker.h"

#include <pthread.h>

#include <condition_variable>
#include <mutex>

namespace snowgun {

bool pause_for(Nanos span, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, span, [] { return false; });
  return !stop.stop_requested();
}

std::jthread start_ticker(const char* name, Nanos interval, std::function<void()> tick) {
  return std::jthread([name, interval, tick = std::move(tick)](const std::stop_token& stop) {
    pthread_setname_np(pthread_self(), name);
    while (pause_for(interval, stop)) tick();
  });
}

}  // namespace snowgun
