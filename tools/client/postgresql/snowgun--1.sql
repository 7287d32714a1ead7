\echo Use "CREATE EXTENSION snowgun" to load this file. \quit

-- None is parallel safe: every worker would open a client, and leave a gap.
CREATE FUNCTION snowgun_next(stream text DEFAULT 'default') RETURNS bigint
  AS 'MODULE_PATHNAME', 'pg_snowgun_next' LANGUAGE C VOLATILE STRICT;

-- A tenant of any type counts by its text, so a number and a UUID mean what they do in every client.
CREATE FUNCTION snowgun_next(stream text, tenant text) RETURNS bigint
  AS 'MODULE_PATHNAME', 'pg_snowgun_next' LANGUAGE C VOLATILE STRICT;
CREATE FUNCTION snowgun_next(stream text, tenant bigint) RETURNS bigint
  LANGUAGE SQL VOLATILE STRICT RETURN snowgun_next(stream, tenant::text);
CREATE FUNCTION snowgun_next(stream text, tenant uuid) RETURNS bigint
  LANGUAGE SQL VOLATILE STRICT RETURN snowgun_next(stream, tenant::text);

CREATE FUNCTION snowgun_text(stream text DEFAULT 'default', format text DEFAULT '',
                             prefix text DEFAULT '') RETURNS text
  AS 'MODULE_PATHNAME', 'pg_snowgun_text' LANGUAGE C VOLATILE STRICT;

CREATE FUNCTION snowgun_uuid7(stream text DEFAULT 'default') RETURNS uuid
  LANGUAGE SQL VOLATILE STRICT RETURN snowgun_text(stream, 'uuid7')::uuid;

-- These two use the stream's own layout and epoch, which a session learns from a server.
CREATE FUNCTION snowgun_time(id bigint, stream text DEFAULT 'default') RETURNS timestamptz
  AS 'MODULE_PATHNAME', 'pg_snowgun_time' LANGUAGE C STABLE STRICT PARALLEL SAFE;

CREATE FUNCTION snowgun_first_id(at timestamptz, stream text DEFAULT 'default') RETURNS bigint
  AS 'MODULE_PATHNAME', 'pg_snowgun_first_id' LANGUAGE C STABLE STRICT PARALLEL SAFE;

CREATE FUNCTION snowgun_time(id uuid) RETURNS timestamptz
  AS 'MODULE_PATHNAME', 'pg_snowgun_uuid_time' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
