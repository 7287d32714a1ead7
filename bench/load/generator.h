// One thread of load, over any channel. Closed loop, it keeps a window of datagrams in flight. Open
// loop, it sends on a schedule and counts latency from when each was due, so that a stall is
// charged to every request that it delayed.
//
// A Channel has send(count, size, fill), which calls fill(Burst) for up to `count` datagrams and
// sends them; and receive(on_burst), true if anything arrived.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "bench/load/audit.h"
#include "bench/load/histogram.h"
#include "core/base/random.h"
#include "core/base/times.h"
#include "core/protocol/burst_access.h"
#include "core/protocol/trailer.h"
#include "core/sync/published.h"

namespace snowgun {

inline constexpr std::size_t max_in_flight = 1 << 16;

struct Load {
  std::vector<std::uint32_t> streams;  // taken in turn
  std::uint32_t batch = 1;
  std::uint64_t tenants = 0;  // if any, each request names one at random
  // The run goes on past its duration until this thread has sent so many datagrams.
  std::uint64_t least_sent = 0;
  std::optional<Key> key;
  std::size_t messages = 1;  // in a datagram
  std::size_t window = 1;    // closed loop: datagrams in flight
  double rate = 0;           // open loop: this thread's datagrams a second
  bool echo = false;         // expect the request back, not a reply
  Nanos warm_up{};
  Nanos duration{};
  ReadTsc read_tsc = nullptr;
  double tsc_hz = 0;
};

// Of the datagrams that were sent after the warm-up.
struct Totals {
  std::uint64_t sent = 0;
  std::uint64_t answered = 0;
  std::uint64_t lost = 0;
  std::uint64_t damaged = 0;
  std::uint64_t ids = 0;
  std::array<std::uint64_t, status_names.size()> replies{};
  std::uint64_t measured_ticks = 0;
  std::uint64_t idle_ticks = 0;  // with nothing to send or receive
  Histogram latency;             // of datagrams, in ticks
};

template <class Channel>
class Generator {
 public:
  Generator(Channel& channel, const Load& load, Audit& audit, std::uint64_t first_tag,
            Tally& progress)
      : channel_(channel),
        load_(load),
        feed_(audit, load.streams.size()),
        progress_(progress),
        first_tag_(first_tag),
        flights_(max_in_flight) {
    if (load.key) rules_.keys.put(0, *load.key);
  }

  const Totals& run() {
    start_ = load_.read_tsc();
    measured_from_ = ticks_in(load_.warm_up);
    std::uint64_t end = ticks_in(load_.warm_up + load_.duration);
    const std::uint64_t patience = ticks_in(reply_patience);
    interval_ = load_.rate > 0 ? load_.tsc_hz / load_.rate : 0;
    for (std::uint64_t now = 0; now < end || in_flight_ > 0;) {
      const bool sent = now < end && send_due(now);
      received_at_ = 0;
      const bool received = channel_.receive([this](Burst& burst) { on_burst(burst); });
      const std::uint64_t before = std::exchange(now, elapsed());
      if (!sent && !received && before >= measured_from_ && now < end)
        totals_.idle_ticks += now - before;
      retire(now, patience);
      if (now >= end && totals_.sent < load_.least_sent && totals_.answered > 0) end = now + 1;
    }
    totals_.measured_ticks = end - measured_from_;
    feed_.finish();
    return totals_;
  }

 private:
  static constexpr Nanos reply_patience = 250ms;

  struct Flight {
    std::uint64_t due;
    std::uint64_t sent;
    std::uint32_t stream;  // of its first message
    bool open;
  };

  [[nodiscard]] std::uint64_t elapsed() const noexcept { return load_.read_tsc() - start_; }
  [[nodiscard]] std::uint64_t ticks_in(Nanos span) const noexcept {
    return static_cast<std::uint64_t>(to_seconds(span) * load_.tsc_hz);
  }
  [[nodiscard]] std::uint32_t after(std::uint32_t stream) const noexcept {
    return stream + 1 == load_.streams.size() ? 0 : stream + 1;
  }

