// SipHash-2-4 of a group of datagrams, side by side. The tests hold it to libsodium's, which the
// clients use.
#pragma once

#include "core/vectors/group.h"

namespace snowgun {

// A number of 64 bits for each datagram of a group. That takes two registers, which is as well:
// each step of a hash waits for the one before, so the two take turns.
template <std::size_t width>
struct WideVector : PassedInMemory {
  using Half = Register<std::uint64_t, width / 2>;
  Half a{}, b{};

  static WideVector of(const Vector<width>& low, const Vector<width>& high) noexcept {
    return {{},
            reinterpret_cast<Half>(shuffle_blocks<std::uint32_t, 0, 4, 1, 5>(low, high).numbers),
            reinterpret_cast<Half>(shuffle_blocks<std::uint32_t, 2, 6, 3, 7>(low, high).numbers)};
  }
  // The two words in 16 bytes of each datagram, from Places::load_quad_rows().
  static std::array<WideVector, 2> from_rows(const Quad<width>& rows) noexcept {
    const auto word = [&]<std::size_t... from>(std::index_sequence<from...>)->WideVector {
      return {
          {},
          reinterpret_cast<Half>(shuffle_blocks<std::uint64_t, from...>(rows[0], rows[1]).numbers),
          reinterpret_cast<Half>(shuffle_blocks<std::uint64_t, from...>(rows[2], rows[3]).numbers)};
    };
    return {word(std::index_sequence<0, 2>{}), word(std::index_sequence<1, 3>{})};
  }
  [[nodiscard]] std::array<Vector<width>, 2> low_and_high() const noexcept {
    const auto first = Vector<width>::of(reinterpret_cast<Register<std::uint32_t, width>>(a));
    const auto second = Vector<width>::of(reinterpret_cast<Register<std::uint32_t, width>>(b));
    return {shuffle_blocks<std::uint32_t, 0, 2, 4, 6>(first, second),
            shuffle_blocks<std::uint32_t, 1, 3, 5, 7>(first, second)};
  }

  using In = const WideVector&;
  friend WideVector operator+(In x, In y) noexcept { return {{}, x.a + y.a, x.b + y.b}; }
  friend WideVector operator^(In x, In y) noexcept { return {{}, x.a ^ y.a, x.b ^ y.b}; }
  friend WideVector operator^(In x, std::uint64_t y) noexcept { return {{}, x.a ^ y, x.b ^ y}; }
  template <int bits>
  [[nodiscard]] WideVector turned() const noexcept {
    if constexpr (bits == 32) {  // a shuffle, which more of the processor's units can do
      const auto swapped = [](const Half& half) {
        const auto vector =
            Vector<width>::of(reinterpret_cast<Register<std::uint32_t, width>>(half));
        return shuffle_blocks<std::uint32_t, 1, 0, 3, 2>(vector, vector);
      };
      return {{},
              reinterpret_cast<Half>(swapped(a).numbers),
              reinterpret_cast<Half>(swapped(b).numbers)};
    } else {
      return {{}, a << bits | a >> (64 - bits), b << bits | b >> (64 - bits)};
    }
  }
};

template <>
struct WideVector<1> {
  std::uint64_t a = 0;

  static WideVector of(const Vector<1>& low, const Vector<1>& high) noexcept {
    return {low.numbers | std::uint64_t{high.numbers} << 32};
  }
  static std::array<WideVector, 2> from_rows(const Quad<1>& rows) noexcept {
    return {of(rows[0], rows[1]), of(rows[2], rows[3])};
  }
  [[nodiscard]] std::array<Vector<1>, 2> low_and_high() const noexcept {
    return {static_cast<std::uint32_t>(a), static_cast<std::uint32_t>(a >> 32)};
  }

  friend WideVector operator+(WideVector x, WideVector y) noexcept { return {x.a + y.a}; }
  friend WideVector operator^(WideVector x, WideVector y) noexcept { return {x.a ^ y.a}; }
  friend WideVector operator^(WideVector x, std::uint64_t y) noexcept { return {x.a ^ y}; }
  template <int bits>
  [[nodiscard]] WideVector turned() const noexcept {
    return {std::rotl(a, bits)};
  }
};

// The names are those of the SipHash paper.
template <std::size_t width>
class SipHash {
 public:
  using Word = WideVector<width>;

  explicit SipHash(const Quad<width>& key) noexcept
      : v0_(Word::of(key[0], key[1]) ^ 0x736F6D65'70736575),
        v1_(Word::of(key[2], key[3]) ^ 0x646F7261'6E646F6D),
        v2_(Word::of(key[0], key[1]) ^ 0x6C796765'6E657261),
        v3_(Word::of(key[2], key[3]) ^ 0x74656462'79746573) {}

  void absorb_rows(const Quad<width>& rows) noexcept {
    const auto [first, second] = Word::from_rows(rows);
    absorb(first);
    absorb(second);
  }
  void absorb(const Word& word) noexcept {
    v3_ = v3_ ^ word;
    two_rounds();
    v0_ = v0_ ^ word;
  }

  // `size` is that of all that was absorbed. Gives the hash's low and high halves.
  std::array<Vector<width>, 2> finish(std::uint32_t size) noexcept {
    absorb(Word::of(0, Vector<width>(size) << 24));
    v2_ = v2_ ^ 0xFF;
    two_rounds();
    two_rounds();
    return (v0_ ^ v1_ ^ v2_ ^ v3_).low_and_high();
  }

 private:
  void two_rounds() noexcept {
    half_round<13, 16>(v0_, v1_, v2_, v3_);
    half_round<17, 21>(v2_, v1_, v0_, v3_);
    half_round<13, 16>(v0_, v1_, v2_, v3_);
    half_round<17, 21>(v2_, v1_, v0_, v3_);
  }

  template <int b_turn, int d_turn>
  static void half_round(Word& a, Word& b, Word& c, Word& d) noexcept {
    a = a + b;
    c = c + d;
    b = b.template turned<b_turn>() ^ a;
    d = d.template turned<d_turn>() ^ c;
    a = a.template turned<32>();
  }

  Word v0_, v1_, v2_, v3_;
};

}  // namespace snowgun
