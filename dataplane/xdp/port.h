// The xdp driver's hold on the host's NICs: a filter on each, and a socket on each of their queues.
// A thread of its own keeps the filters in step with the host's interfaces.
#pragma once

#include <deque>
#include <mutex>
#include <thread>

#include "core/serve/dataplane_settings.h"
#include "core/serve/port_report.h"
#include "dataplane/xdp/filter.h"
#include "dataplane/xdp/socket.h"

namespace snowgun {

class XdpPort {
 public:
  // The thread ends when `stop_event` becomes readable, which must come before the destructor.
  // Throws Error.
  XdpPort(DataplaneSettings settings, int stop_event);

  // The queues are dealt out in turn, so a core may have several, or none.
  [[nodiscard]] std::vector<XdpSocket*> sockets_of(std::size_t core);
  // For any thread. It is up to a second old.
  [[nodiscard]] XdpReport report() const;

 private:
  struct Nic {
    Nic(const Interface& interface, std::size_t queues);

    unsigned index;  // 0 once it has left
    std::string name;
    XdpFilter filter;
    std::deque<XdpSocket> sockets;  // by queue
    bool shows_tags = true;
  };

  [[nodiscard]] std::size_t queues_to_take(const Interface& nic) const;
  void follow_interfaces(int stop_event);
  bool update_filters();
  void announce() const;
  void update_report();

  const DataplaneSettings settings_;
  Descriptor<::close> changes_;  // readable when an interface has changed
  Interfaces host_;
  std::deque<Nic> nics_;
  mutable std::mutex mutex_;
  XdpReport report_;
  std::jthread follower_;
};

}  // namespace snowgun
