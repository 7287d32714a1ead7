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

// Keeps the calling thread on these CPUs. Throws ConfigError, naming `setting`, if it may not.
void pin_thread(const std::vector<unsigned>& cpus, std::string_view setting);

class Dataplane {
 public:
  // What a poll thread is given. It makes its queue, calls `ready`, and loops until `stop`.
  struct QueueContext {
    std::size_t index;
    Driver driver;
    Idle idle;
    Vectors vectors;
    const CoreSockets* sockets;
    const DpdkPort* port;
    const std::atomic<bool>& stop;
    std::function<void()> ready;
  };

  // Takes the addresses or the port, but answers nothing yet.
  explicit Dataplane(DataplaneSettings settings);
  Dataplane(const Dataplane&) = delete;
  Dataplane& operator=(const Dataplane&) = delete;
  ~Dataplane();

  // Serves ids, each core from its own link. Returns once all of them poll.
  void start(const CoreLinks& links, ReadTsc read_tsc);
  // The same with another body for the threads: see serve_queue.h.
  void start(const std::function<void(const QueueContext&)>& body);

  // Returns once every core has halted.
  void stop();

  [[nodiscard]] Driver driver() const noexcept { return settings_.driver; }
  // Why the default driver was passed over, if it was.
  [[nodiscard]] const std::string& fallback_reason() const noexcept { return fallback_reason_; }
  // For DPDK only: see DpdkPort::watch.
  std::optional<PortReport> watch_port();

 private:
  [[nodiscard]] std::vector<unsigned> cpus_of(std::size_t index) const;

  DataplaneSettings settings_;
  std::string fallback_reason_;
  std::vector<CoreSockets> sockets_;
  std::shared_ptr<DpdkPort> port_;
  alignas(cache_line) std::atomic<bool> stop_{false};
  std::vector<std::jthread> threads_;
};

}  // namespace snowgun
