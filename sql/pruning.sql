--
-- Partitions by id are pruned by each kind of time, for ulids and for uuids.
--
SET timezone = 'UTC';
SET max_parallel_workers_per_gather = 0;
\pset format unaligned
\pset tuples_only on
CREATE SCHEMA pruned;
SET search_path = pruned, public;

CREATE TABLE ulids (id ulid PRIMARY KEY, n integer, created_at timestamptz GENERATED ALWAYS AS (id::timestamptz) STORED,
	utc timestamp(3) GENERATED ALWAYS AS (id::timestamp) STORED,
	rounded timestamp(0) GENERATED ALWAYS AS (id::timestamp) STORED)
	PARTITION BY RANGE (id);
CREATE DOMAIN key AS uuid;
CREATE TABLE uuids (id key PRIMARY KEY, n integer,
	created_at timestamptz GENERATED ALWAYS AS (id::ulid::timestamptz) STORED,
	utc timestamp(6) GENERATED ALWAYS AS (id::ulid::timestamp) STORED,
	rounded timestamp(0) GENERATED ALWAYS AS (id::ulid::timestamp) STORED)
	PARTITION BY RANGE (id);
CREATE STATISTICS uuids_time ON (id::ulid::timestamptz) FROM uuids;
SELECT count(*) FROM ulid_create_partitions('ulids', 'day', '2024-01-05', '2024-01-01');
SELECT count(*) FROM ulid_create_partitions('uuids', 'day', '2024-01-05', '2024-01-01');

-- Every ten minutes; 2024-01-02 is 01HK3QGM00.
INSERT INTO ulids SELECT make_ulid(to_timestamp(1704067200 + 600 * n), '0123456789'), n FROM generate_series(0, 575) n;
INSERT INTO uuids SELECT id, n FROM ulids;
ANALYZE ulids, uuids;

-- The days whose partitions are read
CREATE FUNCTION days_read(query text) RETURNS text LANGUAGE sql AS $$
	SELECT string_agg(DISTINCT substring(p FROM '_p2024010(\d) '), '')
		FROM plan(query, ', ANALYZE, TIMING OFF') p WHERE p !~ 'never executed'
$$;
SELECT days_read('SELECT * FROM ulids WHERE ' || condition),
	days_read('SELECT * FROM uuids WHERE ' || condition), condition
FROM unnest(ARRAY[
	$$id::ulid = '01HK3QGM0060RK4CSM6MV3EE1S'$$,
	$$id::ulid >= date '2024-01-03'$$,
	$$id::ulid::timestamptz < (SELECT timestamptz '2024-01-02')$$,
	$$created_at >= '2024-01-02' AND created_at < '2024-01-04'$$,
	$$created_at > (SELECT timestamptz 'infinity')$$,
	$$created_at < (SELECT timestamptz '-infinity')$$,
	$$created_at IN ('2024-01-01', '2024-01-04')$$,
	$$(created_at, n) > ('2024-01-04', 0)$$,
	$$created_at::date = '2024-01-02'$$,
	$$(created_at AT TIME ZONE 'Asia/Tokyo')::date = '2024-01-02'$$,
	$$utc::date BETWEEN '2024-01-02' AND '2024-01-03'$$,
	$$utc >= '2024-01-04'$$,
	$$rounded >= '2024-01-04'$$]) condition;

-- Also as members of a UNION ALL
SELECT days_read($$SELECT * FROM (SELECT created_at FROM ulids UNION ALL SELECT id::ulid::timestamptz FROM uuids) u
	WHERE created_at >= '2024-01-04'$$);

-- The default partition keeps its rows: two days' worth, less the one at midnight.
CREATE TABLE rest (LIKE ulids INCLUDING ALL) PARTITION BY RANGE (id);
CREATE TABLE rest_first PARTITION OF rest FOR VALUES FROM (ulid_min('2024-01-01')) TO (ulid_min('2024-01-02'));
CREATE TABLE rest_default PARTITION OF rest DEFAULT;
INSERT INTO rest SELECT id, n FROM ulids;
SELECT count(*) FROM rest WHERE created_at > '2024-01-03' AND (created_at < '2023-01-01' OR created_at IS NOT NULL);

-- They are read one after the other, even beside an index on the time that is no help.
SET enable_sort = off;
CREATE INDEX ON ulids (n, created_at);
SELECT days_read('SELECT * FROM ulids ORDER BY created_at DESC LIMIT 3'),
	days_read('SELECT * FROM uuids ORDER BY created_at LIMIT 3');
SELECT count(*) FROM plan('SELECT * FROM ulids WHERE n = 7 ORDER BY created_at LIMIT 3') p WHERE p ~ 'Sort$';
RESET enable_sort;

-- BRIN on a uuid is searched by uuid's operators.
CREATE TABLE flat AS SELECT id::uuid FROM uuids;
CREATE INDEX ON flat USING brin (id);
SET enable_seqscan = off;
SELECT trim(p) FROM plan('SELECT * FROM flat WHERE id::ulid::timestamptz < now()') p WHERE p ~ 'Index Cond';
RESET enable_seqscan;

-- The partition functions on a uuid.  A CHECK keeps other versions out.
TRUNCATE uuids;
ALTER TABLE uuids ADD CHECK (substr(id::text, 15, 1) = '7');
SELECT ulid_drop_partitions('uuids', '2024-01-04');
SELECT partition, since = '2024-01-04', until = '2024-01-05' FROM ulid_partitions('uuids');
SELECT sqlstate_of(format('INSERT INTO uuids VALUES (%L)', id))
FROM unnest('{018cd1c5-0800-7000-8000-000000000000, 018cd1c5-0800-4000-8000-000000000000}'::uuid[]) id;

SET client_min_messages = warning;
DROP SCHEMA pruned CASCADE;
