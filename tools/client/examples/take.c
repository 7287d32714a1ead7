/* Takes ids from C. Build: cc take.c $(pkg-config --cflags --libs snowgun). Usage: take HOST:PORT
 */
#include <inttypes.h>
#include <snowgun/snowgun.h>
#include <stdio.h>

int main(int argc, char** argv) {
  snowgun_client* client = snowgun_open(argc > 1 ? argv[1] : "127.0.0.1:7460", NULL);
  int taken = 0;
  uint64_t id = 0;
  while (client != NULL && taken < 10 && snowgun_next(client, &id) == SNOWGUN_OK) {
    printf("%" PRIu64 "\n", id);
    ++taken;
  }
  if (taken < 10) fprintf(stderr, "%s\n", snowgun_error());
  snowgun_close(client);
  return taken < 10;
}
