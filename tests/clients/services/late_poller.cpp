// An event loop that takes a counter's values before it polls. Usage: late_poller SERVER MAX_AGE_MS
// For each line that names a call, it prints what that call gives, and polls only if that is none.
#include <snowgun/polling_client.h>
#include <snowgun/snowgun.h>

#include <iostream>

namespace {

using namespace std::chrono;

template <class Take, class Poll>
std::uint64_t first_of(Take take, Poll poll) {
  for (;; poll()) {
    if (const auto value = take()) return value;
  }
}

}  // namespace

int main(int, char** argv) try {
  const milliseconds max_age(std::stoi(argv[2]));
  snowgun::PollingClient client({argv[1]}, {.max_age = max_age});
  snowgun::Session& session = client;
  const snowgun_options options{.max_age_ns = nanoseconds(max_age).count()};
  snowgun_poller* poller = snowgun_poller_open(argv[1], &options);

  const auto take = [&](const std::string& call) -> std::uint64_t {
    if (call == "try_next") return session.try_next().value_or(0);
    if (call == "try_take") return client.try_take(2).value_or(snowgun::Run{}).first;
    if (call == "try_take_block") return client.try_take_block(2).value_or(snowgun::Run{}).first;
    std::uint64_t value = 0;
    snowgun_try_next(poller, &value);
    return value;
  };
  for (std::string call; std::getline(std::cin, call);) {
    const auto poll = [&] {
      const auto now = steady_clock::now();
      if (call.starts_with("snowgun_")) return snowgun_poll(poller, now.time_since_epoch().count());
      client.poll(now);
    };
    std::cout << first_of([&] { return take(call); }, poll) << std::endl;
  }
  snowgun_poller_close(poller);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
