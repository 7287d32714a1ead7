// One binary for every processor: code that is written once for any width of vector is compiled for
// each, and the width is chosen at run time. A width counts numbers of 32 bits.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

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

template <std::size_t width>
using Width = std::integral_constant<std::size_t, width>;

namespace widths_detail {

template <class Number, std::size_t count>
struct Register {
  typedef Number Type __attribute__((vector_size(sizeof(Number) * count)));
};
template <class Number>
struct Register<Number, 1> {
  using Type = Number;
};

// Each is flattened, since whatever it called would be compiled for the plainest processor.
template <class Work>
[[gnu::flatten, gnu::noinline]] auto run_portable(Work work) noexcept {
  return work(Width<4>{});  // SSE2, or NEON
}

#if defined(__x86_64__)
template <class Work>
[[gnu::flatten, gnu::target("avx2")]] auto run_avx2(Work work) noexcept {
  return work(Width<8>{});
}

template <class Work>
[[gnu::flatten, gnu::target("avx512f")]] auto run_avx512(Work work) noexcept {
  return work(Width<16>{});
}
#endif

}  // namespace widths_detail

// The compiler's own vector. Operators act on each of its numbers, and `[i]` names one. Pass it by
// reference, since how one is passed by value depends on the processor.
template <class Number, std::size_t count>
using Register = typename widths_detail::Register<Number, count>::Type;

// Calls `work` with a Width.
template <class Work>
[[gnu::always_inline]] inline auto run_vectorised([[maybe_unused]] Vectors vectors,
                                                  Work work) noexcept {
#if defined(__x86_64__)
  if (vectors == Vectors::avx512) return widths_detail::run_avx512(work);
  if (vectors == Vectors::avx2) return widths_detail::run_avx2(work);
#endif
  return widths_detail::run_portable(work);
}

}  // namespace snowgun
