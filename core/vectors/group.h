// Takes a burst through a stage in groups, with one frame of a group in each number of a vector.
// A stage is written once. The last few frames, too few to pay for a vector, go in groups of 1.
#pragma once

#include <algorithm>

#include "core/base/bytes.h"
#include "core/vectors/vector.h"

namespace snowgun {

// As many as Members has bits. That is a multiple of every width, and of 8, which NICs' vector
// receive paths need.
inline constexpr std::size_t max_burst = 64;

// A value for each frame of a burst.
template <class Value = std::uint32_t>
struct alignas(64) Column : std::array<Value, max_burst> {};

// Some of a burst's frames. It can be looped over, which gives their numbers in order.
struct Members {
  std::uint64_t bits = 0;

  static constexpr Members first(std::size_t count) noexcept {
    return {count == max_burst ? UINT64_MAX : (std::uint64_t{1} << count) - 1};
  }
  static constexpr Members only(std::size_t frame) noexcept { return {std::uint64_t{1} << frame}; }

  friend constexpr Members operator&(Members a, Members b) noexcept { return {a.bits & b.bits}; }
  friend constexpr Members operator|(Members a, Members b) noexcept { return {a.bits | b.bits}; }
  friend constexpr Members operator-(Members a, Members b) noexcept { return {a.bits & ~b.bits}; }
  bool operator==(const Members&) const = default;
  explicit operator bool() const noexcept { return bits != 0; }
  [[nodiscard]] bool has(std::size_t frame) const noexcept { return (bits >> frame & 1) != 0; }
  [[nodiscard]] std::size_t front() const noexcept { return std::countr_zero(bits); }

  [[nodiscard]] Members begin() const noexcept { return *this; }
  [[nodiscard]] static Members end() noexcept { return {}; }
  std::size_t operator*() const noexcept { return front(); }
  void operator++() noexcept { bits &= bits - 1; }
};

// An address in each frame of a group.
template <std::size_t width>
class Places {
 public:
  // Frames whose bits are in `diverted` read and write `spare` instead.
  Places(Addresses addresses, std::uint64_t diverted, std::uint8_t* spare) noexcept
      : addresses_(addresses) {
    divert(diverted, spare);
  }
  Places(const Places&) = delete;
  Places& operator=(const Places&) = delete;

  void divert(std::uint64_t frames, std::uint8_t* spare) noexcept {
    if (frames == 0) [[likely]]
      return;
    std::memmove(changed_.data(), addresses_, sizeof changed_);
    for (const std::size_t frame : Members{frames}) changed_[frame] = spare;
    addresses_ = changed_.data();
  }

  // These two give the bytes as they are quickest to get, which transposed() puts in order.
  [[nodiscard]] Quad<width> load_quad_rows(std::ptrdiff_t offset) const noexcept {
    Quad<width> rows;
    for_each_row([&](std::size_t i) { Machine::load(rows[i].numbers, row(i), offset + skip(i)); });
    return rows;
  }
  [[nodiscard]] Octet<width> load_octet_rows(std::ptrdiff_t offset) const noexcept {
    Octet<width> rows;
    for_each_row([&](std::size_t i) {
      Machine::load(rows.first[i].numbers, rows.second[i].numbers, row(i), offset + skip(i));
    });
    return rows;
  }

  [[nodiscard]] Quad<width> load_quad(std::ptrdiff_t offset) const noexcept {
    return transposed(load_quad_rows(offset));
  }
  [[nodiscard]] Octet<width> load_octet(std::ptrdiff_t offset) const noexcept {
    const Octet<width> rows = load_octet_rows(offset);
    return {transposed(rows.first), transposed(rows.second)};
  }

  void store(std::ptrdiff_t offset, const Quad<width>& quad) const noexcept {
    const Quad<width> rows = transposed(quad);
    for_each_row([&](std::size_t i) { Machine::store(rows[i].numbers, row(i), offset + skip(i)); });
  }
  void store(std::ptrdiff_t offset, const Octet<width>& octet) const noexcept {
    const Octet<width> rows{transposed(octet.first), transposed(octet.second)};
    for_each_row([&](std::size_t i) {
      Machine::store(rows.first[i].numbers, rows.second[i].numbers, row(i), offset + skip(i));
    });
  }

 private:
  using Machine = Instructions<width>;

  // Row i has frames i, i + 4 and so on. With only one frame, it is that frame's number i.
  [[nodiscard]] Addresses row(std::size_t i) const noexcept {
    return addresses_ + (width > 1 ? i : 0);
  }
  static std::ptrdiff_t skip(std::size_t i) noexcept { return width > 1 ? 0 : 4 * i; }

