// What a client tells its application about itself and its servers.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#pragma GCC visibility push(default)
namespace snowgun {

// A server, as the client last saw it. One that it has never asked counts as healthy.
struct ServerStatistics {
  std::string server;
  bool healthy = true;
  std::string trouble;  // why it is not healthy
  std::chrono::nanoseconds round_trip{};
  std::uint64_t requests = 0;  // datagrams
  std::uint64_t replies = 0;
};

// Totals over all of a client's streams.
struct ClientStatistics {
  std::uint64_t ids = 0;
  std::uint64_t waits = 0;     // calls that found no id, and needed a server
  std::uint64_t failures = 0;  // calls that got none
  std::uint64_t failovers = 0;
  std::vector<ServerStatistics> servers;
};

// New kinds go at the end. The numbers are those of the C API.
enum class EventKind : std::uint8_t { server_down, server_up, failover, set_aside, taken_back };

std::string_view name_of(EventKind kind) noexcept;

struct ClientEvent {
  EventKind kind;
  std::string server;
  std::string text;  // a sentence for a log
};

using EventHook = std::function<void(const ClientEvent&)>;

}  // namespace snowgun
#pragma GCC visibility pop
