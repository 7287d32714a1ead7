// Preloaded, it makes every sync take 500 ms longer while the file SNOWGUN_SLOW_DISK exists.
#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <thread>

namespace {

int slowly(long call, int descriptor) {
  const char* sign = secure_getenv("SNOWGUN_SLOW_DISK");
  if (sign != nullptr && access(sign, F_OK) == 0)
    std::this_thread::sleep_for(std::chrono::milliseconds(500));
  return static_cast<int>(syscall(call, descriptor));
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved
extern "C" int fsync(int descriptor) { return slowly(SYS_fsync, descriptor); }
extern "C" int fdatasync(int descriptor) { return slowly(SYS_fdatasync, descriptor); }
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