  void for_each_row(auto work) const noexcept {
    // Or a loop would keep the addresses in vector registers, which is slower than loading them.
    if constexpr (width > 1) asm volatile("" : "+r"(addresses_));
#pragma GCC unroll 4
    for (std::size_t i = 0; i < 4; ++i) work(i);
  }

  mutable Addresses addresses_;
  std::array<std::uint8_t*, width> changed_;
};

// The frames of a burst from `first` on. It may run past the burst's end.
template <std::size_t group_width>
struct Group {
  static constexpr std::size_t width = group_width;
  std::size_t first;

  [[nodiscard]] Members all() const noexcept { return {Members::first(width).bits << first}; }
  [[nodiscard]] Members where(const Mask<width>& mask) const noexcept {
    return {std::uint64_t{mask.bits()} << first};
  }

  [[nodiscard]] Mask<width> mask_of(Members members) const noexcept {
    static constexpr Column<> own_bits{{1, 2, 4, 8, 0x10, 0x20, 0x40, 0x80, 0x100, 0x200, 0x400,
                                        0x800, 0x1000, 0x2000, 0x4000, 0x8000}};
    return (Group{0}.load(own_bits) & static_cast<std::uint32_t>(members.bits >> first)) != 0;
  }

  [[nodiscard]] Vector<width> load(const Column<>& column) const noexcept {
    Vector<width> vector;
    std::memcpy(&vector.numbers, &column[first], sizeof vector.numbers);
    return vector;
  }
  void store(Column<>& column, const Vector<width>& vector) const noexcept {
    std::memcpy(&column[first], &vector.numbers, sizeof vector.numbers);
  }
  template <std::size_t count>
  [[nodiscard]] std::array<Vector<width>, count> load(
      const std::array<Column<>, count>& columns) const noexcept {
    std::array<Vector<width>, count> vectors;
#pragma GCC unroll 8
    for (std::size_t i = 0; i < count; ++i) vectors[i] = load(columns[i]);
    return vectors;
  }
  template <std::size_t count>
  void store(std::array<Column<>, count>& columns,
             const std::array<Vector<width>, count>& vectors) const noexcept {
#pragma GCC unroll 8
    for (std::size_t i = 0; i < count; ++i) store(columns[i], vectors[i]);
  }

  // Any of the addresses may be stale, so they are added as numbers.
  void store_sums(Column<std::uint8_t*>& to, const Column<std::uint8_t*>& addresses,
                  const Vector<width>& offsets) const noexcept {
    Register<std::uintptr_t, width> sums;
    std::memcpy(&sums, &addresses[first], sizeof sums);
    if constexpr (width == 1) {
      sums += offsets.numbers;
    } else {
      sums += __builtin_convertvector(offsets.numbers, decltype(sums));
    }
    std::memcpy(&to[first], &sums, sizeof sums);
  }

  // Frames that are not `wanted` have `spare` for their address.
  [[nodiscard]] Places<width> places(const Column<std::uint8_t*>& column, Members wanted,
                                     std::uint8_t* spare) const noexcept {
    return {&column[first], (all() - wanted).bits >> first, spare};
  }
  void divert(Places<width>& places, Members wanted, std::uint8_t* spare) const noexcept {
    places.divert((all() - wanted).bits >> first, spare);
  }
};

template <class... Stage>
[[gnu::flatten]] void run_alone(Group<1> group, Stage... stage) noexcept {
  (stage(group), ...);
}

// Calls each stage in turn with each Group of the first `count` frames. Short stages are the
// quickest: while one group waits for its loads, the processor has started on the next.
template <class... Stage>
[[gnu::always_inline]] inline void for_each_group(Vectors vectors, std::size_t count,
                                                  Stage... stage) noexcept {
  constexpr std::size_t fewest_for_vectors = 4;
  std::size_t done = 0;
  if (count >= fewest_for_vectors) {
    done = run_vectorised(vectors, [=](auto width) {
      const std::size_t end = (count + width - fewest_for_vectors) / width * width;
      const auto run = [end](auto each) {
        using Wide = Group<decltype(width)::value>;
        for (std::size_t first = 0; first < end; first += Wide::width) each(Wide{first});
      };
      (run(stage), ...);
      return end;
    });
  }
  for (; done < count; ++done) run_alone(Group<1>{done}, stage...);
}

}  // namespace snowgun
