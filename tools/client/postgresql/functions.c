/* The extension's SQL functions (docs/postgresql.md). */
// clang-format off
#include <postgres.h>  /* first, as PostgreSQL requires */
// clang-format on

#include <catalog/pg_type.h>
#include <fmgr.h>
#include <mb/pg_wchar.h>
#include <utils/builtins.h>
#include <utils/timestamp.h>
#include <utils/uuid.h>

#include "tools/client/postgresql/grants.h"
#include "tools/client/postgresql/session.h"

PG_MODULE_MAGIC;

/* PostgreSQL counts microseconds from 2000. */
static const int64 unix_epoch_us = (UNIX_EPOCH_JDATE - POSTGRES_EPOCH_JDATE) * USECS_PER_DAY;

typedef struct {
  uint64_t id;
  int64_t unix_ns;
} IdAndTime;

typedef struct {
  uint64_t cause;
  uint64_t effect;
} CauseAndEffect;

typedef struct {
  const char* format;
  const char* prefix;
  char text[SNOWGUN_TEXT_SIZE];
} Spelling;

void _PG_init(void);
void _PG_init(void) { define_settings(); }

/* Names are hashed as UTF-8, whatever the database's encoding. */
static const char* name_at(FunctionCallInfo fcinfo, int argument) {
  const char* const name = text_to_cstring(PG_GETARG_TEXT_PP(argument));
  return pg_server_to_any(name, (int)strlen(name), PG_UTF8);
}

static Datum as_bigint(uint64_t id) {
  if (id > PG_INT64_MAX) {
    ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
            errmsg("snowgun: the id " UINT64_FORMAT " is too large for a bigint", id),
            errhint("Use snowgun_text(stream)::numeric."));
  }
  return Int64GetDatum((int64)id);
}

static uint64_t as_id(Datum bigint) {
  if (DatumGetInt64(bigint) < 0)
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("snowgun: no id is negative"));
  return (uint64_t)DatumGetInt64(bigint);
}

static snowgun_result take_id(snowgun_client* client, void* id, snowgun_failure* failure) {
  return snowgun_next_r(client, id, failure);
}

static snowgun_result take_above(snowgun_client* client, void* context, snowgun_failure* failure) {
  CauseAndEffect* const ids = context;
  return snowgun_next_after(client, ids->cause, &ids->effect, failure);
}

static snowgun_result take_text(snowgun_client* client, void* context, snowgun_failure* failure) {
  Spelling* const wanted = context;
  const char* const format = wanted->format[0] != '\0' ? wanted->format : NULL;
  return snowgun_next_text_r(client, format, wanted->prefix, wanted->text, failure);
}

static snowgun_result find_time(snowgun_client* client, void* context, snowgun_failure* failure) {
  IdAndTime* const pair = context;
  return snowgun_time_of(client, pair->id, &pair->unix_ns, failure);
}

static snowgun_result find_id(snowgun_client* client, void* context, snowgun_failure* failure) {
  IdAndTime* const pair = context;
  return snowgun_first_id_at(client, pair->unix_ns, &pair->id, failure);
}

static Datum time_of(uint64_t id, const char* stream) {
  IdAndTime pair = {.id = id};
  with_stream(stream, 0, find_time, &pair);
  return TimestampTzGetDatum(pair.unix_ns / 1000 + unix_epoch_us);
}

PG_FUNCTION_INFO_V1(pg_snowgun_next);
Datum pg_snowgun_next(PG_FUNCTION_ARGS) {
  require_grant(fcinfo->flinfo);
  uint64_t tenant = 0;
  uint64_t id = 0;
  snowgun_failure failure;
  if (PG_NARGS() > 1 && snowgun_tenant_number(name_at(fcinfo, 1), &tenant, &failure) != SNOWGUN_OK)
    raise_failure(&failure);
  with_stream(name_at(fcinfo, 0), tenant, take_id, &id);
  return as_bigint(id);
}

PG_FUNCTION_INFO_V1(pg_snowgun_next_after);
Datum pg_snowgun_next_after(PG_FUNCTION_ARGS) {
  require_grant_of(fcinfo->flinfo, "snowgun_next", (Oid[]){TEXTOID}, 1);
  CauseAndEffect ids = {.cause = as_id(PG_GETARG_DATUM(1))};
  with_stream(name_at(fcinfo, 0), 0, take_above, &ids);
  return as_bigint(ids.effect);
}

PG_FUNCTION_INFO_V1(pg_snowgun_text);
Datum pg_snowgun_text(PG_FUNCTION_ARGS) {
  require_grant(fcinfo->flinfo);
  Spelling wanted = {name_at(fcinfo, 1), name_at(fcinfo, 2)};
  with_stream(name_at(fcinfo, 0), 0, take_text, &wanted);
  PG_RETURN_TEXT_P(cstring_to_text(wanted.text));
}

PG_FUNCTION_INFO_V1(pg_snowgun_time);
Datum pg_snowgun_time(PG_FUNCTION_ARGS) {
  require_grant(fcinfo->flinfo);
  return time_of(as_id(PG_GETARG_DATUM(0)), name_at(fcinfo, 1));
}

PG_FUNCTION_INFO_V1(pg_snowgun_first_id);
Datum pg_snowgun_first_id(PG_FUNCTION_ARGS) {
  require_grant(fcinfo->flinfo);
  /* Nanoseconds run out in 2262, which is past the end of every layout. */
  const int64 latest = PG_INT64_MAX / 1000 + unix_epoch_us;
  const int64 at = Min(Max(PG_GETARG_TIMESTAMPTZ(0), unix_epoch_us), latest);
  IdAndTime pair = {.unix_ns = (at - unix_epoch_us) * 1000};
  with_stream(name_at(fcinfo, 1), 0, find_id, &pair);
  return as_bigint(pair.id);
}

static Datum time_in_uuid(FunctionCallInfo fcinfo, Datum uuid) {
  const unsigned char* const bytes = DatumGetUUIDP(uuid)->data;
  int64 unix_ms = 0;
  if (bytes[6] >> 4 != 7 || bytes[8] >> 6 != 2) PG_RETURN_NULL();
  for (int i = 0; i < 6; ++i) unix_ms = unix_ms << 8 | bytes[i];
  PG_RETURN_TIMESTAMPTZ(unix_ms * 1000 + unix_epoch_us);
}

PG_FUNCTION_INFO_V1(pg_snowgun_uuid_time);
Datum pg_snowgun_uuid_time(PG_FUNCTION_ARGS) { return time_in_uuid(fcinfo, PG_GETARG_DATUM(0)); }

PG_FUNCTION_INFO_V1(pg_snowgun_text_time);
Datum pg_snowgun_text_time(PG_FUNCTION_ARGS) {
  const char* const id = text_to_cstring(PG_GETARG_TEXT_PP(0));
  /* A UUID has 32 digits, however it is spelt, and a bigint at most 19. */
  if (strlen(id) >= (size_t)2 * UUID_LEN)
    return time_in_uuid(fcinfo, DirectFunctionCall1(uuid_in, CStringGetDatum(id)));
  require_grant_of(fcinfo->flinfo, "snowgun_time", (Oid[]){INT8OID, TEXTOID}, 2);
  return time_of(as_id(DirectFunctionCall1(int8in, CStringGetDatum(id))), "default");
}
