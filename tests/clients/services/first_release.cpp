// Uses only what the first release's Client had, to be built against that release's headers.
#include <snowgun/client.h>

#include <iostream>

int main(int, char** argv) {
  snowgun::Client client({argv[1]}, {.ordered = true, .flows = 2});
  for (int i = 0; i < 7; ++i) std::cout << client.next() << '\n';
  std::cout << client.take(1).first << ' ' << client.next<snowgun::TypedId<"ord">>().to_string();
  try {
    client.take_block(2);
  } catch (const snowgun::ClientError& error) {
    if (error.cause() == snowgun::Cause::bad_request)
      std::cout << ' ' << client.next_text() << '\n';
  }
}
