--
-- Tables and queries that break what planner code could carelessly assume
--
SET timezone = 'UTC';
SET datestyle = 'ISO';
SET max_parallel_workers_per_gather = 0;
\pset format unaligned
\pset tuples_only on

-- Row n is from n minutes after the start of 2024, so a day has 1,440 rows.
-- VACUUM can mark a temporary table's pages whatever other sessions do.
CREATE TEMP TABLE e (id ulid PRIMARY KEY, n integer,
	created_at timestamptz GENERATED ALWAYS AS (id::timestamptz) STORED);
INSERT INTO e SELECT (timestamptz '2024-01-01' + n * interval '1 min')::ulid, n FROM generate_series(1, 20000) n;
CREATE TEMP TABLE kinds (n integer PRIMARY KEY);
VACUUM ANALYZE e, kinds;
CREATE FUNCTION pg_temp.has(query text, pattern text) RETURNS boolean LANGUAGE sql
RETURN EXISTS (SELECT FROM plan(query) line WHERE line ~ pattern);

-- The newest index entry leads to a row version from before the ids were filled in.
CREATE TEMP TABLE filled AS SELECT generate_series(1, 10) AS n;
ALTER TABLE filled ADD id ulid;
UPDATE filled SET id = gen_ordered_ulid();
ALTER TABLE filled ADD PRIMARY KEY (id);
ANALYZE filled;
SELECT count(*) FROM filled WHERE id::timestamptz > now() + interval '1 hour';

-- A subquery passes on the outer table's column.  Only the last of the 30 days is
-- in July, and it joins every row.
CREATE TEMP TABLE later (LIKE e INCLUDING ALL);
INSERT INTO later (id) SELECT (timestamptz '2024-06-01' + n * interval '1 day')::ulid FROM generate_series(1, 30) n;
CREATE TEMP TABLE narrow AS SELECT n, n AS m, timestamptz '2024-01-01' AS at FROM generate_series(1, 100) n;
ANALYZE later, narrow;
SELECT count(*) FROM later LEFT JOIN LATERAL (SELECT later.created_at AS t FROM e) s ON true WHERE s.t >= '2024-07-01';
SELECT count(*) FROM narrow LEFT JOIN LATERAL (SELECT narrow.at, later.created_at FROM later) s ON true
WHERE s.at::date = '2024-01-01';

-- A parent in which the column is ordinary can overwrite a child's generated time.
-- The server may one day work the time out again instead, so both counts are compared.
CREATE TEMP TABLE elder (id ulid);
CREATE TEMP TABLE middle () INHERITS (elder);
CREATE TEMP TABLE heir (at timestamptz GENERATED ALWAYS AS (id::timestamptz) STORED, PRIMARY KEY (id))
INHERITS (middle);
INSERT INTO heir VALUES (gen_ulid('2025-01-01'));
SET enable_seqscan = off;
SELECT count(*) FROM heir WHERE at = '2025-01-01';
SET client_min_messages = warning;
ALTER TABLE elder ADD at timestamptz;
UPDATE elder SET at = '2030-01-01';
SELECT (SELECT count(ctid) FROM heir WHERE at = '2030-01-01') = count(ctid) FROM heir WHERE at + '0 s' = '2030-01-01';

-- The same holds if the new column merges into the middle table's, which tells the
-- child of no change.  A plan from before that must not be used again.
CREATE TEMP TABLE root (id ulid);
CREATE TEMP TABLE branch (at timestamptz GENERATED ALWAYS AS (id::timestamptz) STORED) INHERITS (root);
CREATE TEMP TABLE leaf (PRIMARY KEY (id)) INHERITS (branch);
INSERT INTO leaf VALUES (gen_ulid('2025-01-01'));
PREPARE overwritten AS
SELECT (SELECT count(ctid) FROM leaf WHERE at = '2030-01-01') = count(ctid) FROM leaf WHERE at + '0 s' = '2030-01-01';
EXECUTE overwritten;
ALTER TABLE root ADD at timestamptz;
UPDATE root SET at = '2030-01-01';
EXECUTE overwritten;
RESET enable_seqscan;

