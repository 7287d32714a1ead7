#include "core/ids/mint.h"

#include <fmt/core.h>

#include <bit>

#include "core/ids/spelling.h"

namespace snowgun {
namespace {

// A format counts time in `unit`, and has `tail_bits` for everything else.
struct TimeSplit {
  Nanos unit;
  int tail_bits;
};

TimeSplit time_split_of(Format format) {
  if (!is_wide(format) || format == Format::uuid) {
    throw InvalidId(
        fmt::format("{} does not say which 128-bit id to make; use uuid7, ulid, ksuid or typeid",
                    name_of(format)));
  }
  if (format == Format::uuid1 || format == Format::uuid6) return {100ns, 61};
  if (format == Format::ksuid) return {1s, 128};
  return {1ms, format == Format::ulid ? 80 : 74};
}

constexpr Uint128 low_part(Uint128 value, int bits) {
  return bits == 128 ? value : value & ((Uint128{1} << bits) - 1);
}

IdValue from_bits(Uint128 bits, std::optional<std::uint32_t> before = std::nullopt) {
  std::array<std::uint8_t, 20> bytes{};
  store(bytes.data(), __builtin_bswap32(before.value_or(0)));
  store(&bytes[4], __builtin_bswap64(static_cast<std::uint64_t>(bits >> 64)));
  store(&bytes[12], __builtin_bswap64(static_cast<std::uint64_t>(bits)));
  return IdValue(std::span(bytes).subspan(before ? 0 : 4));
}

// Puts the version and the variant among 122 bits.
IdValue make_uuid(int version, Uint128 bits) {
  return from_bits(bits >> 74 << 80 | static_cast<Uint128>(version) << 76 |
                   low_part(bits >> 62, 12) << 64 | Uint128{2} << 62 | low_part(bits, 62));
}

IdValue assemble(Format format, std::int64_t units, Uint128 tail) {
  const auto time = static_cast<Uint128>(units);
  if (format == Format::ulid) return from_bits(time << 80 | tail);
  if (format == Format::ksuid) {
    if (units < ksuid_epoch_s || units - ksuid_epoch_s > UINT32_MAX)
      throw InvalidId("a KSUID holds only times from 2014 to 2150");
    return from_bits(tail, static_cast<std::uint32_t>(units - ksuid_epoch_s));
  }
  if (format != Format::uuid1 && format != Format::uuid6)
    return make_uuid(format == Format::uuid8 ? 8 : 7, time << 74 | tail);

  // The node's multicast bit says that it is no network card's address (RFC 9562, 6.10).
  const Uint128 rest = (tail >> 40 << 1 | 1) << 40 | low_part(tail, 40);
  const Uint128 stamp = time + gregorian_offset;
  if (format == Format::uuid6) return make_uuid(6, stamp << 62 | rest);
  return make_uuid(
      1, (low_part(stamp, 32) << 28 | low_part(stamp >> 32, 16) << 12 | stamp >> 48) << 62 | rest);
}

}  // namespace

IdValue mint(Format format, Id id, const Layout& layout, Uint128 random) {
  if (format == Format::uuid4) return make_uuid(4, random >> 6);
  const auto [unit, tail_bits] = time_split_of(format);
  const IdFields fields = layout.decompose(id);
  const Nanos time = layout.start_of(fields.tick).time_since_epoch();

  // Ticks that share a unit lie at least a tick apart, so their remainders differ in whole ticks.
  const int remainder_bits =
      static_cast<int>(std::bit_width(static_cast<std::uint64_t>((unit - 1ns) / layout.tick)));
  const int own_bits = layout.worker_bits + layout.sequence_bits;
  const std::uint64_t own =
      layout.order == FieldOrder::time_sequence_worker
          ? std::uint64_t{fields.sequence} << layout.worker_bits | fields.worker
          : std::uint64_t{fields.worker} << layout.sequence_bits | fields.sequence;
  // At most 17 + 48 of 74 bits; for versions 1 and 6, 4 + 48 of 61.
  const int random_bits = tail_bits - remainder_bits - own_bits;
  const Uint128 head = static_cast<Uint128>(time % unit / layout.tick) << own_bits | own;
  return assemble(format, time / unit, head << random_bits | low_part(random, random_bits));
}

std::pair<IdValue, IdValue> period_bounds(Format format, UnixTime from, UnixTime to) {
  constexpr std::array time_first{Format::uuid7, Format::uuid8, Format::ulid, Format::typeid_,
                                  Format::ksuid};
  if (std::ranges::count(time_first, format) == 0) {
    throw InvalidId(
        fmt::format("{} has no bounds; use uuid7, uuid8, ulid, typeid or ksuid", name_of(format)));
  }
  const auto [unit, tail_bits] = time_split_of(format);
  std::int64_t first = from.time_since_epoch() / unit;
  std::int64_t last = to.time_since_epoch() / unit;
  if (format == Format::ksuid) {
    // A period wholly outside its years keeps one end there, which assemble() refuses.
    first = std::max(first, ksuid_epoch_s);
    last = std::min(last, ksuid_epoch_s + std::int64_t{UINT32_MAX});
  }
  return {assemble(format, first, 0), assemble(format, last, low_part(~Uint128{0}, tail_bits))};
}

IdValue LocalMinter::next(UnixTime now, Uint128 random) {
  if (format_ == Format::uuid4) return make_uuid(4, random >> 6);
  const auto [unit, tail_bits] = time_split_of(format_);
  // A step of random size keeps the next id hard to guess (RFC 9562, 6.2, method 2).
  const Uint128 stepped = low_part(tail_ + 1 + low_part(random, 32), tail_bits);
  if (const std::int64_t units = now.time_since_epoch() / unit;
      units > units_ || stepped <= tail_) {
    units_ = std::max(units, units_ + 1);
    tail_ = low_part(random, tail_bits);
  } else {
    tail_ = stepped;
  }
  return assemble(format_, units_, tail_);
}

}  // namespace snowgun
