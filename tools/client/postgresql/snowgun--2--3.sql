\echo Use "ALTER EXTENSION snowgun UPDATE" to load this file. \quit

-- What is added here is open to every role. It checks the caller's grant on the older function that
-- it stands for, so an update needs no new grants.

-- A quoted literal or an untyped parameter fits bigint and uuid equally, and PostgreSQL then chooses
-- text if it can. This has no `stream`, so that with one a parameter is still taken for a bigint.
CREATE FUNCTION snowgun_time(id text) RETURNS timestamptz
  AS 'MODULE_PATHNAME', 'pg_snowgun_text_time' LANGUAGE C STABLE STRICT PARALLEL SAFE;

CREATE FUNCTION snowgun_next_after(stream text, id bigint) RETURNS bigint
  AS 'MODULE_PATHNAME', 'pg_snowgun_next_after' LANGUAGE C VOLATILE STRICT;
