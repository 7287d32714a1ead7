// The part of bench/clients.py that needs min_held. It takes a server, a stream, and one of:
//   threads ROUNDS CPU CPU  prints for each round the ids a second of two threads, and of one
//   bursts ROUNDS           prints how many of a PollingClient's calls were empty, and of how many
#include <poll.h>
#include <sched.h>
#include <snowgun/client.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <iostream>

namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

void pin_to(int cpu) {
  cpu_set_t set{};
  CPU_SET(cpu, &set);
  if (sched_setaffinity(0, sizeof set, &set) != 0) throw std::runtime_error("there is no such CPU");
}

// One thread on each CPU. They take fewer than are held, since each may keep some to itself.
double ids_a_second(snowgun::Client& client, const std::vector<int>& cpus) {
  constexpr std::size_t total = 900'000;
  client.warm_up();
  const auto waits = client.statistics().waits;
  std::atomic<std::size_t> ready = 0;
  const auto take = [&](int cpu) {
    pin_to(cpu);
    ready.fetch_add(1);
    while (ready.load() < cpus.size()) sched_yield();
    const auto start = Clock::now();
    for (std::size_t left = total / cpus.size(); left > 0; --left) client.next();
    return std::pair(start, Clock::now());
  };
  std::vector<std::future<std::pair<Clock::time_point, Clock::time_point>>> takers;
  takers.reserve(cpus.size());
  for (const int cpu : cpus) takers.push_back(std::async(std::launch::async, take, cpu));
  auto first = Clock::time_point::max();
  auto last = Clock::time_point::min();
  for (auto& taker : takers) {
    const auto [start, end] = taker.get();
    first = std::min(first, start);
    last = std::max(last, end);
  }
  if (client.statistics().waits != waits) throw std::runtime_error("a call waited for a server");
  return total / std::chrono::duration<double>(last - first).count();
}

void threads(const std::vector<std::string>& arguments) {
  // A long max_age, so that replacing a million ids does not keep a third thread busy.
  snowgun::Client client({arguments.at(0)}, {.stream = arguments.at(1), .max_age = 60s},
                         {.background = true});
  client.set_min_held(1'000'000);
  const std::vector cpus{std::stoi(arguments.at(4)), std::stoi(arguments.at(5))};
  for (int left = std::stoi(arguments.at(3)); left > 0; --left) {
    std::cout << ids_a_second(client, cpus) << ' ';
    std::cout << ids_a_second(client, {cpus[0]}) << '\n';
  }
}

void run_loop(snowgun::PollingClient& client, Clock::time_point until) {
  for (auto now = Clock::now(); now < until; now = Clock::now()) {
    client.poll(now);
    const auto wait = std::clamp(client.next_deadline(), now, until) - now;
    pollfd replies{.fd = client.fd(), .events = POLLIN};
    poll(&replies, 1, static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(wait).count()));
  }
}

void bursts(const std::vector<std::string>& arguments) {
  snowgun::PollingClient client({arguments.at(0)}, {.stream = arguments.at(1)});
  client.set_min_held(1000);
  client.warm_up();
  int calls = 0;
  int empty = 0;
  for (int left = std::stoi(arguments.at(3)); left > 0; --left) {
    run_loop(client, Clock::now() + 2s);
    for (int at = 0; at < 500; ++at, ++calls) empty += client.try_next() ? 0 : 1;
  }
  std::cout << empty << ' ' << calls << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    (arguments.at(2) == "threads" ? threads : bursts)(arguments);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
