#include "dataplane/xdp/socket.h"

#include <sys/mman.h>
#include <sys/socket.h>

#include <thread>

#include "core/base/check.h"
#include "core/base/errors.h"
#include "core/base/times.h"

namespace snowgun {
namespace {

// The kernel frees a queue only some time after its last socket has closed.
constexpr int queue_attempts = 300;
constexpr Nanos queue_pause = 10ms;

// Where it copies frames, it takes 32 at each call.
constexpr int most_pushes = 4;
constexpr int send_buffer_bytes = 4 << 20;

template <class Value>
Value option_of(int socket, int level, int name) noexcept {
  Value value{};
  socklen_t size = sizeof value;
  getsockopt(socket, level, name, &value, &size);
  return value;
}

}  // namespace

XdpSocket::XdpSocket(const std::string& nic, std::uint32_t queue, bool may_share_buffers)
    : memory_(nullptr, [](std::uint8_t* memory) { munmap(memory, memory_size); }) {
  const auto failure = [&](int code) {
    return Error("cannot open an AF_XDP socket on queue {} of {}: {}", queue, nic,
                 error_text(code));
  };
  void* memory =
      mmap(nullptr, memory_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw failure(errno);
  memory_.reset(static_cast<std::uint8_t*>(memory));

  const xsk_umem_config layout{ring_size, ring_size, buffer_size};
  xsk_socket_config rings{.rx_size = most_waiting, .tx_size = ring_size};
  rings.libxdp_flags = XSK_LIBXDP_FLAGS__INHIBIT_PROG_LOAD;
  rings.bind_flags = XDP_USE_NEED_WAKEUP | (may_share_buffers ? 0 : XDP_COPY);
  for (int attempt = 1; !socket_; ++attempt) {
    buffers_.reset();
    xsk_umem* buffers = nullptr;
    if (const int result = xsk_umem__create(&buffers, memory, memory_size, &fill_, &done_, &layout))
      throw failure(-result);
    buffers_.reset(buffers);
    xsk_socket* socket = nullptr;
    const int result =
        xsk_socket__create(&socket, nic.c_str(), queue, buffers, &receive_, &send_, &rings);
    if (result == 0) {
      socket_.reset(socket);
    } else if (result == -EBUSY && attempt < queue_attempts) {
      std::this_thread::sleep_for(queue_pause);
    } else {
      throw failure(-result);
    }
  }
  setsockopt(descriptor(), SOL_SOCKET, SO_SNDBUFFORCE, &send_buffer_bytes, sizeof(int));
  for (std::uint64_t buffer = 0; buffer < buffer_count; ++buffer) discard({buffer * buffer_size});
  nudge();
}

bool XdpSocket::is_zero_copy() const noexcept {
  return (option_of<xdp_options>(descriptor(), SOL_XDP, XDP_OPTIONS).flags &
          XDP_OPTIONS_ZEROCOPY) != 0;
}

std::uint64_t XdpSocket::missed() const noexcept {
  const auto counts = option_of<xdp_statistics>(descriptor(), SOL_XDP, XDP_STATISTICS);
  return counts.rx_dropped + counts.rx_ring_full;
}

bool XdpSocket::take_news_of_loss() const noexcept {
  return option_of<int>(descriptor(), SOL_SOCKET, SO_ERROR) == ENETDOWN;
}

std::span<xdp_desc> XdpSocket::receive(std::span<xdp_desc> room) noexcept {
  if (being_sent_ > 0) reuse_sent_buffers();
  std::uint32_t first = 0;
  const std::uint32_t count =
      xsk_ring_cons__peek(&receive_, static_cast<std::uint32_t>(room.size()), &first);
  if (count == 0) return {};
  for (std::uint32_t i = 0; i < count; ++i) room[i] = *xsk_ring_cons__rx_desc(&receive_, first + i);
  xsk_ring_cons__release(&receive_, count);
  return room.first(count);
}

void XdpSocket::send(std::span<const xdp_desc> frames) noexcept {
  const auto count = static_cast<std::uint32_t>(frames.size());
  std::uint32_t at = 0;
  SNOWGUN_CHECK(xsk_ring_prod__reserve(&send_, count, &at) == count);
  for (const xdp_desc& frame : frames)
    *xsk_ring_prod__tx_desc(&send_, at++) = {frame.addr, frame.len};
  xsk_ring_prod__submit(&send_, count);
  being_sent_ += count;
  push_unsent();
}

void XdpSocket::nudge() noexcept {
  if (has_unsent()) push_unsent();
  if (xsk_ring_prod__needs_wakeup(&fill_) != 0)
    recvfrom(descriptor(), nullptr, 0, MSG_DONTWAIT, nullptr, nullptr);
}

void XdpSocket::push_unsent() noexcept {
  for (int push = 0; push < most_pushes && xsk_ring_prod__needs_wakeup(&send_) != 0; ++push) {
    // EBUSY says that it has dropped one frame, and has not tried the rest.
    if (sendto(descriptor(), nullptr, 0, MSG_DONTWAIT, nullptr, 0) == 0 ||
        (errno != EAGAIN && errno != EBUSY))
      return;
  }
}

void XdpSocket::discard(const xdp_desc& frame) noexcept {
  std::uint32_t at = 0;
  SNOWGUN_CHECK(xsk_ring_prod__reserve(&fill_, 1, &at) == 1);
  *xsk_ring_prod__fill_addr(&fill_, at) = frame.addr;
  xsk_ring_prod__submit(&fill_, 1);
}

void XdpSocket::reuse_sent_buffers() noexcept {
  std::uint32_t first = 0;
  const std::uint32_t count = xsk_ring_cons__peek(&done_, buffer_count, &first);
  if (count == 0) return;
  for (std::uint32_t i = 0; i < count; ++i) discard({*xsk_ring_cons__comp_addr(&done_, first + i)});
  xsk_ring_cons__release(&done_, count);
  being_sent_ -= count;
}

}  // namespace snowgun
