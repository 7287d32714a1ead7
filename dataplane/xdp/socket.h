// An AF_XDP socket on one queue of a NIC, with its own buffers. A reply leaves in the buffer that
// its request came in. After it is made, only one core may use it, but for the first four calls.
//
//   fill ring -> the kernel -> receive ring -> the core -> send ring -> the kernel -> done ring
#pragma once

#include <xdp/xsk.h>

#include <memory>
#include <span>
#include <string>

#include "core/base/bytes.h"

namespace snowgun {

class XdpSocket {
 public:
  // It shares its buffers with the NIC if it `may`, and the NIC can. Throws Error.
  XdpSocket(const std::string& nic, std::uint32_t queue, bool may_share_buffers);
  XdpSocket(const XdpSocket&) = delete;
  XdpSocket& operator=(const XdpSocket&) = delete;

  [[nodiscard]] int descriptor() const noexcept { return xsk_socket__fd(socket_.get()); }
  [[nodiscard]] bool is_zero_copy() const noexcept;
  // Requests that the kernel has dropped, since the core had fallen behind.
  [[nodiscard]] std::uint64_t missed() const noexcept;

  // True just once, after the kernel has parted it from its NIC for good.
  [[nodiscard]] bool take_news_of_loss() const noexcept;

  // Fills the front of `room`. Each frame must then be given to send() or to discard().
  std::span<xdp_desc> receive(std::span<xdp_desc> room) noexcept;
  [[nodiscard]] std::uint8_t* bytes_of(const xdp_desc& frame) const noexcept {
    return memory_.get() + frame.addr;
  }
  void send(std::span<const xdp_desc> frames) noexcept;
  void discard(const xdp_desc& frame) noexcept;
  // Whether the kernel has yet to take some that were sent, as when the NIC is busy or down.
  [[nodiscard]] bool has_unsent() noexcept {
    return xsk_prod_nb_free(&send_, ring_size) < ring_size;
  }
  // Wakes the kernel, if it has stopped sending or has run out of buffers.
  void nudge() noexcept;

 private:
  static constexpr std::uint32_t buffer_count = 2048;
  // The kernel may hand a buffer back before it has freed that buffer's last place in a ring. With
  // two places for each, none can overflow.
  static constexpr std::uint32_t ring_size = 2 * buffer_count;
  // The NIC always has the rest, which it may need for the host's traffic while the core stalls.
  static constexpr std::uint32_t most_waiting = buffer_count / 2;
  // Shared buffers receive the host's own frames too. A driver that runs the filter keeps each
  // frame within a page, whatever MTU is set later.
  static constexpr std::size_t buffer_size = 4096;
  static constexpr std::size_t memory_size = buffer_count * buffer_size;

  void push_unsent() noexcept;
  void reuse_sent_buffers() noexcept;

  std::unique_ptr<std::uint8_t, void (*)(std::uint8_t*)> memory_;
  xsk_ring_prod fill_{};
  xsk_ring_cons receive_{};
  xsk_ring_prod send_{};
  xsk_ring_cons done_{};
  std::unique_ptr<xsk_umem, int (*)(xsk_umem*)> buffers_{nullptr, xsk_umem__delete};
  std::unique_ptr<xsk_socket, void (*)(xsk_socket*)> socket_{nullptr, xsk_socket__delete};
  std::uint32_t being_sent_ = 0;
};

}  // namespace snowgun
