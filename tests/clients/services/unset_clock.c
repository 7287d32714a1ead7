/* A parent and its child each print an id, on a machine whose wall clock has never been set. */
#include <snowgun/snowgun.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* The library finds this one first. */
int clock_gettime(clockid_t clock, struct timespec* time) {
  return (int)syscall(SYS_clock_gettime, clock == CLOCK_REALTIME ? CLOCK_MONOTONIC : clock, time);
}

int main(int argc, char** argv) {
  snowgun_client* client = snowgun_open(argc > 1 ? argv[1] : "", NULL);
  uint64_t id = 0;
  for (int i = 0; i < 10; ++i) {
    if (client == NULL || snowgun_next(client, &id) != SNOWGUN_OK) return 1;
  }
  const pid_t child = fork();
  if (snowgun_next(client, &id) != SNOWGUN_OK) return 1;
  if (child != 0) waitpid(child, NULL, 0);
  printf("%llu\n", (unsigned long long)id);
  return 0;
}
