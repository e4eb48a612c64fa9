--
-- Each kind of time of an id is served as an indexed timestamptz column is.
--
SET timezone = 'UTC';
SET max_parallel_workers_per_gather = 0;
\pset format unaligned
\pset tuples_only on

-- 20,000 rows over 70 days from 2026-01-01, two to a millisecond.  ANALYZE reads
-- them all.  Each schema has them as "e".
CREATE SCHEMA plain;
CREATE TABLE plain.e WITH (autovacuum_enabled = off) AS
SELECT make_ulid(at, substr(sha256(int4send(n)), 1, 10)) AS id, n % 20 AS tenant, n * 7919 % 1000 AS rank,
	repeat('x', 100) AS body, at AS created_at
FROM generate_series(0, 19999) n, to_timestamp(1767225600 + n / 2 * 600) at ORDER BY 1;
CREATE INDEX ON plain.e (created_at);
CREATE INDEX ON plain.e (tenant, created_at);

CREATE TEMP TABLE designs (name, type, stored) AS
VALUES ('viewed', 'ulid', false), ('stored', 'ulid', true), ('uuid_viewed', 'uuid', false),
	('uuid_stored', 'uuid', true),
	('lower_viewed', 'ulid_lower', false), ('lower_stored', 'ulid_lower', true);
SELECT format('CREATE SCHEMA %1$s;
	CREATE TABLE %1$s.t (id %2$s, tenant integer, rank integer, body text %3$s) WITH (autovacuum_enabled = off);
	INSERT INTO %1$s.t SELECT id, tenant, rank, body FROM plain.e;
	ALTER TABLE %1$s.t ADD PRIMARY KEY (id);
	CREATE INDEX ON %1$s.t (tenant, id);
	CREATE VIEW %1$s.e AS SELECT id::ulid, tenant, rank, body, %4$s created_at FROM %1$s.t;', name, type,
	CASE WHEN stored THEN ', created_at timestamptz GENERATED ALWAYS AS (id::ulid::timestamptz) STORED' END,
	CASE WHEN NOT stored THEN 'id::ulid::timestamptz AS' END)
FROM designs
\set ECHO none
\gexec
\set ECHO all
CREATE STATISTICS uuid_stored.s ON (id::ulid::timestamptz) FROM uuid_stored.t;

CREATE TEMP TABLE spans AS SELECT timestamptz '2026-01-10' + n % 5 * interval '1 day' AS since
FROM generate_series(1, 2000) n;
CREATE TEMP TABLE tenants AS SELECT generate_series(1, 3) AS tenant;
VACUUM ANALYZE plain.e, viewed.t, stored.t, uuid_viewed.t, uuid_stored.t, lower_viewed.t, lower_stored.t, spans,
	tenants;

CREATE TEMP TABLE cases (query) AS SELECT unnest(ARRAY[
	$$SELECT * FROM @ WHERE created_at >= '2026-01-10' AND created_at < '2026-01-11'$$,
	$$SELECT * FROM @ WHERE created_at >= date '2026-01-10' AND created_at < timestamp '2026-01-10 06:00'
		AND tenant = 1$$,
	$$SELECT * FROM @ WHERE created_at >= (SELECT timestamptz '2026-01-10')
		AND created_at < (SELECT timestamptz '2026-01-11')$$,
	$$SELECT * FROM @ WHERE created_at = '2026-01-10'$$,
	$$SELECT * FROM @ WHERE created_at IN ('2026-01-10', '2026-02-10')$$,
	$$SELECT * FROM @ WHERE created_at IN ('2026-01-10', '2026-01-12')$$,
	$$SELECT * FROM @ WHERE created_at = '2026-01-10' OR created_at = '2026-01-12'$$,
	$$SELECT * FROM @ WHERE created_at BETWEEN '2026-01-10' AND '2026-01-11'
		OR created_at BETWEEN '2026-03-01' AND '2026-03-02'$$,
	$$SELECT * FROM @ WHERE created_at < '2026-02-01' ORDER BY created_at DESC LIMIT 20$$,
	$$SELECT * FROM @ ORDER BY created_at DESC, id LIMIT 20$$,
	$$SELECT * FROM @ WHERE tenant = 1 ORDER BY created_at DESC, rank LIMIT 20$$,
	$$SELECT * FROM @ JOIN tenants USING (tenant) ORDER BY created_at, rank DESC LIMIT 20$$,
	$$SELECT * FROM tenants t,
		LATERAL (SELECT * FROM @ WHERE tenant = t.tenant ORDER BY created_at DESC, rank LIMIT 3) l$$,
	$$SELECT DISTINCT created_at FROM @ ORDER BY 1 LIMIT 20$$,
	$$SELECT created_at, sum(rank) FROM @ GROUP BY 1 ORDER BY 1 DESC LIMIT 20$$,
	$$SELECT sum(rank) OVER (ORDER BY created_at) FROM @ ORDER BY created_at LIMIT 20$$,
	$$SELECT * FROM @ ORDER BY created_at DESC FETCH FIRST 17 ROWS WITH TIES$$,
	$$SELECT min(created_at), max(created_at) FROM @$$,
	$$SELECT * FROM @ WHERE (created_at, rank) < ('2026-01-10', 5) ORDER BY created_at DESC, rank DESC LIMIT 20$$,
	$$SELECT * FROM @ WHERE (created_at, rank) < ('2026-01-03', 5)$$,
	$$SELECT * FROM @ WHERE created_at < '2026-01-03' OR created_at = '2026-01-03' AND rank < 5$$,
	$$SELECT * FROM (TABLE @ UNION ALL TABLE @) u WHERE created_at >= '2026-03-10'$$,
	$$SELECT * FROM (TABLE @ UNION ALL TABLE @) u ORDER BY created_at DESC, rank LIMIT 20$$,
	$$SELECT * FROM @ WHERE created_at::timestamptz(3) >= '2026-03-10' ORDER BY created_at::timestamptz(6), rank$$,
	$$SELECT rank FROM (SELECT DISTINCT since FROM spans) s
		JOIN (TABLE @ UNION ALL TABLE @) u ON created_at >= since AND created_at < since + interval '1 hour'$$,
	$$SELECT rank FROM spans JOIN @ ON created_at >= since AND created_at < since + interval '1 hour'$$]);

