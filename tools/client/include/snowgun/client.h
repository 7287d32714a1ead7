// Takes ids from Snowgun servers.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace snowgun {

// The ids `first + i * step`, for `i` below `count`.
struct Run {
  std::uint64_t first = 0;
  std::uint32_t count = 0;
  std::uint32_t step = 1;
};

struct ClientOptions {
  std::string stream = "default";
  std::chrono::nanoseconds deadline = std::chrono::seconds(5);
};

class Client {
 public:
  // Each server is "host:port". Throws std::runtime_error if one cannot be resolved.
  explicit Client(const std::vector<std::string>& servers, ClientOptions options = {});
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client();

  // Blocks until it has 1 to `count` ids. Throws std::runtime_error, naming the cause, if no server
  // grants any within the deadline.
  Run take(std::uint32_t count);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace snowgun
