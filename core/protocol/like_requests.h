// Checks requests, and finds those that are *alike*: they differ in nothing but their tags, and
// came under one key. One look at their client and their stream then serves them all.
#pragma once

#include <array>

#include "core/protocol/burst.h"
#include "core/protocol/wire.h"

namespace snowgun {

// The two ways in which like requests lie: one after another in a datagram,
struct RowInDatagram {
  std::uint8_t* first;
  std::size_t size;

  std::uint8_t* operator[](std::size_t i) const noexcept { return first + i * message_size; }
  [[nodiscard]] RowInDatagram after(std::size_t count) const noexcept {
    return {(*this)[count], size - count};
  }
};

// or at the same place in datagrams that follow each other.
struct RowAcrossDatagrams {
  std::uint8_t* const* datagrams;
  std::size_t offset;
  std::size_t size;

  std::uint8_t* operator[](std::size_t i) const noexcept { return datagrams[i] + offset; }
  [[nodiscard]] RowAcrossDatagrams after(std::size_t count) const noexcept {
    return {datagrams + count, offset, size - count};
  }
};

// All of a request but its tag and its CRC.
class Likeness {
 public:
  explicit Likeness(const std::uint8_t* request) noexcept
      : head_(load<std::uint64_t>(request)),
        argument_(read_request(request).argument),
        stream_(read_request(request).stream),
        crc_after_head_(crc32c_step(UINT32_MAX, head_)) {}

  [[nodiscard]] bool matches(const std::uint8_t* message) const noexcept {
    // Apart, so that each is a comparison and a branch, which the processor takes as one.
    if (load<std::uint64_t>(message) != head_) [[unlikely]]
      return false;
    if (load<std::uint64_t>(message + 16) != argument_) [[unlikely]]
      return false;
    return load<std::uint32_t>(message + 24) == stream_;
  }

  [[nodiscard]] bool is_undamaged(const std::uint8_t* message) const noexcept {
    return residue_of(message) == crc32c_residue;
  }

  // For a message that matches. Its last word holds the stream and the CRC.
  [[nodiscard]] std::uint32_t residue_of(const std::uint8_t* message) const noexcept {
    const std::uint32_t state =
        crc32c_step(crc32c_step(crc_after_head_, read_request(message).tag), argument_);
    return crc32c_step(state, load<std::uint64_t>(message + 24));
  }

 private:
  std::uint64_t head_;
  std::uint64_t argument_;
  std::uint32_t stream_;
  std::uint32_t crc_after_head_;
};

// How many at the front of a row are undamaged requests, like the first.
template <class Row>
std::size_t count_alike(Row row) noexcept {
  const Likeness likeness(row[0]);
  if (!starts_as_request(row[0]) || !likeness.is_undamaged(row[0])) [[unlikely]]
    return 0;
  const auto is_alike = [&](std::size_t i) {
    return likeness.matches(row[i]) && likeness.is_undamaged(row[i]);
  };
  if (row.size == 1 || !is_alike(1)) return 1;
  std::size_t count = 2;
  for (; count + 2 <= row.size; count += 2) {
    if (!is_alike(count)) [[unlikely]]
      return count;
    if (!is_alike(count + 1)) [[unlikely]]
      return count + 1;
  }
  return count < row.size && is_alike(count) ? count + 1 : count;
}

// The live datagrams from `first` on that have its size, and its key if `keyed`. Returns their end.
template <bool keyed>
std::size_t end_of_one_shape(const Burst& burst, std::size_t first) noexcept {
  Members others = Members::first(max_burst) - burst.live;
  const auto compare = [&]<std::size_t width>(Group<width> group) {
    Mask<width> same = group.load(burst.sizes) == burst.sizes[first];
    if (keyed) same = same & (group.load(burst.key_slots) == burst.key_slots[first]);
    others = others | group.where(~same);
  };
  if (first + 1 == burst.size) return burst.size;
  compare(Group<1>{first + 1});
  if (others.has(first + 1)) return first + 1;
#pragma GCC unroll 16
  for (std::size_t at = 0; at < max_burst; at += 4) compare(Group<4>{at});
  return std::min(max_burst, (others - Members::first(first)).front());
}

// Datagrams that can be answered a message at a time: each one's first, then each one's second, and
// so on. They are undamaged, and alike in all but their last messages. Only those may be takes, so
// that ids go out in the order that they were asked for. That is what the libraries send.
struct LikeDatagrams {
  std::size_t count = 0;
  Members row_ends;  // counted from the first: those whose last message is unlike the next one's

  // At the front of `most` that have one size. There are none if the first is of any other kind.
  LikeDatagrams(std::uint8_t* const* datagrams, std::size_t messages, std::size_t most) noexcept {
    // Datagrams that differ only in a later question are compared again and again.
    constexpr std::size_t most_messages = 4;
    const std::size_t last = (messages - 1) * message_size;
    if (messages > most_messages) return;
    for (std::size_t at = 0; at < last; at += message_size) {
      if (read_request(datagrams[0] + at).operation == Operation::take) return;
    }
    for (std::size_t at = 0; at < last && most > 0; at += message_size)
      most = count_alike(RowAcrossDatagrams{datagrams, at, most});
    while (count < most) {
      const std::size_t alike = count_alike(RowAcrossDatagrams{datagrams, last, most}.after(count));
      if (alike == 0) [[unlikely]]
        return;
      count += alike;
      row_ends = row_ends | Members::only(count - 1);
    }
  }
};

// Whether count_alike() would be the whole row. It compares whole messages, with no branch.
inline bool is_all_alike(RowInDatagram row, Vectors vectors) noexcept {
  return starts_as_request(row[0]) && run_vectorised(vectors, [row](auto /*width*/) {
           using Message = Register<std::uint64_t, 4>;
           const Likeness likeness(row[0]);
           Message first;
           Message differences{};
           std::uint32_t crc_errors = 0;
           std::memcpy(&first, row[0], message_size);
           with_crc_chosen([&] {
#pragma GCC unroll 8
             for (std::size_t i = 0; i < row.size; ++i) {
               Message message;
               std::memcpy(&message, row[i], message_size);
               differences |= message ^ first;
               crc_errors |= likeness.residue_of(row[i]) ^ crc32c_residue;
             }
           });
           // Word 1 is the tag, and the top half of word 3 is the CRC.
           return (differences[0] | differences[2] | differences[3] << 32 | crc_errors) == 0;
         });
}

// The rows of like requests that make up one datagram.
class DatagramRows {
 public:
  // False unless every message is an undamaged request.
  bool find(RowInDatagram messages, Vectors vectors) noexcept {
    if (messages.size >= 8 && is_all_alike(messages, vectors)) {
      rows_[0] = messages;
      count_ = 1;
      return true;
    }
    for (count_ = 0; messages.size > 0; ++count_) {
      const std::size_t alike = count_alike(messages);
      if (alike == 0) [[unlikely]]
        return false;
      rows_[count_] = {messages.first, alike};
      messages = messages.after(alike);
    }
    return true;
  }

  [[nodiscard]] std::span<const RowInDatagram> rows() const noexcept {
    return {rows_.data(), count_};
  }

 private:
  std::array<RowInDatagram, max_messages> rows_{};
  std::size_t count_ = 0;
};

}  // namespace snowgun
