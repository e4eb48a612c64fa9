--
-- Comparisons with time use the key.
--
SET timezone = 'UTC';
SET datestyle = 'ISO';
SET enable_bitmapscan = off;
\pset format unaligned
\pset tuples_only on

-- One row a minute for 20 days.  2024-01-02 is 01HK3QGM00, 2024-01-03 is 01HK69XB00.
CREATE TABLE events (id ulid PRIMARY KEY, at timestamptz);
INSERT INTO events SELECT make_ulid(at, '0123456789'), at
FROM generate_series(timestamptz '2024-01-01', '2024-01-20 23:59', '1 minute') at;
VACUUM ANALYZE events;

-- A constant leaves one bound.
SELECT plan($$SELECT * FROM events WHERE id < timestamptz '2024-01-02'$$);
SELECT plan($$SELECT id FROM events WHERE id BETWEEN timestamptz '2024-01-02' AND timestamptz '2024-01-03'$$);
SELECT plan($$SELECT * FROM events WHERE NOT (timestamptz '2024-01-02' <= id)$$);

SELECT plan($$SELECT * FROM events WHERE id >= timestamptz 'infinity'$$);

-- Times known only at run time
SELECT plan($$SELECT * FROM events WHERE id >= now() - interval '1 hour' ORDER BY id DESC LIMIT 5$$);
SELECT plan($$SELECT * FROM events WHERE id < date '2024-01-02'$$);
SELECT plan($$SELECT * FROM events WHERE id > (SELECT now()) ORDER BY id LIMIT 5$$);
SELECT plan($$SELECT * FROM events WHERE NOT (id >= now()) ORDER BY id DESC LIMIT 5$$);
SELECT plan($$SELECT * FROM events WHERE id > (SELECT clock_timestamp()) ORDER BY id LIMIT 5$$);
SELECT trim(p) FROM plan($$SELECT count(*) FROM events WHERE id >= now() GROUP BY ROLLUP (id >= current_date)$$) p
WHERE p ~ 'Index Cond';
SET plan_cache_mode = force_generic_plan;
PREPARE window_of (timestamptz, timestamptz) AS SELECT count(*) FROM events WHERE id >= $1 AND id < $2;
SELECT plan($$EXECUTE window_of ('2024-01-02', '2024-01-03')$$);
EXECUTE window_of ('2024-01-02', '2024-01-03');

-- A join against a table of windows
CREATE TEMP TABLE windows AS
SELECT t AS since, t + '1 hour' AS until FROM generate_series(timestamptz '2024-01-02', '2024-01-04', '1 day') t;
ANALYZE windows;
SELECT plan('SELECT count(*) FROM windows JOIN events ON id >= since AND id < until');
SELECT count(*) FROM windows JOIN events ON id >= since AND id < until;

-- A volatile time differs from row to row.
SELECT plan($$SELECT * FROM events WHERE id >= clock_timestamp()$$);

-- With columns on the time side only, that side's index serves.
CREATE INDEX ON events (at);
SELECT plan($$SELECT * FROM events WHERE at < '01HK3QGM00ZZZZZZZZZZZZZZZZ'::ulid$$);

-- A partial index is matched through the rewrite.
CREATE INDEX early ON events (at) WHERE id < timestamptz '2024-01-03';
SELECT plan($$SELECT max(at) FROM events WHERE id < timestamptz '2024-01-03'$$);
DROP INDEX early, events_at_idx;

-- A domain
CREATE DOMAIN event_id AS ulid;
ALTER TABLE events ALTER id TYPE event_id;
VACUUM ANALYZE events;
SELECT plan('SELECT * FROM events WHERE id >= now()');
ALTER TABLE events ALTER id TYPE ulid;
DROP DOMAIN event_id;
VACUUM ANALYZE events;

-- Row security
CREATE ROLE regress_ulid_reader;
GRANT SELECT ON events TO regress_ulid_reader;
ALTER TABLE events ENABLE ROW LEVEL SECURITY;
CREATE POLICY on_the_hour ON events USING (extract(minute FROM at) = 0);
SET ROLE regress_ulid_reader;
SELECT p FROM plan('SELECT * FROM events WHERE id >= now()') p WHERE p !~ 'Filter';
EXECUTE window_of ('2024-01-02', '2024-01-03');
RESET ROLE;
DROP OWNED BY regress_ulid_reader;
DROP ROLE regress_ulid_reader;

-- Functions of the same name change nothing, and no search_path is needed.
CREATE SCHEMA decoy;
CREATE FUNCTION decoy.ulid_boundary(timestamptz, boolean) RETURNS ulid_boundary
LANGUAGE sql IMMUTABLE RETURN '0'::ulid_boundary;
SET search_path = decoy, public;
SELECT count(*) FROM events WHERE id >= date '2024-01-20';
SET search_path = '';
SELECT public.plan('SELECT * FROM public.events WHERE id >= now()');
RESET search_path;
DROP SCHEMA decoy CASCADE;

-- Partitions are pruned at plan time, at start-up and while running.
CREATE TABLE days (LIKE events) PARTITION BY RANGE (id);
CREATE TABLE day_1 PARTITION OF days FOR VALUES FROM (ulid_min('2024-01-01')) TO (ulid_min('2024-01-02'));
CREATE TABLE day_2 PARTITION OF days FOR VALUES FROM (ulid_min('2024-01-02')) TO (ulid_min('2024-01-03'));
CREATE TABLE day_3 PARTITION OF days FOR VALUES FROM (ulid_min('2024-01-03')) TO (ulid_min('2024-01-04'));
CREATE FUNCTION pg_temp.scans(condition text) RETURNS SETOF text LANGUAGE sql AS $$
	SELECT trim(p) FROM plan('SELECT * FROM days WHERE ' || condition, ', ANALYZE, TIMING OFF') p
	WHERE p ~ 'Scan|Removed'
$$;
SELECT pg_temp.scans($$id >= timestamptz '2024-01-02' AND id < timestamptz '2024-01-03'$$);
SELECT pg_temp.scans($$id >= date '2024-01-02' AND id < date '2024-01-03'$$);
SELECT pg_temp.scans($$id >= (SELECT timestamptz '2024-01-03')$$);
SELECT pg_temp.scans($$id <= (SELECT timestamptz '2024-01-01 23:59:59.9999')$$);
SELECT pg_temp.scans($$id > (SELECT timestamptz '2024-01-02 23:59:59.999')$$);

-- Subqueries nested 14 deep are planned once each.
WITH RECURSIVE nested (depth, query) AS (
	SELECT 0, 'SELECT now()'
	UNION ALL SELECT depth + 1, format('SELECT at FROM events WHERE id >= (%s) LIMIT 1', query) FROM nested
		WHERE depth < 14)
SELECT count(*) FROM nested, plan(query) p WHERE depth = 14 AND p ~ 'InitPlan';

-- The last hour is 60 of 28,800 keys, and a GIN scan reads no others.
CREATE TABLE inverted AS SELECT id FROM events;
CREATE INDEX ON inverted USING gin (id);
RESET enable_bitmapscan;
SET enable_seqscan = off;
SELECT pages($$SELECT FROM inverted WHERE id >= timestamp '2024-01-20 23:00'$$) < 30;

DROP TABLE events, days, inverted;