  [[nodiscard]] std::uint64_t tenant_of(std::uint64_t tag) const noexcept {
    return load_.tenants == 0 ? 0 : 1 + scale_below(mix64(tag), load_.tenants);
  }
  [[nodiscard]] std::size_t datagram_size() const noexcept {
    return load_.messages * message_size + (load_.key ? trailer_size : 0);
  }

  bool send_due(std::uint64_t now) {
    constexpr std::uint64_t most_at_once = 32;  // of the longest, as many as a segmented send takes
    std::uint64_t wanted = load_.window - in_flight_;
    if (interval_ > 0) {
      wanted = static_cast<std::uint64_t>(static_cast<double>(now) / interval_) + 1 - next_;
    }
    wanted = std::min({wanted, most_at_once, max_in_flight - (next_ - oldest_)});
    if (wanted == 0) return false;
    channel_.send(wanted, datagram_size(), [&](Burst& burst) {
      with_crc_chosen([&]() __attribute__((always_inline)) {
        for (const std::size_t i : burst.live) fill(burst.bytes(i), now);
      });
      if (load_.key) [[unlikely]]
        signatures_.sign_with(*load_.key, burst);
    });
    return true;
  }

  [[gnu::always_inline]] void fill(Bytes datagram, std::uint64_t now) noexcept {
    const auto due =
        interval_ > 0 ? static_cast<std::uint64_t>(static_cast<double>(next_) * interval_) : now;
    flights_[next_ % max_in_flight] = {std::min(due, now), now, stream_, true};
    // In locals, since every byte written could otherwise be one of our members.
    Request request{.count = load_.batch,
                    .tag = first_tag_ + next_ * max_messages,
                    .stream = load_.streams[stream_]};
    const bool varies = varies_;
    std::uint8_t* const end = datagram.data() + load_.messages * message_size;
    for (std::uint8_t* message = datagram.data(); message != end;
         message += message_size, ++request.tag) {
      if (varies) [[unlikely]] {
        request.argument = tenant_of(request.tag);
        request.stream = load_.streams[std::exchange(stream_, after(stream_))];
      }
      write_request(message, request);
    }
    totals_.sent += now >= measured_from_ ? 1 : 0;
    ++next_;
    ++in_flight_;
  }

  void on_burst(Burst& burst) {
    if (received_at_ == 0) received_at_ = elapsed();
    if (load_.key) [[unlikely]]
      signatures_.check(burst, rules_);
    with_crc_chosen([&]() __attribute__((always_inline)) {
      for (std::size_t i = 0; i < burst.size; ++i) {
        if (burst.live.has(i) && burst.sizes[i] == datagram_size()) [[likely]] {
          on_datagram(burst.bytes(i));
        } else {
          ++totals_.damaged;
        }
      }
    });
  }

  [[gnu::always_inline]] void on_datagram(ConstBytes datagram) {
    // One reply for each tag: a second copy, or one that we gave up on, is passed over.
    std::uint64_t tag = load<std::uint64_t>(&datagram[8]);
    const std::uint64_t number = (tag - first_tag_) / max_messages;
    Flight& flight = flights_[number % max_in_flight];
    if (number - oldest_ >= next_ - oldest_ || !flight.open) [[unlikely]]
      return;
    flight.open = false;
    --in_flight_;

    const bool measured = flight.sent >= measured_from_;
    std::uint32_t stream = flight.stream;
    std::size_t at =
        varies_ ? 0
                : take_plain_replies(datagram.first(load_.messages * message_size), tag, measured);
    for (tag += at / message_size; at < load_.messages * message_size;
         at += message_size, stream = after(stream)) {
      if (!on_message(&datagram[at], tag++, stream, measured)) [[unlikely]]
        ++totals_.damaged;
    }
    if (measured) {
      ++totals_.answered;
      totals_.latency.record(received_at_ - flight.due);
    }
  }

