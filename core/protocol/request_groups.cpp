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

// Whether all of a datagram's messages are undamaged requests, and like its first. It compares a
// whole message at a time, with no branch, and lists them as it goes.
struct AllAlike {
  template <std::size_t width>
  [[gnu::always_inline]] static bool run(Bytes messages, std::uint8_t** list) noexcept {
    Likeness likeness;
    if (!likeness.become(messages.data())) return false;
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

void RequestGroups::gather(Burst burst, std::size_t trailer) noexcept {
  SNOWGUN_CHECK(burst.size() <= max_burst);
  with_crc_chosen([&]() __attribute__((always_inline)) { gather_inline(burst, trailer); });
}

[[gnu::always_inline]] inline void RequestGroups::gather_inline(Burst burst,
                                                                std::size_t trailer) noexcept {
  constexpr std::size_t least_for_vectors = 8 * message_size;
  std::size_t count = 0;
  std::size_t group = 0;  // the last, which is still open
  Likeness likeness;      // of every request in it; while it is empty, any likeness will do

  const auto join_group = [&](const std::uint8_t* message) __attribute__((always_inline)) {
    if (likeness.matches(message)) return true;
    if (!likeness.become(message)) return false;
    starts_[++group] = count;
    return true;
  };
  for (Datagram& datagram : burst) {
    if (!datagram.is_live()) [[unlikely]]
      continue;
    const std::size_t size = datagram.size - trailer;
    std::uint8_t* message = datagram.data;
    if (size != message_size) [[unlikely]] {
      if (!is_datagram_size(size)) {
        datagram.dropped = fault_in(datagram, trailer);
        continue;
      }
      if (size >= least_for_vectors &&
          run_vectorised<AllAlike>(vectors_, Bytes(message, size), &requests_[count])) {
        join_group(message);  // cannot fail, since they are all requests
        count += size / message_size;
        continue;
      }
    }
    const std::uint8_t* const end = message + size;
    do {
      if (!join_group(message) || likeness.crc_error(message) != 0) [[unlikely]]
        break;
      requests_[count++] = message;
    } while ((message += message_size) != end);
    if (message == end) [[likely]]
      continue;

    // Its earlier messages are taken out again, with the groups that they opened.
    datagram.dropped = fault_in(datagram, trailer);
    count -= (message - datagram.data) / message_size;
    while (starts_[group] > count) --group;
    if (starts_[group] < count)
      starts_[++group] = count;  // an empty one, since `likeness` has moved on
  }
  group_count_ = group + 1;
  starts_[group_count_] = count;
}

}  // namespace snowgun
