// Load on Redis's INCR or memcached's incr, through the generator's own interface: a datagram of N
// requests becomes N pipelined commands on one TCP connection, and their answers become its reply.
#pragma once

#include <deque>
#include <string>

#include "bench/load/generator.h"
#include "tools/client/cpp/net/resolve.h"

namespace snowgun {

enum class Peer : std::uint8_t { none, redis, memcached };

class TextChannel {
 public:
  TextChannel(const Endpoint& server, Peer peer);

  template <class Fill>
  void send(std::size_t count, std::size_t size, Fill&& fill) {
    size_ = size;
    for (std::size_t i = 0; i < count; ++i) {
      std::array<std::uint8_t, max_datagram_size + trailer_size> requests;
      burst_.clear();
      burst_.add({requests.data(), size});
      fill(burst_);
      tags_.push_back(read_request(requests.data()).tag);
      for (std::size_t left = size / message_size; left > 0; --left) unsent_ += command_;
    }
    flush();
  }

  template <class OnBurst>
  bool receive(OnBurst&& on_burst) {
    flush();
    const std::string_view text = fetch();
    for (const char letter : text) {
      if (letter >= '0' && letter <= '9') value_ = value_ * 10 + (letter - '0');
      if (letter != '\n' || tags_.empty()) continue;
      // A line with no number is an error, and then no tag matches.
      const std::uint64_t value = std::exchange(value_, 0);
      write_reply(&reply_[filled_], value == 0 ? 0 : tags_.front() + filled_ / message_size,
                  {Status::ok, 1, value, 1});
      if ((filled_ += message_size) < size_) continue;
      burst_.clear();
      burst_.add({reply_.data(), std::exchange(filled_, 0)});
      on_burst(burst_);
      tags_.pop_front();
    }
    return !text.empty();
  }

 private:
  void flush();
  std::string_view fetch();

  Descriptor<::close> socket_;
  std::string_view command_;
  std::string unsent_;
  std::deque<std::uint64_t> tags_;  // the first of each datagram that awaits its answers
  Burst burst_;
  std::size_t size_ = 0;
  std::array<std::uint8_t, max_datagram_size + message_size> reply_{};
  std::size_t filled_ = 0;
  std::uint64_t value_ = 0;
  std::array<char, 1 << 16> incoming_{};
};

}  // namespace snowgun