  // The replies at the start that are undamaged and follow on from each other count as one grant.
  // Returns their size in bytes.
  [[gnu::always_inline]] std::size_t take_plain_replies(ConstBytes replies, std::uint64_t tag,
                                                        bool measured) {
    const std::uint64_t batch = load_.batch;
    const std::uint64_t head =
        (load_.echo ? wire_detail::start_of_take : wire_detail::start_of_ok) | batch << 32;
    const auto first = load<std::uint64_t>(&replies[16]);
    const auto step = load<std::uint32_t>(&replies[24]);
    const std::uint64_t stride = load_.echo ? 0 : batch * step;
    const std::size_t most = batch <= UINT32_MAX / max_messages ? replies.size() / message_size : 1;
    std::size_t count = 0;
    for (std::uint64_t value = first; count < most; ++count, value += stride) {
      const std::uint8_t* reply = &replies[count * message_size];
      if (load<std::uint64_t>(reply) != head || load<std::uint64_t>(reply + 8) != tag + count ||
          load<std::uint64_t>(reply + 16) != value || !wire_detail::has_good_crc(reply)) {
        break;
      }
    }
    const auto ids = static_cast<std::uint32_t>(load_.echo ? 0 : count * batch);
    if (ids > 0) feed_.add(0, {Status::ok, ids, first, step});
    totals_.replies[0] += measured ? count : 0;
    totals_.ids += measured ? ids : 0;
    return count * message_size;
  }

  bool on_message(const std::uint8_t* message, std::uint64_t tag, std::uint32_t stream,
                  bool measured) {
    if (load_.echo) {
      const bool intact = check_requests({message, message_size}) == DropReason::none &&
                          read_request(message).tag == tag;
      totals_.replies[0] += measured && intact ? 1 : 0;
      return intact;
    }
    const auto reply = read_reply(message);
    if (!reply || reply->tag != tag || reply->grant.status > Status::forbidden) return false;
    if (reply->grant.status == Status::ok)
      feed_.add(load_.tenants == 0 ? stream : tenant_of(tag), reply->grant);
    if (measured) {
      ++totals_.replies[static_cast<std::size_t>(reply->grant.status)];
      totals_.ids += reply->grant.count;
    }
    return true;
  }

  void retire(std::uint64_t now, std::uint64_t patience) noexcept {
    for (; oldest_ != next_; ++oldest_) {
      Flight& flight = flights_[oldest_ % max_in_flight];
      if (!flight.open) continue;
      // With the table full of later ones that were answered, waiting only stalls the schedule.
      const bool overtaken = next_ - oldest_ == max_in_flight && in_flight_ < max_in_flight / 2;
      if (now - flight.sent < patience && !overtaken) break;
      flight.open = false;
      --in_flight_;
      if (flight.sent < measured_from_) continue;
      // Its latency is at least this. Leaving it out would hide the worst stalls.
      ++totals_.lost;
      totals_.latency.record(now - flight.due);
    }
    progress_.set(totals_.replies[0]);
  }

  Channel& channel_;
  const Load load_;
  const bool varies_ =
      load_.streams.size() > 1 || load_.tenants > 0;  // from one request to the next
  AccessRules rules_;
  BurstSignatures signatures_{widest_vectors()};
  AuditFeed feed_;
  Tally& progress_;
  std::uint64_t first_tag_;
  std::vector<Flight> flights_;
  TscTicks start_{};
  std::uint64_t measured_from_ = 0;
  double interval_ = 0;
  std::uint64_t received_at_ = 0;
  std::uint64_t oldest_ = 0;
  std::uint64_t next_ = 0;
  std::uint64_t in_flight_ = 0;
  std::uint32_t stream_ = 0;
  Totals totals_;
};

}  // namespace snowgun
