--
-- The type in ordinary SQL
--
CREATE TABLE events (id ulid PRIMARY KEY DEFAULT gen_ulid(), body text);
INSERT INTO events (body) SELECT 'e' || g FROM generate_series(1, 1000) g;
INSERT INTO events VALUES ('01HTQW311N1KR5G0Y75M3EF00H', 'old');
INSERT INTO events VALUES ('01htqw311n1kr5g0y75m3ef00h', 'the same id');
ANALYZE events;
SELECT count(*) FROM events WHERE id >= ulid_min(now() - interval '1 day');

-- Strings, as drivers bind them, use the key.
SET plan_cache_mode = force_generic_plan;
PREPARE by_id (varchar) AS SELECT body FROM events WHERE id = $1;
SELECT plan($$EXECUTE by_id ('01HTQW311N1KR5G0Y75M3EF00H')$$);
EXECUTE by_id ('01HTQW311N1KR5G0Y75M3EF00H');
RESET plan_cache_mode;

CREATE TABLE notes (event ulid REFERENCES events ON DELETE CASCADE);
INSERT INTO notes VALUES ('01HTQW311N1KR5G0Y75M3EF00H');
INSERT INTO notes VALUES ('01HTQW311N1KR5G0Y75M3EF00J');
DELETE FROM events WHERE body = 'old';
SELECT count(*) FROM notes;
DROP TABLE notes, events;

-- Each join method, against a join of the uuids
SELECT count(*) AS want FROM samples a JOIN probes b USING (u) \gset
\set join 'SELECT count(*) = ' :want ' AS same FROM samples a JOIN probes b USING (id)'
SET enable_mergejoin = off;
SET enable_nestloop = off;
SELECT trim(p) AS method FROM plan(:'join') p WHERE p ~ '->.*(Join|Loop)';
:join;
SET enable_mergejoin = on;
SET enable_hashjoin = off;
SELECT trim(p) AS method FROM plan(:'join') p WHERE p ~ '->.*(Join|Loop)';
:join;
SET enable_nestloop = on;
SET enable_mergejoin = off;
SELECT trim(p) AS method FROM plan(:'join') p WHERE p ~ '->.*(Join|Loop)';
:join;
RESET ALL;

-- Arrays and JSON
SELECT ids, '7zzzzzzzzzzzzzzzzzzzzzzzzz' = ANY (ids) AS found, array_position(ids, NULL) AS null_at
FROM CAST('{01htqw311n1kr5g0y75m3ef00h, NULL, ffffffffffffffffffffffffffffffff}' AS ulid[]) ids;
SELECT to_jsonb(r) FROM jsonb_to_record('{"id": "01htqw311n1kr5g0y75m3ef00h"}') r (id ulid);

-- A row lands in the same hash partition as its uuid would.
CREATE TABLE hashed (id ulid, u uuid) PARTITION BY HASH (id);
CREATE TABLE hashed_uuid (u uuid) PARTITION BY HASH (u);
CREATE TABLE hashed_0 PARTITION OF hashed FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE hashed_1 PARTITION OF hashed FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO hashed SELECT id, u FROM samples;
SELECT count(*) AS rows, count(*) FILTER (WHERE NOT
	satisfies_hash_partition('hashed_uuid'::regclass, 2, right(tableoid::regclass::text, 1)::integer, u)) AS misplaced
FROM hashed;
DROP TABLE hashed, hashed_uuid;

-- The operators need no search_path.
SET search_path = '';
SELECT n FROM public.samples WHERE id = '7ZZZZZZZZZZZZZZZZZZZZZZZZZ';