-- A partition has its columns in reverse, so the first is its ninth generated time.
SELECT string_agg(item, ', ' ORDER BY n) AS rising, string_agg(item, ', ' ORDER BY n DESC) AS falling
FROM generate_series(1, 9) n, format('t%s timestamptz GENERATED ALWAYS AS (id::timestamptz) STORED', n) item \gset
CREATE TEMP TABLE nine (id ulid, :rising) PARTITION BY RANGE (id);
CREATE TEMP TABLE nine_all (id ulid, :falling);
ALTER TABLE nine ATTACH PARTITION nine_all DEFAULT;
INSERT INTO nine VALUES (gen_ulid('2025-01-01'));
SELECT count(*) FROM nine WHERE t1 = '2025-01-01';

-- In a zone that is NULL, every day is NULL.
SELECT count(*) FROM e WHERE (created_at AT TIME ZONE current_setting('app.zone', true))::date IS NULL;

-- A user's cast reads milliseconds from 1970 as microseconds from 2000, so these
-- 1.704e12 are 19.7 days.
BEGIN;
CREATE CAST (bigint AS timestamptz) WITHOUT FUNCTION;
SELECT count(*) FROM e WHERE ulid_epoch_ms(id)::timestamptz::date = '2000-01-20';
ROLLBACK;

-- The server removes this join, and with it the need for any column.
SELECT count(*) FROM e LEFT JOIN kinds USING (n) WHERE created_at::date IN ('2024-01-02', '2024-01-09');

-- A filter on the generated column keeps a scan index-only, with no node above it.
-- The rows are those after the midnight of the 14th, which is row 18,720.
\set filtered 'SELECT count(*) FROM e WHERE id > ulid_max(''2024-01-14'')'
\set filtered :filtered ' AND (id > ulid_min(''2024-01-10'') OR created_at < ''2024-01-02'')'
:filtered;
\set one_day 'SELECT count(*) FROM e WHERE created_at::date = ''2024-01-02'''
SELECT pg_temp.has(:'one_day', 'Index Only Scan'), pg_temp.has(:'one_day', 'ulid time');
:one_day;

-- The node goes backwards, and tells WHERE CURRENT OF its row.
\set first_rows 'SELECT created_at FROM e WHERE created_at < ''2024-01-01 00:10'''
SELECT pg_temp.has(:'first_rows', 'ulid time');
BEGIN;
DECLARE walk CURSOR FOR :first_rows;
MOVE 3 walk;
FETCH PRIOR walk;
DELETE FROM e WHERE CURRENT OF walk RETURNING n;
ROLLBACK;
VACUUM e;

-- The key serves a precision, a self-join that the server may remove, and a field of a whole row.
SELECT pages(query) < 50 FROM unnest(ARRAY[
	'SELECT * FROM e ORDER BY id::timestamp(6) DESC LIMIT 20',
	'SELECT * FROM e ORDER BY created_at::timestamptz(6) DESC LIMIT 20',
	$$SELECT * FROM e WHERE created_at < '2024-01-01 00:10' AND id IN (SELECT id FROM e WHERE n > 0)$$,
	$$SELECT * FROM e WHERE n > 0 AND id IN (SELECT id FROM e WHERE created_at < '2024-01-01 00:10')$$,
	$$SELECT (e).n FROM (SELECT e FROM e) s WHERE (e).created_at < '2024-01-01 00:10'$$]) query;

-- Partitionwise joins.  Tenant 7 has rows 13,007 to 19,907 from the 10th on, and
-- tenant 40 has rows 1,440 and 8,640.
CREATE TEMP TABLE tenants (tenant integer PRIMARY KEY, name text) PARTITION BY HASH (tenant);
CREATE TEMP TABLE tenants_0 PARTITION OF tenants FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TEMP TABLE tenants_1 PARTITION OF tenants FOR VALUES WITH (MODULUS 2, REMAINDER 1);
CREATE TEMP TABLE h (tenant integer, id ulid, created_at timestamptz GENERATED ALWAYS AS (id::timestamptz) STORED,
	PRIMARY KEY (tenant, id)) PARTITION BY HASH (tenant);
