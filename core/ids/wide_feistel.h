// The rounds of the codes' permutation on many numbers at once, with AVX-512's AES instructions.
// The numbers stay in registers through all rounds, which a call to OpenSSL for each cannot do.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "core/base/key.h"
#include "core/vectors/widths.h"

namespace snowgun {

// number ^= changed & the first 8 bytes of AES(number & kept, context). A round undoes itself.
struct FeistelRound {
  std::uint64_t kept;
  std::uint64_t changed;
  std::uint64_t context;
};

class WideFeistel {
 public:
  static std::optional<WideFeistel> if_supported(const Key& key, Vectors vectors) noexcept;

  void run(std::span<std::uint64_t> numbers, std::span<const FeistelRound> rounds) const noexcept;

  // AES-128's eleven round keys.
  using RoundKeys = std::array<std::array<std::uint64_t, 2>, 11>;

 private:
  explicit WideFeistel(const RoundKeys& keys) noexcept : keys_(keys) {}

  RoundKeys keys_;
};

}  // namespace snowgun
