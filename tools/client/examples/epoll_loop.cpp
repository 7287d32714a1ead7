// Takes ids inside an epoll loop, without blocking. Usage: epoll_loop HOST:PORT
#include <snowgun/polling_client.h>
#include <sys/epoll.h>

#include <iostream>

int main(int argc, char** argv) try {
  using namespace std::chrono;
  snowgun::PollingClient ids({argc > 1 ? argv[1] : "127.0.0.1:7460"});
  const int epoll = epoll_create1(0);
  epoll_event event{.events = EPOLLIN};
  epoll_ctl(epoll, EPOLL_CTL_ADD, ids.fd(), &event);

  const auto give_up = steady_clock::now() + 5s;
  for (int wanted = 10; wanted > 0;) {
    // Your own descriptors and timers go here too.
    const auto now = steady_clock::now();
    if (now > give_up) throw ids.error(snowgun::Cause::unavailable);
    const auto wait = std::clamp(ids.next_deadline(), now, give_up) - now;
    epoll_wait(epoll, &event, 1, static_cast<int>(ceil<milliseconds>(wait).count()));
    ids.poll(steady_clock::now());

    for (std::optional<std::uint64_t> id; wanted > 0 && (id = ids.try_next()); --wanted)
      std::cout << *id << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
