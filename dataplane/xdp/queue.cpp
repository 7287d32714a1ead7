#include "dataplane/xdp/queue.h"

#include "core/serve/dataplane_settings.h"

namespace snowgun {
namespace {

// Looking at the fallback takes a system call, so it is done every few microseconds. A pass with
// work counts for many empty ones.
constexpr int passes_between_fallbacks = 1024;
constexpr int passes_in_a_burst = 64;

// The kernel says nothing when it could take the rest of what was sent.
constexpr Nanos sleep_with_unsent = 1ms;

}  // namespace

XdpQueue::XdpQueue(std::vector<XdpSocket*> sockets, const CoreSockets& fallback,
                   std::vector<Endpoint> listen, int stop_event, CoreStats& stats, Vectors vectors)
    : sockets_(std::move(sockets)),
      fallback_(fallback, stop_event, stats, stats.fallback_datagrams),
      stats_(stats),
      frames_({{}, std::move(listen)}, Offload::none, vectors) {
  for (const XdpSocket* socket : sockets_) watched_.push_back({socket->descriptor(), POLLIN, 0});
  for (const Socket& socket : fallback) watched_.push_back({socket.get(), POLLIN, 0});
  watched_.push_back({stop_event, POLLIN, 0});
}

bool XdpQueue::receive() noexcept {
  if (--passes_until_fallback_ < 0 && receive_by_fallback()) return true;
  // The sockets take turns, so that a flood on one cannot starve another.
  for (std::size_t tried = 0; tried < sockets_.size(); ++tried) {
    turn_ = turn_ + 1 < sockets_.size() ? turn_ + 1 : 0;
    received_ = sockets_[turn_]->receive(room_);
    if (received_.empty()) continue;
    passes_until_fallback_ -= passes_in_a_burst;
    return true;
  }
  return false;
}

bool XdpQueue::receive_by_fallback() noexcept {
  for (XdpSocket* socket : sockets_) socket->nudge();
  received_ = {};
  const bool has_any = fallback_.receive();
  passes_until_fallback_ = has_any ? 1 : passes_between_fallbacks;
  return has_any;
}

Burst& XdpQueue::classify() noexcept {
  stats_.datagrams.add(received_.size());
  for (std::size_t i = 0; i < received_.size(); ++i) {
    std::uint8_t* const frame = sockets_[turn_]->bytes_of(received_[i]);
    frames_.set(i, frame, received_[i].len);
    asked_macs_[i] = load<MacAddress>(frame);
  }
  frames_.begin(received_.size());
  return frames_.classify();
}

// A reply is from the MAC that was asked, which the filter has found to be the host's.
void XdpQueue::finish() noexcept {
  XdpSocket& socket = *sockets_[turn_];
  const Members replies = frames_.finish();
  for (const std::size_t i : Members::first(received_.size()) - replies) {
    stats_.count_drop(frames_.dropped(i));
    socket.discard(received_[i]);
  }
  std::size_t count = 0;
  for (const std::size_t i : replies) {
    store(socket.bytes_of(received_[i]) + sizeof(MacAddress), asked_macs_[i]);
    received_[count++] = {received_[i].addr, frames_.size(i)};
  }
  if (count > 0) socket.send(received_.first(count));
}

void XdpQueue::sleep() noexcept {
  const bool has_unsent = std::ranges::any_of(sockets_, &XdpSocket::has_unsent);
  const int ready = poll(watched_.data(), watched_.size(),
                         static_cast<int>((has_unsent ? sleep_with_unsent : longest_sleep) / 1ms));
  const auto fallback = std::span(watched_).subspan(sockets_.size());
  if (ready <= 0 || std::ranges::any_of(fallback, &pollfd::revents)) passes_until_fallback_ = 0;
}

}  // namespace snowgun
