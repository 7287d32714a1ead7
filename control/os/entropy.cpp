#include "control/os/entropy.h"

#include <sodium.h>

#include <array>

#include "core/base/errors.h"

namespace snowgun {

void fill_random(Bytes bytes) {
  static const bool started = sodium_init() >= 0;
  if (!started) throw Error("libsodium cannot start");
  randombytes_buf(bytes.data(), bytes.size());
}

std::uint64_t random_seed() {
  std::array<std::uint8_t, sizeof(std::uint64_t)> bytes{};
  fill_random(bytes);
  return load<std::uint64_t>(bytes.data());
}

}  // namespace snowgun
