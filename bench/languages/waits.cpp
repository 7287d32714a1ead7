// The C++ client's part of bench/clients.py.
#include <snowgun/client.h>

#include <iostream>
#include <thread>

int main(int argc, char** argv) {
  try {
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    snowgun::Client client({arguments.at(0)}, {.stream = arguments.at(1)}, {.background = true});
    const std::chrono::milliseconds gap(std::stoi(arguments.at(3)));
    for (int count = std::stoi(arguments.at(2)); count > 0; --count) {
      client.next();
      if (count > 1) std::this_thread::sleep_for(gap);
    }
    std::cout << client.statistics().waits << '\n';
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
