// The C++ client's part of bench/clients.py, steered as client_parts/programs.py describes. It must
// also compile with the last release's library.
#include <snowgun/client.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <iostream>
#include <thread>

namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using snowgun::Client;

std::int64_t read_number() {
  std::int64_t number = 0;
  std::cin >> number;
  return number;
}

void speed(Client& client) {
  constexpr int batch = 10'000;
  const auto start = Clock::now();
  std::int64_t count = 0;
  for (; Clock::now() - start < 500ms; count += batch)
    for (int at = 0; at < batch; ++at) client.next();
  std::cout << static_cast<double>((Clock::now() - start) / 1ns) / static_cast<double>(count);
}

void gaps(Client& client) {
  const std::int64_t count = read_number();
  const std::chrono::milliseconds gap(read_number());
  for (std::int64_t at = 0; at < count; ++at) {
    if (at > 0) std::this_thread::sleep_for(gap);
    client.next();
  }
  std::cout << client.statistics().waits;
}

void paced(Client& client) {
  const std::chrono::seconds length(read_number());
  const std::int64_t rate = read_number();
  const auto start = Clock::now();
  for (std::int64_t at = 0; Clock::now() - start < length; ++at) {
    std::this_thread::sleep_until(start + at * 1'000'000'000ns / rate);
    client.next();
    std::cout << (Clock::now() - start) / 1ms << ' ';
  }
}

void streams(const Client& client) {
  const std::int64_t count = read_number();
  for (std::int64_t at = 0; at < count; ++at) client.stream("s" + std::to_string(at)).next();
}

// Its memory is taken beforehand, so that any system call in a run is the client's.
class Tail {
 public:
  void run(Client& client) {
    const auto count = static_cast<std::size_t>(read_number());
    auto due = Clock::now();
    for (std::size_t at = 0; at < count; ++at) {
      ours_.at(at) = timed(due += step, [&] { client.next(); });
      bare_.at(at) = timed(due += step, [&] { atomic_.fetch_add(1); });
    }
    std::cout << p999(std::span(ours_).first(count)) << ' ' << p999(std::span(bare_).first(count));
  }

 private:
  static constexpr std::size_t most_calls = 200'000;
  static constexpr auto step = 49'999ns;

  template <class Call>
  static std::int64_t timed(Clock::time_point due, const Call& call) {
    auto start = Clock::now();
    while (start < due) start = Clock::now();
    call();
    return (Clock::now() - start) / 1ns;
  }

  static std::int64_t p999(std::span<std::int64_t> times) {
    std::ranges::sort(times);
    return times[times.size() * 999 / 1000];
  }

  std::vector<std::int64_t> ours_ = std::vector<std::int64_t>(most_calls);
  std::vector<std::int64_t> bare_ = ours_;
  std::atomic<std::uint64_t> atomic_;
};

}  // namespace

int main(int argc, char** argv) {
  try {
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    Client client({arguments.at(0)}, {.stream = arguments.at(1)},
                  {.background = arguments.back() != "--no-background"});
    Tail tail;
    for (std::string command; std::cin >> command; std::cout << std::endl) {
      if (command == "speed") speed(client);
      if (command == "gaps") gaps(client);
      if (command == "paced") paced(client);
      if (command == "streams") streams(client);
      if (command == "thread") std::cout << gettid();
      if (command == "tail") tail.run(client);
    }
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
