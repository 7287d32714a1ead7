#include "core/base/check.h"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>

namespace snowgun {

void check_failed(const char* condition, const char* file, int line) noexcept {
  // Not through `stderr`, which a server may have turned into a queue.
  dprintf(STDERR_FILENO, "%s:%d: internal check failed: %s\n", file, line, condition);
  std::abort();
}

}  // namespace snowgun
