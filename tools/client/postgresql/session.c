// clang-format off
#include <postgres.h>  /* first, as PostgreSQL requires */
// clang-format on

#include "tools/client/postgresql/session.h"

#include <miscadmin.h>
#include <utils/guc.h>
#include <utils/memutils.h>
#include <utils/timestamp.h>

enum {
  day_ms = 86400000,
  ns_per_ms = 1000000,
  retry_pause_ms = 10000,
  kept_streams = 8,
  kept_events = 8
};

static char* servers_setting;
static char* key_file_setting;
static int timeout_ms;
static int max_age_ms;
static bool prefetch;

static snowgun_client* root;
static char* key_file_in_use;
static bool settings_changed = true;
static TimestampTz reloaded_at;
static TimestampTz retry_at;      /* 0 unless a change of servers was cancelled */
static TimestampTz waiting_since; /* 0 until the call has had to wait */
static bool is_looking_up;

/* So that a row's default costs no search and no lock. */
static struct {
  char* name;
  uint64_t tenant;
  snowgun_client* client;
} streams[kept_streams];
static int oldest_stream;

/* An SQL error or a log line may jump, which must not happen from inside the library. */
static char events[kept_events][512];
static int event_count;

static void on_text_setting(const char* value, void* extra) { settings_changed = true; }

void define_settings(void) {
  DefineCustomStringVariable("snowgun.servers", "The servers, as host:port with commas between.",
                             NULL, &servers_setting, "127.0.0.1:7460", PGC_SUSET, 0, NULL,
                             on_text_setting, NULL);
  DefineCustomStringVariable("snowgun.key_file", "The key, for servers that want one.",
                             "A new key in the file is found without a reload.", &key_file_setting,
                             "", PGC_SUSET, GUC_SUPERUSER_ONLY, NULL, on_text_setting, NULL);
  DefineCustomIntVariable("snowgun.timeout", "How long a call may wait for ids.", NULL, &timeout_ms,
                          5000, 1, day_ms, PGC_USERSET, GUC_UNIT_MS, NULL, NULL, NULL);
  DefineCustomIntVariable("snowgun.max_age",
                          "How long a held id is good after a server last confirmed it.",
                          "It is fixed at a session's first id.", &max_age_ms, 1000, 1, day_ms,
                          PGC_SUSET, GUC_UNIT_MS, NULL, NULL, NULL);
  DefineCustomBoolVariable("snowgun.prefetch", "Whether a session holds ids ahead of need.",
                           "It is fixed at a session's first id.", &prefetch, true, PGC_SUSET, 0,
                           NULL, NULL, NULL);
  MarkGUCPrefixReserved("snowgun");
}

void raise_failure(const snowgun_failure* failure) {
  const snowgun_result result = failure->result;
  const int code = result == SNOWGUN_UNAVAILABLE      ? ERRCODE_SYSTEM_ERROR
                   : result == SNOWGUN_UNKNOWN_STREAM ? ERRCODE_UNDEFINED_OBJECT
                   : result == SNOWGUN_EXHAUSTED      ? ERRCODE_SEQUENCE_GENERATOR_LIMIT_EXCEEDED
                   : result == SNOWGUN_FORBIDDEN      ? ERRCODE_INSUFFICIENT_PRIVILEGE
                                                      : ERRCODE_INVALID_PARAMETER_VALUE;
  ereport(ERROR, errcode(code), errmsg("snowgun: %s", failure->text));
}

static void on_event(void* context, snowgun_event event, const char* server, const char* text) {
  if (event_count < kept_events) strlcpy(events[event_count++], text, sizeof events[0]);
}

static bool has_timed_out(void) {
  if (waiting_since == 0) waiting_since = GetCurrentTimestamp();
  return TimestampDifferenceExceeds(waiting_since, GetCurrentTimestamp(), timeout_ms);
}

/* A lookup that is given up starts again from nothing, so an interrupt that comes regularly could
 * keep it from ever ending. It yields only to those that end the statement. */
static int must_stop_waiting(void* context) {
  const bool is_pending =
      is_looking_up ? QueryCancelPending || ProcDiePending : INTERRUPTS_PENDING_CONDITION();
  return has_timed_out() || (is_pending && INTERRUPTS_CAN_BE_PROCESSED());
}

static void note_key_file(void) {
  char* const copy = MemoryContextStrdup(TopMemoryContext, key_file_setting);
  if (key_file_in_use != NULL) pfree(key_file_in_use);
  key_file_in_use = copy;
}

