#include "dataplane/frames/checksum.h"

#include <algorithm>

namespace snowgun {

std::uint64_t add_short_tail(std::uint64_t sum, ConstBytes tail) noexcept {
  for (std::size_t at = 0; at < tail.size(); at += 8) {
    std::uint64_t word = 0;
    std::memcpy(&word, tail.data() + at, std::min<std::size_t>(8, tail.size() - at));
    sum = add_with_carry(sum, word);
  }
  return sum;
}

}  // namespace snowgun
