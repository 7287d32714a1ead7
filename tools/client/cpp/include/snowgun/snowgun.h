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
  SNOWGUN_BAD_REQUEST,
  SNOWGUN_FORBIDDEN
} snowgun_result;

/* Why a call failed. A call that takes one writes it only on failure, and accepts NULL. */
typedef struct snowgun_failure {
  snowgun_result result;
  char text[1020];
} snowgun_failure;

typedef enum snowgun_event {
  SNOWGUN_SERVER_DOWN,
  SNOWGUN_SERVER_UP,
  SNOWGUN_FAILOVER,
  SNOWGUN_SET_ASIDE,
  SNOWGUN_TAKEN_BACK
} snowgun_event;

/* Zero in any field means its default. */
typedef struct snowgun_options {
  const char* stream; /* "default" */
  uint64_t tenant;
  const char* key_file;
  int64_t deadline_ns; /* 5 s */
  int64_t max_age_ns;  /* 1 s: how long a held id is good after a server last confirmed it */
  int no_prefetch;
  int ordered;
  unsigned flows; /* 4 */
  /* Not for a poller: a thread keeps ids ready between calls, and names resolved. */
  int64_t background;
  /* How long the ids held should last: at most half of max_age. A quarter, up to 250 ms. */
  int64_t cushion_ns;
  /* `text` is a sentence for a log. Neither string outlasts the call. It hears of every stream,
   * until the handle that was opened with these options is closed. */
  void (*on_event)(void* context, snowgun_event event, const char* server, const char* text);
  /* Not for a poller: a call that waits asks this at least every 100 ms, and fails unless it is 0.
   */
  int (*interrupted)(void* context);
  void* context;
  /* Keeps at least that many ids ready, however idle the caller is. It turns `background` on. */
  uint64_t min_held;
  uint64_t reserved[2];
} snowgun_options;

/* The ids first + i * step, for i below count. */
typedef struct snowgun_run {
  uint64_t first;
  uint32_t count;
  uint32_t step;
} snowgun_run;

/* Totals over all the streams that share a client's sockets. */
typedef struct snowgun_totals {
  uint64_t ids;
  uint64_t waits;    /* calls that found no id, and needed a server */
  uint64_t failures; /* calls that got none */
  uint64_t failovers;
  uint64_t reserved[4];
} snowgun_totals;

/* A server, as the client last saw it. */
typedef struct snowgun_server {
  char name[264];
  char trouble[376]; /* why it is not healthy */
  int healthy;
  int64_t round_trip_ns;
  uint64_t requests;
  uint64_t replies;
} snowgun_server;

/* Room for any id as text, with its prefix and a terminating zero. */
#define SNOWGUN_TEXT_SIZE 128

/* Why this thread's last failed call failed. It is not set by the snowgun_try_ calls, nor by any
 * call that takes a snowgun_failure. */
const char* snowgun_error(void);

/* The number by which servers know a tenant of that name. */
snowgun_result snowgun_tenant_number(const char* name, uint64_t* tenant, snowgun_failure* failure);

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

/* The same calls, with no thread-local state. */
snowgun_client* snowgun_open_r(const char* servers, const snowgun_options* options,
                               snowgun_failure* failure);
snowgun_result snowgun_next_r(snowgun_client* client, uint64_t* id, snowgun_failure* failure);
snowgun_result snowgun_take_r(snowgun_client* client, uint32_t count, snowgun_run* run,
                              snowgun_failure* failure);
snowgun_result snowgun_take_block_r(snowgun_client* client, uint32_t count, snowgun_run* run,
                                    snowgun_failure* failure);
snowgun_result snowgun_next_text_r(snowgun_client* client, const char* format, const char* prefix,
                                   char text[SNOWGUN_TEXT_SIZE], snowgun_failure* failure);

/* A Snowflake id above `after`, which may come from another process. */
snowgun_result snowgun_next_after(snowgun_client* client, uint64_t after, uint64_t* id,
                                  snowgun_failure* failure);
/* Returns once min_held ids of this client's stream are held, or one if that is 0. */
snowgun_result snowgun_warm_up(snowgun_client* client, snowgun_failure* failure);

/* A client of another stream or tenant, with the same sockets, thread and options. It is cheap to
 * make. Close each with snowgun_close, in any order. NULL on failure. */
snowgun_client* snowgun_open_stream(const snowgun_client* client, const char* stream,
                                    uint64_t tenant, snowgun_failure* failure);
/* When a Snowflake id was issued, and the lowest id that could have been issued at a time. The
 * first fails for a number whose time is in the epoch's first second, or more than a day from now.
 */
snowgun_result snowgun_time_of(snowgun_client* client, uint64_t id, int64_t* unix_ns,
                               snowgun_failure* failure);
snowgun_result snowgun_first_id_at(snowgun_client* client, int64_t unix_ns, uint64_t* id,
                                   snowgun_failure* failure);
/* Both keep the ids held, and change nothing if they fail. A NULL path means no key. */
snowgun_result snowgun_set_servers(snowgun_client* client, const char* servers,
                                   snowgun_failure* failure);
snowgun_result snowgun_set_key_file(snowgun_client* client, const char* path,
                                    snowgun_failure* failure);
/* Returns how many servers there are, and fills in the first `room` of them. */
size_t snowgun_statistics(const snowgun_client* client, snowgun_totals* totals,
                          snowgun_server* servers, size_t room);

/* For one thread's event loop; it never blocks. Times are CLOCK_MONOTONIC, in nanoseconds. */
typedef struct snowgun_poller snowgun_poller;
snowgun_poller* snowgun_poller_open(const char* servers, const snowgun_options* options);
void snowgun_poller_close(snowgun_poller* poller);
snowgun_result snowgun_try_next(snowgun_poller* poller, uint64_t* id);
snowgun_result snowgun_try_take(snowgun_poller* poller, uint32_t count, snowgun_run* run);
snowgun_result snowgun_try_next_after(snowgun_poller* poller, uint64_t after, uint64_t* id);
int snowgun_fd(snowgun_poller* poller);
void snowgun_poll(snowgun_poller* poller, int64_t now_ns);
int64_t snowgun_next_deadline(const snowgun_poller* poller);
/* As snowgun_set_aside. It allocates if any server is. */
size_t snowgun_poller_set_aside(const snowgun_poller* poller, char* text, size_t size);
/* These allocate, and those that resolve names or read a file may block. */
snowgun_poller* snowgun_poller_open_r(const char* servers, const snowgun_options* options,
                                      snowgun_failure* failure);
/* As snowgun_warm_up. It blocks. */
snowgun_result snowgun_poller_warm_up(snowgun_poller* poller, snowgun_failure* failure);
/* Puts the result of a snowgun_try_ call into words. */
void snowgun_poller_explain(const snowgun_poller* poller, snowgun_result result,
                            snowgun_failure* failure);
snowgun_result snowgun_poller_set_servers(snowgun_poller* poller, const char* servers,
                                          snowgun_failure* failure);
snowgun_result snowgun_poller_set_key_file(snowgun_poller* poller, const char* path,
                                           snowgun_failure* failure);
size_t snowgun_poller_statistics(const snowgun_poller* poller, snowgun_totals* totals,
                                 snowgun_server* servers, size_t room);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
