/* Takes ids under a lock that its own fork handlers also take, while it forks. */
#include <pthread.h>
#include <snowgun/snowgun.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER;

static void lock(void) { pthread_mutex_lock(&own); }
static void unlock(void) { pthread_mutex_unlock(&own); }

static void* take(void* client) {
  for (snowgun_run run;; usleep(1)) {
    lock();
    usleep(100);
    snowgun_take(client, 1, &run);
    unlock();
  }
}

int main(int argc, char** argv) {
  pthread_t thread;
  int forks = 0;
  pthread_atfork(lock, unlock, unlock);
  pthread_create(&thread, NULL, take, snowgun_open(argv[argc - 1], NULL));
  for (; forks < 200; ++forks) {
    if (fork() == 0) _exit(0);
    wait(NULL);
  }
  printf("%d\n", forks);
  fflush(stdout);
  _exit(0);
}
