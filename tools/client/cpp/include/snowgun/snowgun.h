/* The C API of libsnowgun (docs/clients.md). */
#ifndef SNOWGUN_SNOWGUN_H
#define SNOWGUN_SNOWGUN_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef enum snowgun_result {
  SNOWGUN_OK,
  SNOWGUN_UNAVAILABLE, /* no ids within the deadline; from a poller, none held now */
  SNOWGUN_UNKNOWN_STREAM,
  SNOWGUN_TOO_MANY,
  SNOWGUN_EXHAUSTED,
  SNOWGUN_BAD_REQUEST
} snowgun_result;

/* Zero in any field means its default. */
typedef struct snowgun_options {
  const char* stream; /* "default" */
  uint64_t tenant;
  const char* key_file;
  int64_t deadline_ns; /* 5 s */
  int64_t max_age_ns;  /* 1 s */
  int no_prefetch;
  int ordered;
  unsigned flows; /* 4 */
  uint64_t reserved[8];
} snowgun_options;

/* The ids first + i * step, for i below count. */
typedef struct snowgun_run {
  uint64_t first;
  uint32_t count;
  uint32_t step;
} snowgun_run;

/* Room for any id as text, with its prefix and a terminating zero. */
#define SNOWGUN_TEXT_SIZE 128

/* Why this thread's last failed call failed. The snowgun_try_ calls do not set it. */
const char* snowgun_error(void);

/* For any number of threads. `servers` is "host-a:7460,host-b:7460"; `options` may be NULL. NULL on
 * failure. */
typedef struct snowgun_client snowgun_client;
snowgun_client* snowgun_open(const char* servers, const snowgun_options* options);
void snowgun_close(snowgun_client* client);
snowgun_result snowgun_next(snowgun_client* client, uint64_t* id);
/* 1 to `count` ids; or as a block, exactly that many values of a counter. */
snowgun_result snowgun_take(snowgun_client* client, uint32_t count, snowgun_run* run);
snowgun_result snowgun_take_block(snowgun_client* client, uint32_t count, snowgun_run* run);
/* `format` is a name such as "uuid7". It and `prefix` may be NULL. */
snowgun_result snowgun_next_text(snowgun_client* client, const char* format, const char* prefix,
                                 char text[SNOWGUN_TEXT_SIZE]);
/* How many servers are set aside, since their ids could repeat those of the others. `text` gets a
 * line "server: reason" for each, cut to `size` bytes with the terminating zero. It may be NULL. */
size_t snowgun_set_aside(const snowgun_client* client, char* text, size_t size);

/* For one thread's event loop; it never blocks. Times are CLOCK_MONOTONIC, in nanoseconds. */
typedef struct snowgun_poller snowgun_poller;
snowgun_poller* snowgun_poller_open(const char* servers, const snowgun_options* options);
void snowgun_poller_close(snowgun_poller* poller);
snowgun_result snowgun_try_next(snowgun_poller* poller, uint64_t* id);
snowgun_result snowgun_try_take(snowgun_poller* poller, uint32_t count, snowgun_run* run);
int snowgun_fd(snowgun_poller* poller);
void snowgun_poll(snowgun_poller* poller, int64_t now_ns);
int64_t snowgun_next_deadline(const snowgun_poller* poller);
/* As snowgun_set_aside. It allocates if any server is. */
size_t snowgun_poller_set_aside(const snowgun_poller* poller, char* text, size_t size);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
