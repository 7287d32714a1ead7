#include "core/protocol/request_groups.h"

#include "core/base/check.h"
#include "core/protocol/trailer.h"

namespace snowgun {
namespace {

// All of a request but its tag and its CRC. It always starts as a request must.
class Likeness {
 public:
  [[nodiscard]] bool matches(const std::uint8_t* message) const noexcept {
    const Request request = read_request(message);
    return load<std::uint64_t>(message) == head_ && request.argument == argument_ &&
           request.stream == stream_;
  }

  // False, with no change, if the message does not start as a request.
  bool become(const std::uint8_t* message) noexcept {
    if (!starts_as_request(message)) [[unlikely]]
      return false;
    const Request request = read_request(message);
    head_ = load<std::uint64_t>(message);
    argument_ = request.argument;
    stream_ = request.stream;
    crc_after_head_ = crc32c_step(UINT32_MAX, head_);
    return true;
  }

  // 0 if a message that matches is undamaged. Its last word holds the stream and the CRC.
  [[gnu::always_inline]] [[nodiscard]] std::uint32_t crc_error(
      const std::uint8_t* message) const noexcept {
    const std::uint32_t state =
        crc32c_step(crc32c_step(crc_after_head_, read_request(message).tag), argument_);
    return crc32c_step(state, load<std::uint64_t>(message + 24)) ^ crc32c_residue;
  }

 private:
  std::uint64_t head_ = wire_detail::start_of_take;
  std::uint64_t argument_ = 0;
  std::uint32_t stream_ = 0;
  std::uint32_t crc_after_head_ = crc32c_step(UINT32_MAX, head_);
};

// Whether all of a datagram's messages are undamaged, and like its first. It compares a
// whole message at a time, with no branch, and lists them as it goes.
struct AllAlike {
  template <std::size_t width>
  [[gnu::always_inline]] static bool run(Bytes messages, const Likeness* of_first,
                                         std::uint8_t** list) noexcept {
    const Likeness likeness = *of_first;
    Words<4> first;
    Words<4> differences{};
    std::uint32_t crc_errors = 0;
    std::memcpy(&first, messages.data(), message_size);
    with_crc_chosen([&]() __attribute__((always_inline)) {
#pragma GCC unroll 4
      for (std::uint8_t *message = messages.data(), *end = message + messages.size();
           message != end; message += message_size) {
        Words<4> words;
        std::memcpy(&words, message, message_size);
        differences |= words ^ first;
        crc_errors |= likeness.crc_error(message);
        *list++ = message;
      }
    });
    // Word 1 is the tag, and the top half of word 3 is the CRC.
    return (differences[0] | differences[2] | differences[3] << 32 | crc_errors) == 0;
  }
};

[[gnu::cold]] DropReason fault_in(const Datagram& datagram, std::size_t trailer) noexcept {
  if (trailer == 0 && is_signed_datagram_size(datagram.size)) return DropReason::trailer;
  return check_requests({datagram.data, datagram.size - trailer});
}

}  // namespace

// Fills the two lists. It is small, so that a copy can live in registers.
template <bool keyed>
class RequestGroups::Filler {
 public:
  explicit Filler(RequestGroups& groups) noexcept : groups_(&groups) { note_key(); }

  [[gnu::always_inline]] void use_key(KeySlot slot) noexcept {
    if (slot == key_slot_) [[likely]]
      return;
    key_slot_ = slot;
    if (groups_->starts_[group_] < count_) groups_->starts_[++group_] = count_;
    note_key();
  }

  // False if it is not an undamaged request. It may then have opened a group, which is still empty.
  [[gnu::always_inline]] bool add(std::uint8_t* message) noexcept {
    if (!join_group(message) || likeness_.crc_error(message) != 0) [[unlikely]]
      return false;
    groups_->requests_[count_++] = message;
    return true;
  }

  // All of its messages, or none.
  [[gnu::noinline]] void add_or_drop(Datagram& datagram, std::size_t trailer) noexcept {
    const std::size_t count_before = count_;
    const std::size_t size = datagram.size - trailer;
    if (is_datagram_size(size) && add_all({datagram.data, size})) [[likely]]
      return;
    datagram.dropped = fault_in(datagram, trailer);
    count_ = count_before;
    while (groups_->starts_[group_] > count_) --group_;
    // The likeness may be that of a group that has just gone, so the open one must be empty.
    if (groups_->starts_[group_] < count_) groups_->starts_[++group_] = count_;
    note_key();
  }

  void finish() noexcept {
    groups_->group_count_ = group_ + 1;
    groups_->starts_[group_ + 1] = count_;
  }

 private:
  [[gnu::always_inline]] void note_key() noexcept {
    if (keyed) groups_->key_slots_[group_] = key_slot_;
  }

  [[gnu::always_inline]] bool join_group(const std::uint8_t* message) noexcept {
    if (likeness_.matches(message)) [[likely]]
      return true;
    if (!likeness_.become(message)) return false;
    groups_->starts_[++group_] = count_;
    note_key();
    return true;
  }

  [[gnu::always_inline]] bool add_all(Bytes messages) noexcept {
    constexpr std::size_t least_for_vectors = 8 * message_size;
    if (messages.size() >= least_for_vectors && join_group(messages.data()) &&
        run_vectorised<AllAlike>(groups_->vectors_, messages, &likeness_,
                                 &groups_->requests_[count_])) {
      count_ += messages.size() / message_size;
      return true;
    }
    for (std::size_t at = 0; at < messages.size(); at += message_size) {
      if (!add(&messages[at])) return false;
    }
    return true;
  }

  RequestGroups* groups_;
  std::size_t count_ = 0;
  std::size_t group_ = 0;  // the last, which is still open
  Likeness likeness_;      // of every request in it
  KeySlot key_slot_ = no_key;
};

template <bool keyed>
[[gnu::flatten]] void RequestGroups::gather(Burst burst) noexcept {
  SNOWGUN_CHECK(burst.size() <= max_burst);
  with_crc_chosen([&]() __attribute__((always_inline)) {
    Filler<keyed> filler(*this);
    for (Datagram& datagram : burst) {
      if (!datagram.is_live()) [[unlikely]]
        continue;
      if (keyed) filler.use_key(datagram.key_slot);
      if (datagram.size == message_size + (keyed ? trailer_size : 0) && filler.add(datagram.data))
          [[likely]]
        continue;
      Filler<keyed> in_memory = filler;
      in_memory.add_or_drop(datagram, keyed && datagram.key_slot != no_key ? trailer_size : 0);
      filler = in_memory;
    }
    filler.finish();
  });
}

template void RequestGroups::gather<false>(Burst burst) noexcept;
template void RequestGroups::gather<true>(Burst burst) noexcept;

}  // namespace snowgun
