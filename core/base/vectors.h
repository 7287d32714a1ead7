// One binary for every processor: code that is written once over `Words<N>` is compiled for each
// width of vector, and the width is chosen at run time.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace snowgun {

// A processor that has one of these has those before it too.
enum class Vectors : std::uint8_t { portable, avx2, avx512 };
inline constexpr std::array<std::string_view, 3> vectors_names{"portable", "avx2", "avx512"};

constexpr std::string_view name_of(Vectors vectors) noexcept {
  return vectors_names[static_cast<std::size_t>(vectors)];
}

// The widest that this processor and its kernel can run.
inline Vectors widest_vectors() noexcept {
#if defined(__x86_64__)
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx512f")) return Vectors::avx512;
  if (__builtin_cpu_supports("avx2")) return Vectors::avx2;
#endif
  return Vectors::portable;
}

namespace vectors_detail {

template <std::size_t width>
struct WordsOf {
  typedef std::uint64_t Type __attribute__((vector_size(8 * width)));
};

template <class Kernel, class... Arguments>
[[gnu::noinline]] auto run_portable(Arguments... arguments) noexcept {
  return Kernel::template run<2>(arguments...);
}

#if defined(__x86_64__)
template <class Kernel, class... Arguments>
[[gnu::target("avx512f")]] auto run_avx512(Arguments... arguments) noexcept {
  return Kernel::template run<8>(arguments...);
}

template <class Kernel, class... Arguments>
[[gnu::target("avx2")]] auto run_avx2(Arguments... arguments) noexcept {
  return Kernel::template run<4>(arguments...);
}
#endif

}  // namespace vectors_detail

// `width` numbers of 64 bits. Operators act on each of them, and `[i]` names one.
template <std::size_t width>
using Words = typename vectors_detail::WordsOf<width>::Type;

// Calls `Kernel::run<width>(arguments...)`. That function, and each that it passes vectors to, must
// be `always_inline`, or it would be compiled for the plainest processor. They take vectors by
// reference, since how one is passed by value depends on the processor.
template <class Kernel, class... Arguments>
[[gnu::always_inline]] inline auto run_vectorised([[maybe_unused]] Vectors vectors,
                                                  Arguments... arguments) noexcept {
#if defined(__x86_64__)
  if (vectors == Vectors::avx512) return vectors_detail::run_avx512<Kernel>(arguments...);
  if (vectors == Vectors::avx2) return vectors_detail::run_avx2<Kernel>(arguments...);
#endif
  return vectors_detail::run_portable<Kernel>(arguments...);
}

}  // namespace snowgun
