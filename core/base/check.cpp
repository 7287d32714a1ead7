#include "core/base/check.h"

#include <cstdio>
#include <cstdlib>

namespace snowgun {

void check_failed(const char* condition, const char* file, int line) noexcept {
  std::fprintf(stderr, "%s:%d: internal check failed: %s\n", file, line, condition);
  std::abort();
}

}  // namespace snowgun
