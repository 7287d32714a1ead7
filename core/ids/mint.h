// Makes 128-bit ids. Each is a time in its format's unit, and then a tail of other bits.
#pragma once

#include <snowgun/id.h>

#include <optional>
#include <utility>

#include "core/base/bytes.h"
#include "core/ids/layout.h"

namespace snowgun {

// UUID versions 1 and 6 count 100 ns steps from 1582: this many until 1970.
// KSUID counts seconds from a Unix time of its own.
inline constexpr std::int64_t gregorian_offset = 122'192'928'000'000'000;
inline constexpr std::int64_t ksuid_epoch_s = 1'400'000'000;

// The tail is the time's remainder, the worker and sequence bits, and then `random`. So the result
// is as unique as `id`, and rises with it. Version 4 is only random. Throws InvalidId for a format
// that cannot be made, or a time that it cannot hold.
IdValue mint(Format format, Id id, const Layout& layout, Uint128 random);

// The lowest and the highest id that has a time from `from` to `to`, in the format's own unit.
// Throws InvalidId unless the format sorts by time and can hold some of the period.
std::pair<IdValue, IdValue> period_bounds(Format format, UnixTime from, UnixTime to);

// Ids from a clock and random bits alone. They rise strictly, whatever the clock does.
class LocalMinter {
 public:
  explicit LocalMinter(Format format) : format_(format) {}
  IdValue next(UnixTime now, Uint128 random);

 private:
  Format format_;
  std::int64_t units_ = -1;
  Uint128 tail_ = 0;
};

}  // namespace snowgun
