// A number for each of several frames, with which code reads as if there were one frame. With a
// width of 1 there is, and it compiles to ordinary instructions.
#pragma once

#include <array>
#include <bit>
#include <utility>

#include "core/vectors/instructions.h"

namespace snowgun {

// With a copy constructor of its own, a type is passed through memory where a call is not inlined.
// So code for different processors agrees on where to find it.
struct PassedInMemory {
  PassedInMemory() = default;
  PassedInMemory(const PassedInMemory& /*other*/) noexcept {}
  PassedInMemory& operator=(const PassedInMemory&) = default;
};

// A truth for each frame.
template <std::size_t width>
struct Mask : PassedInMemory {
  using Truths = typename Instructions<width>::Truths;
  Truths truths{};

  friend Mask operator&(const Mask& a, const Mask& b) noexcept {
    return {{}, Truths(a.truths & b.truths)};
  }
  friend Mask operator|(const Mask& a, const Mask& b) noexcept {
    Mask result;
    Instructions<width>::either(result.truths, a.truths, b.truths);
    return result;
  }
  friend Mask operator~(const Mask& a) noexcept { return {{}, Truths(~a.truths)}; }

  // The first frame's is the lowest.
  [[nodiscard]] std::uint32_t bits() const noexcept { return Instructions<width>::bits_of(truths); }
};

template <std::size_t width>
struct Vector : PassedInMemory {
  using Numbers = Register<std::uint32_t, width>;
  Numbers numbers;

  Vector() noexcept {}  // with no value
  Vector(std::uint32_t for_each) noexcept { Instructions<width>::repeat(numbers, for_each); }
  static Vector of(const Numbers& numbers) noexcept {
    Vector made;
    made.numbers = numbers;
    return made;
  }

  using In = const Vector&;
  friend Vector operator+(In a, In b) noexcept { return of(a.numbers + b.numbers); }
  friend Vector operator-(In a, In b) noexcept { return of(a.numbers - b.numbers); }
  friend Vector operator&(In a, In b) noexcept { return of(a.numbers & b.numbers); }
  friend Vector operator|(In a, In b) noexcept { return of(a.numbers | b.numbers); }
  friend Vector operator^(In a, In b) noexcept { return of(a.numbers ^ b.numbers); }
  friend Vector operator~(In a) noexcept { return of(~a.numbers); }
  friend Vector operator<<(In a, int bits) noexcept { return of(a.numbers << bits); }
  friend Vector operator>>(In a, int bits) noexcept { return of(a.numbers >> bits); }

  friend Mask<width> operator==(In a, In b) noexcept {
    Mask<width> result;
    Instructions<width>::equal(result.truths, a.numbers, b.numbers);
    return result;
  }
  friend Mask<width> operator<(In a, In b) noexcept {
    Mask<width> result;
    Instructions<width>::less(result.truths, a.numbers, b.numbers);
    return result;
  }
  friend Mask<width> operator!=(In a, In b) noexcept { return ~(a == b); }
  friend Mask<width> operator>(In a, In b) noexcept { return b < a; }

  // Each frame's `yes` where the mask holds, and its `no` elsewhere.
  friend Vector choose(const Mask<width>& mask, In yes, In no) noexcept {
    Vector chosen;
    Instructions<width>::choose(chosen.numbers, mask.truths, yes.numbers, no.numbers);
    return chosen;
  }

  [[nodiscard]] Vector low_half() const noexcept { return *this & 0xFFFF; }
  [[nodiscard]] Vector high_half() const noexcept { return *this >> 16; }
  [[nodiscard]] Vector halves_swapped() const noexcept { return of(numbers << 16 | numbers >> 16); }
};

// Within each block of 16 bytes, takes numbers from `a`, and from `b`, whose own count on from a's.
template <class Number, std::size_t... from, std::size_t width>
Vector<width> shuffle_blocks(const Vector<width>& a, const Vector<width>& b) noexcept {
  constexpr std::size_t block = sizeof...(from);
  constexpr std::size_t count = width / 4 * block;
  using Numbers = Register<Number, count>;
  return [&]<std::size_t... place>(std::index_sequence<place...>) {
    constexpr std::array order{from...};
    return Vector<width>::of(
        reinterpret_cast<Register<std::uint32_t, width>>(__builtin_shufflevector(
            reinterpret_cast<Numbers>(a.numbers), reinterpret_cast<Numbers>(b.numbers),
            (place / block * block + order[place % block] % block +
             order[place % block] / block * count)...)));
  }
  (std::make_index_sequence<count>{});
}

// Sixteen bytes of each frame, as four numbers.
template <std::size_t width>
using Quad = std::array<Vector<width>, 4>;

// Thirty-two bytes of each frame.
template <std::size_t width>
struct Octet {
  Quad<width> first, second;
};

// Turns four vectors whose blocks are frames into a Quad, and back.
// A whole array would be copied through memory, by a load that has to wait for four stores.
inline Quad<1> transposed(const Quad<1>& rows) noexcept {
  return {rows[0], rows[1], rows[2], rows[3]};
}
template <std::size_t width>
Quad<width> transposed(const Quad<width>& rows) noexcept requires(width > 1) {
  const auto a = shuffle_blocks<std::uint32_t, 0, 4, 1, 5>(rows[0], rows[1]);
  const auto b = shuffle_blocks<std::uint32_t, 0, 4, 1, 5>(rows[2], rows[3]);
  const auto c = shuffle_blocks<std::uint32_t, 2, 6, 3, 7>(rows[0], rows[1]);
  const auto d = shuffle_blocks<std::uint32_t, 2, 6, 3, 7>(rows[2], rows[3]);
  return {shuffle_blocks<std::uint64_t, 0, 2>(a, b), shuffle_blocks<std::uint64_t, 1, 3>(a, b),
          shuffle_blocks<std::uint64_t, 0, 2>(c, d), shuffle_blocks<std::uint64_t, 1, 3>(c, d)};
}

}  // namespace snowgun
