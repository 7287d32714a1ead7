// A NIC's RSS brings a reply to any of its queues. Each thread sends from source ports of its own,
// so the thread that receives a reply can tell whose it is, and passes it on.
#pragma once

#include <rte_mbuf.h>
#include <rte_ring.h>

#include <atomic>
#include <memory>
#include <span>
#include <vector>

namespace snowgun {

// For one run. All its threads share it.
class ReplyRouter {
 public:
  static constexpr std::size_t first_port = 1024;
  static constexpr std::size_t most_ports = 65536 - first_port;

  ReplyRouter(std::size_t threads, std::size_t flows_each);
  ReplyRouter(const ReplyRouter&) = delete;
  ReplyRouter& operator=(const ReplyRouter&) = delete;
  ~ReplyRouter();

  [[nodiscard]] std::size_t flows_each() const noexcept { return flows_each_; }
  [[nodiscard]] std::size_t first_port_of(std::size_t thread) const noexcept {
    return first_port + thread * flows_each_;
  }

  // Takes the buffer, and frees it if no thread has that port, or has room.
  void pass_on(rte_mbuf* reply, std::size_t port) noexcept;
  // What has been passed on to this thread, which must free it.
  std::span<rte_mbuf*> collect(std::size_t thread, std::span<rte_mbuf*> room) noexcept {
    return room.first(rte_ring_sc_dequeue_burst(inboxes_[thread].get(),
                                                reinterpret_cast<void**>(room.data()),
                                                static_cast<unsigned>(room.size()), nullptr));
  }

  // A thread whose run is over goes on receiving for the others, until they have all said this.
  void finish() noexcept { --running_; }
  [[nodiscard]] bool all_finished() const noexcept { return running_ == 0; }

 private:
  std::size_t flows_each_;
  std::vector<std::unique_ptr<rte_ring, void (*)(rte_ring*)>> inboxes_;
  std::atomic<std::size_t> running_;
};

}  // namespace snowgun
