// What one core holds of one counter, and the messages by which it gets more. All of it counts in
// positions: position k is the value `start + k * step`.
#pragma once

#include <cstdint>
#include <utility>

#include "core/base/times.h"
#include "core/protocol/wire.h"

namespace snowgun {

struct Block {
  std::uint64_t first = 0;
  std::uint64_t count = 0;

  [[nodiscard]] std::uint64_t end() const noexcept { return first + count; }
};

// From a core to control, which answers each with exactly one Refill.
struct RefillRequest {
  std::uint64_t tenant = 0;
  std::uint32_t wanted = 1;     // by the request that prompted it
  std::uint64_t last_size = 0;  // of the block before; 0 at a tenant's first use
  BootTime last_at;
};

struct Refill {
  std::uint64_t tenant = 0;
  // `exhausted`: this block, perhaps empty, is the last.
  // `bad_request`: there is no room for the tenant.
  Status status = Status::ok;
  Block block;
  BootTime at;
  std::uint32_t resets = 0;  // as in the lane's permit
};

// Invariant: `spare` lies above `current`, and both above all that has been taken.
struct BlockCache {
  std::uint64_t tenant = 0;
  Block current;
  Block spare;
  std::uint64_t last_size = 0;
  BootTime last_at;
  std::uint32_t resets = 0;
  bool asked = false;
  bool ended = false;

  void add(Block block) noexcept {
    if (block.count == 0) return;
    if (spare.count > 0 && spare.end() != block.first) current = std::exchange(spare, {});
    spare = spare.count > 0 ? Block{spare.first, spare.count + block.count} : block;
    if (current.count == 0 || current.end() == spare.first) {
      current = {spare.first - current.count, current.count + spare.count};
      spare = {};
    }
  }

  // Whether `current` now holds `count`. A remainder that is too short becomes a gap.
  bool make_room(std::uint64_t count) noexcept {
    if (current.count < count && spare.count >= count) current = std::exchange(spare, {});
    return current.count >= count;
  }

  std::uint64_t cut(std::uint64_t count) noexcept {
    current.count -= count;
    return std::exchange(current.first, current.first + count);
  }

  // Below this many, it is time to ask.
  [[nodiscard]] std::uint64_t low_mark() const noexcept { return last_size / 2; }
};

}  // namespace snowgun
