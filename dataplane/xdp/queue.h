// One core's AF_XDP sockets, and its fallback: ordinary sockets on the same addresses, for whatever
// the filter does not take.
#pragma once

#include "dataplane/frames/frame_burst.h"
#include "dataplane/kernel/socket_queue.h"
#include "dataplane/xdp/socket.h"

namespace snowgun {

class XdpQueue {
 public:
  XdpQueue(std::vector<XdpSocket*> sockets, const CoreSockets& fallback,
           std::vector<Endpoint> listen, int stop_event, CoreStats& stats, Vectors vectors);

  bool receive() noexcept;
  void sleep() noexcept;

  template <class Service>
  void answer(Service& service) noexcept {
    if (received_.empty()) [[unlikely]]
      return fallback_.answer(service);
    service.serve(classify());
    finish();
  }

 private:
  bool receive_by_fallback() noexcept;
  Burst& classify() noexcept;
  void finish() noexcept;

  std::vector<XdpSocket*> sockets_;
  std::size_t turn_ = 0;
  SocketQueue fallback_;
  int passes_until_fallback_ = 0;
  std::vector<pollfd> watched_;  // the sockets, the fallback's, and the stop event
  CoreStats& stats_;
  std::array<xdp_desc, max_burst> room_{};
  std::span<xdp_desc> received_;  // none if the burst is the fallback's
  std::array<MacAddress, max_burst> asked_macs_{};
  FrameBurst frames_;
};

}  // namespace snowgun
