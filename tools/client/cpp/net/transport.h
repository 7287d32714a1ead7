// Carries the supplies' datagrams, and keeps their addresses and key up to date. It has a connected
// UDP socket for each server and flow, behind one descriptor to wait on. It never blocks.
//
// A socket is replaced when it fails or stays silent, since its own address may have gone, or a
// NAT may remember the wrong thing about it. The child of a fork gets new sockets too.
#pragma once

#include "tools/client/cpp/net/names.h"
#include "tools/client/cpp/net/resolve.h"
#include "tools/client/cpp/process/fork_wiped.h"
#include "tools/client/cpp/supply/supplies.h"

namespace snowgun {

class Transport {
 public:
  // Throws Error.
  Transport(Supplies& supplies, const ServerNames& names);
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  ~Transport();

  // If a lookup of those names is under way, its result replaces them when it comes.
  void set_names(const ServerNames& names, std::future<ServerNames> lookup = {});
  // For a client that has gained a thread.
  void follow_names_from_now() noexcept { names_due_ = long_ago; }
  [[nodiscard]] const ServerNames& names() const noexcept { return names_; }

  // Readable when there is something to receive.
  int fd() noexcept;
  // Each does a bounded amount. Whatever is left keeps fd() readable, or due() in the past.
  void receive(TimePoint now) noexcept;
  void send(TimePoint now) noexcept;
  [[nodiscard]] TimePoint due() const noexcept { return std::min(supplies_.due(), names_due_); }

  std::function<void()> on_new_addresses;

 private:
  struct Socket {
    UdpSocket udp;
    TimePoint unanswered_since = never;
  };

  void abandon() noexcept;
  void close(Socket& socket) noexcept;
  bool watch(int operation, std::size_t place) noexcept;
  int transmit(const Session::Datagram& datagram, TimePoint now) noexcept;
  void follow_names(TimePoint now);

  Supplies& supplies_;
  const std::size_t flows_;
  ServerNames names_;
  std::future<ServerNames> lookup_;
  TimePoint looked_up_at_ = never;
  TimePoint names_due_ = never;
  std::vector<ServerAddress> addresses_;
  std::vector<Socket> sockets_;  // each server's flows in turn
  Descriptor<::close> epoll_;
  ForkWiped<bool> opened_here_;
};

// Until a descriptor is readable, a signal comes, or the time is up.
void wait_on(std::initializer_list<int> descriptors, TimePoint until) noexcept;

}  // namespace snowgun
