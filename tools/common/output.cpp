#include "tools/common/output.h"

#include <cstdio>

#include "core/base/errors.h"
#include "core/base/text.h"

namespace snowgun {

void write_output(std::string_view text) {
  if (fwrite_unlocked(text.data(), 1, text.size(), stdout) != text.size()) {
    throw Error("cannot write the output: {}", error_text());
  }
}

void flush_output() {
  if (std::fflush(stdout) != 0) throw Error("cannot write the output: {}", error_text());
}

void complain(std::string_view text) {
  std::fprintf(stderr, "%s\n", without_controls(text).c_str());
}

}  // namespace snowgun