-- What a query is compared with, where the real column could not serve it as written
ALTER TABLE cases ADD baseline text;
UPDATE cases SET baseline = replace(replace(query, '::timestamptz(3)', ''), '::timestamptz(6)', '');
INSERT INTO cases VALUES
	($$SELECT * FROM @ WHERE created_at < '2026-01-10' OR created_at = '2026-01-10' AND rank < 5
		ORDER BY created_at DESC, rank DESC LIMIT 20$$,
		$$SELECT * FROM @ WHERE (created_at, rank) < ('2026-01-10', 5) ORDER BY created_at DESC, rank DESC LIMIT 20$$),
	($$SELECT * FROM @ WHERE created_at < (SELECT timestamptz '2026-01-10')
		OR created_at = (SELECT timestamptz '2026-01-10') AND rank < 5
		ORDER BY created_at DESC, rank DESC LIMIT 20$$,
		$$SELECT * FROM @ WHERE (created_at, rank) < ('2026-01-10', 5) ORDER BY created_at DESC, rank DESC LIMIT 20$$),
	($$SELECT * FROM @ WHERE created_at::date = '2026-01-10'$$,
		$$SELECT * FROM @ WHERE created_at >= '2026-01-10' AND created_at < '2026-01-11'$$),
	($$SELECT * FROM @ WHERE created_at::date > '2026-03-08'$$, $$SELECT * FROM @ WHERE created_at >= '2026-03-09'$$),
	($$SELECT * FROM @ WHERE (created_at AT TIME ZONE 'Asia/Tokyo')::date BETWEEN '2026-01-10' AND '2026-01-12'$$,
		$$SELECT * FROM @ WHERE created_at >= '2026-01-10 00:00+09' AND created_at < '2026-01-13 00:00+09'$$),
	($$SELECT * FROM @ WHERE id >= timestamptz '2026-03-10'$$, $$SELECT * FROM @ WHERE created_at >= '2026-03-10'$$),
	($$SELECT * FROM @ WHERE id >= timestamp '2026-03-10'$$, $$SELECT * FROM @ WHERE created_at >= '2026-03-10'$$),
	(format('SELECT * FROM @ WHERE id = %L', (SELECT min(id) FROM plain.e)),
		'SELECT * FROM @ ORDER BY created_at LIMIT 1');

CREATE TEMP VIEW measured AS
SELECT name, query, pages(own), estimate(own), top_node(own, ', ANALYZE') ->> 'Actual Rows' AS rows
FROM designs, cases, replace(query, '@', name || '.e') own;
CREATE TEMP TABLE wanted AS
SELECT query, pages(own), estimate(own), top_node(own, ', ANALYZE') ->> 'Actual Rows' AS rows
FROM cases, replace(baseline, '@', 'plain.e') own;
CREATE TEMP TABLE before AS TABLE measured;

-- None reads more than 1.5 times the pages and a few, or is estimated outside 2 times.
SELECT count(*) FROM before;
SELECT name, query, b.pages, w.pages, b.estimate, w.estimate FROM before b JOIN wanted w USING (query)
WHERE b.pages > 1.5 * w.pages + 5 OR b.estimate / w.estimate NOT BETWEEN 0.5 AND 2 OR b.rows <> w.rows;

