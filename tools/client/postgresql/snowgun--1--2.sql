\echo Use "ALTER EXTENSION snowgun UPDATE" to load this file. \quit

-- These functions take ids, so they need a grant, as a sequence does. The others either call them
-- with the caller's rights, or ask no server.
--
-- PostgreSQL records the rights that a REVOKE in this script leaves as the extension's own, and
-- pg_dump leaves those out. So the grants that users have made are put aside for that moment, or a
-- restore would lose them.
DO $$
DECLARE
  target regprocedure;
  grants aclitem[];
BEGIN
  FOREACH target IN ARRAY ARRAY['snowgun_next(text)', 'snowgun_next(text, text)',
                                'snowgun_text(text, text, text)', 'snowgun_time(bigint, text)',
                                'snowgun_first_id(timestamptz, text)']::regprocedure[]
  LOOP
    SELECT pg_catalog.array_agg(item) INTO grants
    FROM pg_catalog.pg_proc, pg_catalog.unnest(proacl) item, pg_catalog.aclexplode(ARRAY[item])
    WHERE oid = target::oid AND grantee <> 0::oid;
    UPDATE pg_catalog.pg_proc SET proacl = NULL WHERE oid = target::oid;
    EXECUTE pg_catalog.format('REVOKE EXECUTE ON FUNCTION %s FROM PUBLIC', target);
    UPDATE pg_catalog.pg_proc SET proacl = grants WHERE oid = target::oid AND grants IS NOT NULL;
  END LOOP;
END
$$;
