// Preloaded, it makes every sync take 500 ms longer while the file SNOWGUN_SLOW_DISK exists, and
// lets none return while the file SNOWGUN_HUNG_DISK does.
#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <thread>

namespace {

bool is_there(const char* variable) {
  const char* sign = secure_getenv(variable);
  return sign != nullptr && access(sign, F_OK) == 0;
}

int slowly(long call, int descriptor) {
  if (is_there("SNOWGUN_SLOW_DISK")) std::this_thread::sleep_for(std::chrono::milliseconds(500));
  while (is_there("SNOWGUN_HUNG_DISK")) std::this_thread::sleep_for(std::chrono::milliseconds(10));
  return static_cast<int>(syscall(call, descriptor));
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved
extern "C" int fsync(int descriptor) { return slowly(SYS_fsync, descriptor); }
extern "C" int fdatasync(int descriptor) { return slowly(SYS_fdatasync, descriptor); }
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
