// What the dataplane knows of its network port, for control to publish.
#pragma once

#include <cstdint>
#include <string>

namespace snowgun {

struct PortReport {
  std::string name;
  std::string driver;
  std::string mac;
  bool link_up = false;
  std::uint64_t received = 0;
  std::uint64_t sent = 0;
  std::uint64_t missed = 0;     // dropped by the NIC because a queue was full
  std::uint64_t no_buffer = 0;  // dropped because the pool was empty
  std::uint64_t receive_errors = 0;
  std::uint64_t send_errors = 0;
};

}  // namespace snowgun
