// What one core holds of one counter, and the messages by which it gets more. All of it counts in
// positions: position k is the value `start + k * step`.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "core/base/times.h"
#include "core/protocol/wire.h"

namespace snowgun {

struct Block {
  std::uint64_t first = 0;
  std::uint64_t count = 0;

  [[nodiscard]] std::uint64_t end() const noexcept { return first + count; }
  bool operator==(const Block&) const = default;
};

// From a core to control, which answers each with exactly one Refill.
struct RefillRequest {
  std::uint64_t tenant = 0;
  std::uint16_t lane = 0;     // its number on the core
  bool is_first = true;       // the core has no cache for the tenant
  bool refused = false;       // the request that prompted it
  bool expects_more = false;  // as in its cache
  std::uint32_t count = 0;    // of that request
  std::uint64_t held = 0;     // of the latest block
  std::uint64_t used = 0;     // granted in all
  std::uint64_t lately = 0;   // granted since the request before
  BootTime last_at;           // when that was planned
  BootTime first_at;          // when the first was planned that came after some use
};

struct Refill {
  std::uint64_t tenant = 0;
  Status status = Status::ok;  // or `bad_request`: there is no room for the tenant
  Block block;                 // even if it is empty, all below its end has been reserved
  BootTime at;
  std::uint32_t resets = 0;       // as in the lane's permit
  std::uint32_t max_tenants = 0;  // under which there was no room
  bool has_more = false;          // control has a reserve, and needs no store for the next
};

// Invariant: `spare` lies above `current`, and both above all that has been taken.
struct BlockCache {
  Block current;
  Block spare;
  std::uint64_t reserved = 0;  // all below it has been reserved
  std::uint64_t admitted = 0;  // all that was added, less the gaps
  std::uint64_t used_when_asked = 0;
  std::uint64_t last_size = 0;
  BootTime last_at;
  BootTime first_at;
  std::uint32_t resets = 0;
  bool asked = false;
  bool expects_more = false;  // from the last refill's `has_more`

  [[nodiscard]] std::uint64_t held() const noexcept { return current.count + spare.count; }
  [[nodiscard]] std::uint64_t used() const noexcept { return admitted - held(); }
  // What the next block could continue.
  [[nodiscard]] std::uint64_t latest_count() const noexcept {
    return spare.count > 0 ? spare.count : current.count;
  }

  void add(Block block) noexcept {
    reserved = std::max(reserved, block.end());
    if (block.count == 0) return;
    admitted += block.count;
    last_size = block.count;
    if (spare.count > 0 && spare.end() != block.first) move_to_spare();
    spare = spare.count > 0 ? Block{spare.first, spare.count + block.count} : block;
    if (current.count == 0 || current.end() == spare.first) {
      current = {spare.first - current.count, current.count + spare.count};
      spare = {};
    }
  }

  // Drops what lies past the counter's end, which a reload may have brought nearer.
  void keep_below(std::uint64_t positions) noexcept {
    for (Block* block : {&current, &spare}) {
      const std::uint64_t kept =
          std::min(block->count, positions - std::min(block->first, positions));
      admitted -= std::exchange(block->count, kept) - kept;
    }
  }

  void move_to_spare() noexcept {
    admitted -= current.count;
    current = std::exchange(spare, {});
  }

  // Whether `current` now holds `count`. A remainder that is too short becomes a gap.
  bool make_room(std::uint64_t count) noexcept {
    if (current.count < count && spare.count >= count) move_to_spare();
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