/* The client lasts as long as the session, since it remembers whose ids have been used. */
static void open_client(void) {
  const snowgun_options options = {.key_file = key_file_setting,
                                   .deadline_ns = (int64_t)day_ms * ns_per_ms,
                                   .max_age_ns = (int64_t)max_age_ms * ns_per_ms,
                                   .no_prefetch = !prefetch,
                                   .flows = 1,
                                   .on_event = on_event,
                                   .interrupted = must_stop_waiting};
  snowgun_failure failure;
  note_key_file();
  is_looking_up = true;
  root = snowgun_open_r(servers_setting, &options, &failure);
  is_looking_up = false;
  if (root != NULL) return;
  CHECK_FOR_INTERRUPTS();
  if (failure.result == SNOWGUN_UNAVAILABLE) raise_failure(&failure);
  ereport(ERROR, errcode(ERRCODE_CONFIG_FILE_ERROR), errmsg("snowgun: %s", failure.text),
          errhint("See the settings snowgun.servers and snowgun.key_file."));
}

/* A reload with a mistake in it must not stop inserts that work. */
static void warn_of(const snowgun_failure* failure) {
  ereport(WARNING, errmsg("snowgun: %s; what was in use stays", failure->text));
}

/* The library follows the file's contents. Naming the file again would make it forget the former
 * key, which some servers may still want. */
static void change_key_file(void) {
  snowgun_failure failure;
  if (strcmp(key_file_in_use, key_file_setting) == 0) return;
  if (snowgun_set_key_file(root, key_file_setting, &failure) == SNOWGUN_OK)
    note_key_file();
  else
    warn_of(&failure);
}

static void change_servers(void) {
  snowgun_failure failure;
  is_looking_up = true;
  const snowgun_result result = snowgun_set_servers(root, servers_setting, &failure);
  is_looking_up = false;
  if (result != SNOWGUN_OK) {
    /* If it was cancelled, the old servers serve for a while. Trying again at once would take
     * every statement past its statement_timeout, for as long as the name is slow. */
    retry_at = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), retry_pause_ms);
    CHECK_FOR_INTERRUPTS();
    warn_of(&failure);
    waiting_since = 0; /* the old servers get their own time to answer */
  }
  retry_at = 0;
}

static void apply_settings(void) {
  const bool is_new = root == NULL;
  if (is_new) open_client();
  settings_changed = false;
  reloaded_at = PgReloadTime;
  if (is_new) return;
  change_key_file();
  change_servers();
}

static snowgun_client* client_for(const char* name, uint64_t tenant) {
  for (int i = 0; i < kept_streams && streams[i].name != NULL; ++i) {
    if (streams[i].tenant == tenant && strcmp(streams[i].name, name) == 0) return streams[i].client;
  }
  snowgun_failure failure;
  char* const copy = MemoryContextStrdup(TopMemoryContext, name);
  snowgun_client* const client = snowgun_open_stream(root, name, tenant, &failure);
  if (client == NULL) {
    pfree(copy);
    raise_failure(&failure);
  }
  const int place = oldest_stream;
  oldest_stream = (place + 1) % kept_streams;
  if (streams[place].name != NULL) pfree(streams[place].name);
  snowgun_close(streams[place].client);
  streams[place].name = copy;
  streams[place].tenant = tenant;
  streams[place].client = client;
  return client;
}

void with_stream(const char* stream, uint64_t tenant, Attempt attempt, void* context) {
  waiting_since = 0;
  if (settings_changed || reloaded_at != PgReloadTime ||
      (retry_at != 0 && GetCurrentTimestamp() > retry_at))
    apply_settings();
  snowgun_client* const client = client_for(stream, tenant);
  for (;;) {
    snowgun_failure failure;
    const snowgun_result result = attempt(client, context, &failure);
    const int count = event_count;
    event_count = 0;
    for (int i = 0; i < count; ++i)
      ereport(LOG, errmsg("snowgun: %s", events[i]), errhidestmt(true));
    if (result == SNOWGUN_OK) return;
    CHECK_FOR_INTERRUPTS();
    /* Otherwise it was an interrupt that does not end a statement, and the wait goes on. */
    if (result != SNOWGUN_UNAVAILABLE || has_timed_out()) {
      /* The servers' names may have moved, so the next call resolves them again. */
      if (result == SNOWGUN_UNAVAILABLE) settings_changed = true;
      raise_failure(&failure);
    }
  }
}
