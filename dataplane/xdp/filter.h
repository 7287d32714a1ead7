// The filter's program, attached to one NIC. A link holds it there, so it goes with the process,
// however that ends.
#pragma once

#include <unistd.h>

#include <array>
#include <memory>
#include <set>

#include "core/base/descriptor.h"
#include "dataplane/host/interfaces.h"
#include "dataplane/xdp/filter_key.h"

struct bpf_object;

namespace snowgun {

class XdpFilter {
 public:
  using Key = std::array<std::uint8_t, sizeof(FilterKey)>;
  static Key key_for(const Endpoint& endpoint, const Interface& entrance) noexcept;

  // It takes no frame yet. Throws Error.
  XdpFilter(const Interface& nic, std::size_t queues);

  // Otherwise the NIC's driver has refused it, and it runs once the kernel has made its own buffer.
  [[nodiscard]] bool runs_in_the_driver() const noexcept { return runs_in_the_driver_; }

  void add_socket(std::uint32_t queue, int socket);
  // From now on it takes requests to these, and no others.
  void take(const std::set<Key>& keys);
  [[nodiscard]] bool takes_any() const noexcept { return !keys_.empty(); }

 private:
  std::unique_ptr<bpf_object, void (*)(bpf_object*)> program_;
  Descriptor<::close> link_;
  bool runs_in_the_driver_ = true;
  std::set<Key> keys_;
};

}  // namespace snowgun