CREATE TEMP TABLE h_0 PARTITION OF h FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TEMP TABLE h_1 PARTITION OF h FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO tenants SELECT n, 'n' || n FROM generate_series(0, 99) n;
INSERT INTO h SELECT n % 100, id FROM e;
VACUUM ANALYZE tenants, h;
SET enable_partitionwise_join = on;
SELECT count(*) FROM tenants JOIN h USING (tenant) WHERE name = 'n7' AND created_at >= '2024-01-10';
SELECT count(created_at) FROM tenants JOIN h USING (tenant) WHERE name = 'n7' AND created_at >= '2024-01-10';
SELECT count(*) FROM tenants JOIN h USING (tenant)
WHERE name = 'n40' AND id::timestamptz IN ('2024-01-02', '2024-01-07');
RESET enable_partitionwise_join;

-- Under grouping sets a view's columns are placeholders.  One alias's condition
-- must not prune the other: rows 18,720 to 20,000 each have a partner.
CREATE TEMP TABLE parted (LIKE e INCLUDING ALL) PARTITION BY RANGE (id);
CREATE TEMP TABLE parted_old PARTITION OF parted FOR VALUES FROM (MINVALUE) TO (ulid_min('2024-01-14'));
CREATE TEMP TABLE parted_new PARTITION OF parted FOR VALUES FROM (ulid_min('2024-01-14')) TO (MAXVALUE);
INSERT INTO parted SELECT id, n FROM e;
ANALYZE parted;
SELECT count(*) FROM (SELECT n, id::timestamptz AS at FROM parted) a JOIN parted b ON b.n = a.n - 2000
WHERE a.at >= '2024-01-14' GROUP BY ROLLUP (a.n > 0);

-- A list reads no more than the whole table where the id is not the index's first column.
CREATE TEMP TABLE many (tenant integer, id ulid, body text, PRIMARY KEY (tenant, id));
INSERT INTO many SELECT n % 5000, id, repeat('x', 200) FROM e;
VACUUM ANALYZE many;
SELECT format('SELECT count(*) FROM many WHERE id::timestamptz = ANY (%L)',
	ARRAY(SELECT timestamptz '2024-01-01' + n * interval '66 min' FROM generate_series(1, 300) n)) AS listed \gset
:listed;
SELECT pages(:'listed') <= relpages FROM pg_class WHERE oid = 'many'::regclass;

-- Only the first 32 expressions count as times, and the rest still give their rows.
-- These zones are behind UTC, so there the first midnight is still on the 1st.
SELECT 'SELECT count(*) FROM e WHERE n = 1440 AND ' || string_agg(format(
	$$(created_at AT TIME ZONE 'UTC+%s:%s')::date = '2024-01-01'$$, n / 50 + 1, n % 50 + 10), ' AND ') AS zones
FROM generate_series(1, 100) n \gset
:zones;

-- A domain's check never sees a row that a policy hides.  Row 1 passes both.
BEGIN;
CREATE INDEX ON e USING brin (id);
ALTER TABLE e ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON e USING (n = 1);
CREATE ROLE regress_ulid_reader;
GRANT SELECT ON e TO regress_ulid_reader;
CREATE DOMAIN pg_temp.told AS timestamptz CHECK (VALUE = '2024-01-01 00:01');
SET LOCAL ROLE regress_ulid_reader;
SET LOCAL enable_seqscan = off;
SET LOCAL enable_indexscan = off;
SELECT count(*) FROM e
WHERE created_at::pg_temp.told::timestamptz(3) < '2024-01-05'
	OR created_at::pg_temp.told::timestamptz(3) > '2024-01-06';

-- Nor is the check skipped for the rows that a search would have left out.
RESET ROLE;
SELECT sqlstate_of($$SELECT count(*) FROM e WHERE created_at::pg_temp.told < '2024-01-01'$$);
ROLLBACK;
