#include "dataplane/frames/checksum.h"

#include <algorithm>
#include <array>

namespace snowgun {
namespace {

template <std::size_t count>
using Words = Register<std::uint64_t, count>;

// 64 bytes of ones, and then 64 of zeroes. From `64 - n` on, it keeps the first n bytes of a
// vector.
constexpr auto ones_then_zeroes = [] {
  std::array<std::uint8_t, 128> bytes{};
  std::fill_n(bytes.begin(), 64, 0xFF);
  return bytes;
}();

template <std::size_t width>
std::uint64_t add_up(const Words<width>& words) noexcept {
  if constexpr (width == 2) {
    return words[0] + words[1];
  } else if constexpr (width == 4) {
    return add_up<2>(__builtin_shufflevector(words, words, 0, 1) +
                     __builtin_shufflevector(words, words, 2, 3));
  } else {
    return add_up<4>(__builtin_shufflevector(words, words, 0, 1, 2, 3) +
                     __builtin_shufflevector(words, words, 4, 5, 6, 7));
  }
}

// A load across two cache lines costs double, so all but the first and the last are aligned. A
// word's place in its vector does not matter, so long as it moves by an even number of bytes.
template <std::size_t width>
std::uint64_t add_side_by_side(const std::uint8_t* at, std::size_t even_size) noexcept {
  constexpr std::size_t size = sizeof(Words<width>);
  const std::uint8_t* const last = at + even_size - size;
  // The totals overflow, but the sums of their high halves tell by how much.
  Words<width> totals;
  Words<width> words;
  Words<width> mask;

  const std::size_t lead = -reinterpret_cast<std::uintptr_t>(at) % size / 2 * 2;
  std::memcpy(&totals, at, size);
  std::memcpy(&mask, &ones_then_zeroes[64 - lead], size);
  totals &= mask;
  Words<width> highs = totals >> 32;
  at += lead;
  const auto add_next = [&] {
    std::memcpy(&words, at, size);
    totals += words;
    highs += words >> 32;
    at += size;
  };
  while (at + 3 * size < last) {
    add_next();
    add_next();
    add_next();
    add_next();
  }
  while (at < last) add_next();
  std::memcpy(&words, last, size);
  std::memcpy(&mask, &ones_then_zeroes[64 - (at - last)], size);
  words &= ~mask;
  totals += words;
  highs += words >> 32;

  totals += highs - (highs << 32);
  return add_up<width>(totals);
}

}  // namespace

std::uint64_t add_short_tail(std::uint64_t sum, ConstBytes tail) noexcept {
  for (std::size_t at = 0; at < tail.size(); at += 8) {
    std::uint64_t word = 0;
    std::memcpy(&word, tail.data() + at, std::min<std::size_t>(8, tail.size() - at));
    sum = add_with_carry(sum, word);
  }
  return sum;
}

std::uint64_t add_in_vectors(std::uint64_t sum, ConstBytes bytes, Vectors vectors) noexcept {
  if (bytes.size() % 2 != 0) [[unlikely]]
    return add_bytes(sum, bytes);
  return add_with_carry(sum, run_vectorised(vectors, [bytes](auto width) {
                          return add_side_by_side<width / 2>(bytes.data(), bytes.size());
                        }));
}

}  // namespace snowgun
