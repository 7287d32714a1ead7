#include "tools/client/cpp/process/entropy.h"

#include <snowgun/client.h>
#include <sodium.h>

#include <map>

#include "control/os/entropy.h"
#include "core/base/times.h"
#include "core/ids/mint.h"
#include "tools/client/cpp/process/fork_wiped.h"

namespace snowgun {
namespace {

// Each copy of a process that is restored from a snapshot has the same bits in its pool.
constexpr Nanos pool_lasts = 100ms;

struct Pool {
  std::array<Uint128, 255> values;
  std::size_t left;
  WallTime emptied_at;
};

Pool* own_pool() {
  thread_local const ForkWiped<Pool> pool;
  return &*pool;
}

}  // namespace

Uint128 secure_random() {
  Pool* const pool = own_pool();
  if (pool->left == 0) {
    // Stretching a fresh seed is several times faster than asking the kernel for the whole page.
    std::array<std::uint8_t, randombytes_SEEDBYTES> seed{};
    fill_random(seed);
    randombytes_buf_deterministic(pool->values.data(), sizeof pool->values, seed.data());
    pool->left = pool->values.size();
  }
  return pool->values[--pool->left];
}

IdValue new_id(Format format) {
  // A forked child must not step on from its parent's last id, where the two could meet.
  using Minters = std::array<std::optional<LocalMinter>, 16>;
  thread_local const ForkWiped<Minters> minters;
  auto& minter = minters->at(static_cast<std::size_t>(format));
  if (!minter) minter.emplace(format);
  const WallTime now = std::chrono::system_clock::now();
  if (Pool* const pool = own_pool(); abs(now - pool->emptied_at) > pool_lasts) {
    pool->left = 0;
    pool->emptied_at = now;
  }
  return minter->next(now, secure_random());
}

}  // namespace snowgun
