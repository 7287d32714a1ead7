// Opens the configured driver and runs one pinned poll thread for each core.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "core/serve/core_link.h"
#include "core/serve/dataplane_settings.h"
#include "core/serve/port_report.h"
#include "dataplane/kernel/udp_sockets.h"

namespace snowgun {

class DpdkPort;
class XdpPort;

class Dataplane {
 public:
  // What a poll thread is given. It makes its queue, calls `ready`, and loops until `stop`.
  struct QueueContext {
    std::size_t index;
    const DataplaneSettings& settings;
    const CoreSockets* sockets;
    const DpdkPort* port;
    XdpPort* xdp;
    const std::atomic<bool>& stop;
    int stop_event;  // a descriptor that becomes readable at the stop, to end a sleep
    std::function<void()> ready;
  };

  // Takes the addresses or the port, but answers nothing yet.
  explicit Dataplane(DataplaneSettings settings);
  Dataplane(const Dataplane&) = delete;
  Dataplane& operator=(const Dataplane&) = delete;
  ~Dataplane();

  // Serves ids, each core from its own link. Returns once all of them poll. The process's
  // other threads are moved off their CPUs. `keeper_event` is an eventfd: see KeeperBell.
  void start(const CoreLinks& links, ReadTsc read_tsc, int keeper_event);
  // The same with another body for the threads: see serve_queue.h.
  void start(const std::function<void(const QueueContext&)>& body);

  // Returns once every core has halted.
  void stop();

  [[nodiscard]] Driver driver() const noexcept { return settings_.driver; }
  // Why the default driver was passed over, if it was.
  [[nodiscard]] const std::string& fallback_reason() const noexcept { return fallback_reason_; }
  // Whether start() found no CPU for the other threads but those that poll.
  [[nodiscard]] bool shares_cpus() const noexcept { return shares_cpus_; }
  // For DPDK only: see DpdkPort::watch and DpdkPort::tend.
  std::optional<PortReport> watch_port();
  void tend_port() const;
  // For XDP only.
  [[nodiscard]] std::optional<XdpReport> xdp_report() const;

 private:
  [[nodiscard]] std::vector<unsigned> cpus_of(std::size_t index) const;

  DataplaneSettings settings_;
  std::string fallback_reason_;
  bool shares_cpus_ = false;
  std::vector<CoreSockets> sockets_;
  std::shared_ptr<DpdkPort> port_;
  Descriptor<::close> stop_event_;
  std::shared_ptr<XdpPort> xdp_;
  alignas(cache_line) std::atomic<bool> stop_{false};
  std::vector<std::jthread> threads_;
};

}  // namespace snowgun