-- No further index makes one read more, whether or not it is valid or analysed.
CREATE INDEX ON viewed.t (rank, (id::timestamptz));
CREATE INDEX ON viewed.t (rank) WHERE id::timestamptz < '2026-01-02';
CREATE INDEX invalid ON viewed.t ((id::timestamptz));
UPDATE pg_index SET indisvalid = false WHERE indexrelid = 'viewed.invalid'::regclass;
CREATE INDEX by_rank ON stored.t (rank, created_at);
CREATE INDEX ON uuid_viewed.t ((id::ulid::timestamptz));
CREATE INDEX ON uuid_stored.t USING brin (created_at);
SELECT name, query, a.pages, b.pages FROM measured a JOIN before b USING (name, query) WHERE a.pages > b.pages + 1;

-- One on the time is used where it is best.
CREATE TEMP VIEW indexes_used AS
SELECT query, (SELECT string_agg(DISTINCT substring(p FROM '(?:using|Index Scan on) (\w+)'), ' ')
	FROM designs, plan(replace(query, '@', name || '.e')) p WHERE name IN ('viewed', 'stored'))
FROM unnest(ARRAY[
	$$SELECT * FROM @ WHERE rank = 7 AND created_at >= '2026-01-10' AND created_at < '2026-01-30'$$,
	$$SELECT * FROM @ WHERE rank = 7 AND created_at >= date '2026-03-01'$$,
	$$SELECT * FROM @ WHERE rank = 7 ORDER BY created_at DESC LIMIT 1$$]) query;
TABLE indexes_used;
SELECT trim(p) FROM plan($$SELECT * FROM stored.e WHERE rank = 7 AND created_at > '2026-03-01'$$) p
WHERE p ~ 'Index Cond';
SELECT count(*) FROM plan('SELECT * FROM stored.e WHERE rank = 7 ORDER BY created_at DESC LIMIT 1') p WHERE p ~ 'Sort';

-- A long list of times that lie close together is read as one range.
SELECT name, pages(format(query, name)) <= 1.5 * pages(format(query, 'plain')) + 5
FROM designs, format('SELECT * FROM %%s.e WHERE created_at = ANY (%L)',
	ARRAY(SELECT to_timestamp(1767225600 + 1200 * n) FROM generate_series(1, 200) n)) query;

-- A list for a later column of the index does not disturb the order.
CREATE TEMP TABLE listed AS SELECT id, tenant, rank FROM plain.e;
CREATE INDEX ON listed (id, tenant);
VACUUM ANALYZE listed;
SET enable_seqscan = off;
SET enable_bitmapscan = off;
SET enable_sort = off;
SELECT ARRAY(SELECT rank FROM listed WHERE tenant IN (1, 5) ORDER BY id::timestamptz, rank LIMIT 4) =
	ARRAY(SELECT rank FROM plain.e WHERE tenant IN (1, 5) ORDER BY created_at, rank LIMIT 4);
RESET enable_seqscan;
RESET enable_bitmapscan;
RESET enable_sort;

-- A column that is mostly NULL
CREATE TEMP TABLE sparse AS SELECT CASE WHEN rank = 0 THEN id END AS id FROM plain.e;
CREATE INDEX ON sparse (id);
VACUUM ANALYZE sparse;
SELECT pages('SELECT min(id::timestamptz), max(id::timestamptz) FROM sparse') < 8;

-- A constant reaches the other side of a join, and prunes it.
CREATE TEMP TABLE marks (at timestamptz) PARTITION BY RANGE (at);
CREATE TEMP TABLE marks_2025 PARTITION OF marks FOR VALUES FROM ('2025-01-01') TO ('2026-01-01');
CREATE TEMP TABLE marks_2026 PARTITION OF marks FOR VALUES FROM ('2026-01-01') TO ('2027-01-01');
SELECT substring(p FROM 'marks_\d+')
FROM plan($$SELECT FROM viewed.e JOIN marks ON at = created_at WHERE created_at = '2026-01-10'$$) p
WHERE p ~ 'marks_';

-- A join on equal times is estimated as on real columns.
SELECT name, estimate(replace(query, '@', name || '.e')) / estimate(replace(query, '@', 'plain.e')) BETWEEN 0.4 AND 2
FROM unnest('{viewed, stored}'::text[]) name,
	unnest(ARRAY['SELECT FROM spans JOIN @ ON created_at = since',
		'SELECT FROM @ a JOIN @ b USING (created_at)']) query;

SET client_min_messages = warning;
DROP SCHEMA plain, viewed, stored, uuid_viewed, uuid_stored, lower_viewed, lower_stored CASCADE;
