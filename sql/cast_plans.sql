--
-- Conditions and ordering on an id's time use the id's indexes.
--
SET timezone = 'UTC';
\pset format unaligned
\pset tuples_only on

-- One row a minute for 10 days.  2024-01-02 is 01HK3QGM00, 2024-01-03 is 01HK69XB00.
CREATE TABLE events (id ulid PRIMARY KEY, tenant integer, at timestamptz) WITH (autovacuum_enabled = off);
INSERT INTO events SELECT make_ulid(at, '0123456789'), n % 50, at
FROM generate_series(0, 14399) n, to_timestamp(1704067200 + 60 * n) at;
CREATE INDEX by_tenant ON events (tenant, id);
CREATE VIEW events_v AS SELECT *, id::timestamptz AS created_at FROM events;
CREATE VIEW barrier WITH (security_barrier) AS SELECT * FROM events_v WHERE tenant >= 0;
CREATE TABLE windows AS
SELECT t AS since, t + '1 hour' AS until FROM generate_series(timestamptz '2024-01-02', '2024-01-04', '1 day') t;
VACUUM ANALYZE events, windows;

-- Nothing has loaded the library when each of these is planned.
\connect
EXPLAIN (COSTS OFF) SELECT * FROM events_v WHERE created_at >= now();
\connect
EXPLAIN (COSTS OFF) SELECT * FROM events ORDER BY id::timestamp DESC LIMIT 20;
\connect
EXPLAIN (COSTS OFF) SELECT * FROM events WHERE ulid_epoch_ms(id) < 1;

SET timezone = 'UTC';
SET datestyle = 'ISO';
SET enable_bitmapscan = off;
SET plan_cache_mode = force_generic_plan;

-- How a query gets its rows
CREATE FUNCTION pg_temp.how(query text) RETURNS text LANGUAGE sql AS $$
	SELECT string_agg(trim(p, ' ->'), '; ') FROM plan(query) p WHERE p ~ 'Scan|Cond|Sort$|Removed' AND p !~ 'NOT NULL'
$$;
SELECT condition, pg_temp.how('SELECT * FROM events_v WHERE ' || condition) FROM unnest(ARRAY[
	$$created_at < '2024-01-02'$$,
	$$created_at BETWEEN '2024-01-02' AND '2024-01-03'$$,
	$$created_at = '2024-01-02'$$,
	$$created_at = now()$$,
	$$NOT (now() > created_at)$$,
	$$created_at > current_date$$,
	$$created_at <= date '4000-01-01 BC'$$,
	$$created_at >= localtimestamp$$,
	$$created_at >= (SELECT now()) AND created_at < now()$$,
	$$id::timestamp < '2024-01-02'$$,
	$$id::timestamp < date '2024-01-02'$$,
	$$id::timestamp > localtimestamp$$,
	$$id::timestamp >= current_date$$,
	$$ulid_epoch_ms(id) < 1704153600000$$,
	$$ulid_epoch_ms(id) = pg_backend_pid()$$]) condition;
PREPARE window_of (timestamptz, timestamptz) AS SELECT * FROM events_v WHERE created_at >= $1 AND created_at < $2;
SELECT pg_temp.how($$EXECUTE window_of ('2024-01-02', '2024-01-03')$$);

SET enable_bitmapscan = on;
SELECT pg_temp.how($$SELECT * FROM events_v WHERE created_at = '2024-01-02' OR created_at > now() AND tenant = 1$$);
SET enable_bitmapscan = off;

-- What no index could serve is left as it was written.
SELECT plan('SELECT * FROM events_v WHERE ' || condition) FROM unnest(ARRAY[
	'created_at = clock_timestamp()', 'created_at < at', 'id::timestamp >= now()',
	$$date_trunc('day', created_at) = '2024-01-02'$$, 'id::timestamptz(2) >= now()']) condition;

-- A full join takes no conditions but those it can merge or hash.
SET enable_hashjoin = off;
SELECT trim(p) FROM plan('SELECT * FROM windows FULL JOIN events_v ON created_at = since') p WHERE p ~ 'Join';
RESET enable_hashjoin;

-- A cast that an outer join makes NULL is no longer the id's time: one row passes.
SELECT count(*) FROM events e
LEFT JOIN LATERAL (SELECT e.id::timestamptz AS made FROM windows WHERE since > e.at) l ON true
WHERE e.at >= '2024-01-10' AND (made > '2024-01-01' OR e.at = '2024-01-10');

-- Other statements and wrappings
SELECT query, pg_temp.how(query) FROM unnest(ARRAY[
	'SELECT * FROM barrier WHERE created_at >= now()',
	'SELECT count(*) FROM events_v WHERE created_at >= now() GROUP BY ROLLUP (created_at)',
	'UPDATE events_v SET tenant = 0 WHERE created_at >= now()',
	'DELETE FROM barrier WHERE created_at >= now()',
	'MERGE INTO events USING windows ON id::timestamptz = since WHEN MATCHED THEN DELETE',
	'SELECT * FROM windows LEFT JOIN events_v ON created_at >= since AND created_at < until']) query;

-- A join can hash, or use either side's index.
SELECT pg_temp.how('SELECT * FROM events_v a JOIN events b ON a.created_at = b.at');
CREATE INDEX by_at ON events (at);
SELECT pg_temp.how($$SELECT * FROM events_v a JOIN events b ON a.created_at = b.at
	WHERE a.id = '01HK3QGM0060RK4CSM6MV3EE1S'$$);
SELECT pg_temp.how('SELECT * FROM events_v WHERE created_at IN (SELECT since FROM windows)');

-- Estimates are those of the real column, within a quarter.
SELECT name, estimate(replace(query, '@', 'created_at')) / estimate(replace(query, '@', 'at')) BETWEEN 0.8 AND 1.25
FROM (VALUES
	('window', $$SELECT FROM events_v WHERE @ >= '2024-01-02' AND @ < '2024-01-03'$$),
	('dates', $$SELECT FROM events_v WHERE @ >= date '2024-01-02' AND @ < date '2024-01-03'$$),
	('unknown window', 'SELECT FROM events_v WHERE @ >= (SELECT now()) AND @ < (SELECT now())'),
	('equality', $$SELECT FROM events_v WHERE @ = '2024-01-02'$$),
	('unknown equality', 'SELECT FROM events_v WHERE @ = (SELECT now())'),
	('join to windows', 'SELECT FROM events_v JOIN windows ON @ >= since AND @ < until'),
	('join on equality', 'SELECT FROM events_v JOIN windows ON @ = since'),
	('join of large tables', 'SELECT FROM events_v a JOIN events b ON a.@ = b.at')) cases (name, query);
DROP INDEX by_at;

-- Ordering reads only the rows it needs...
SELECT query, pg_temp.how(query) FROM unnest(ARRAY[
	'SELECT * FROM events_v ORDER BY created_at LIMIT 20',
	'SELECT * FROM events_v ORDER BY created_at DESC, id DESC LIMIT 20',
	'SELECT created_at FROM events_v WHERE tenant = 7 ORDER BY created_at DESC LIMIT 20',
	'SELECT * FROM events_v ORDER BY tenant, created_at LIMIT 20',
	'SELECT min(created_at), max(created_at) FROM events_v',
	'SELECT max(ulid_epoch_ms(id)) FROM events']) query;
SELECT min(created_at), max(created_at) FROM events_v WHERE tenant = 7;

-- ...also where something else decides between ties.
SELECT query, pg_temp.how(query) FROM unnest(ARRAY[
	'SELECT * FROM events_v ORDER BY created_at, id DESC LIMIT 20',
	'SELECT * FROM events_v ORDER BY created_at, tenant LIMIT 20',
	'SELECT * FROM events_v ORDER BY created_at FETCH FIRST 20 ROWS WITH TIES']) query;

-- An ordered query gives the same rows wherever it stands.
CREATE FUNCTION pg_temp.rows_of(query text) RETURNS text[] LANGUAGE plpgsql AS $$
DECLARE
	one record;
	rows text[];
BEGIN
	FOR one IN EXECUTE query LOOP
		rows := rows || one::text;
	END LOOP;
	RETURN rows;
END $$;
CREATE TEMP TABLE copies (n integer);
SELECT form, pg_temp.rows_of(format(form, replace(query, '@', 'created_at')))
	= pg_temp.rows_of(format(form, replace(query, '@', 'at')))
FROM unnest(ARRAY['%s', '%s FOR UPDATE', 'SELECT ARRAY(%s)',
	'SELECT n FROM generate_series(1, 50) n WHERE n NOT IN (%s)',
		'(%1$s) UNION (%1$s) ORDER BY 1', '(%1$s) UNION ALL (%1$s)', 'WITH c AS MATERIALIZED (%s) TABLE c',
		'INSERT INTO copies %s RETURNING n']) form,
	CAST('SELECT tenant FROM events_v ORDER BY @ DESC LIMIT 3' AS text) query;

-- Groups and DISTINCT go by the time, which three ids share here.
CREATE TEMP TABLE tied AS SELECT gen_ulid('2024-01-02') AS id FROM generate_series(1, 3);
SELECT id::timestamptz, count(*) FROM tied GROUP BY 1 ORDER BY 1;
SELECT DISTINCT id::timestamptz FROM tied ORDER BY 1;
SELECT count(*) FROM unnest(ARRAY['SELECT DISTINCT id::timestamptz FROM tied ORDER BY 1',
	'SELECT id::timestamptz, count(*) FROM tied GROUP BY 1 ORDER BY 1']) query, plan(query) p WHERE p ~ 'Key: id$';

-- Row security: the policy's own condition, and the user's
CREATE ROLE regress_ulid_viewer;
GRANT SELECT ON events TO regress_ulid_viewer;
ALTER TABLE events ENABLE ROW LEVEL SECURITY;
CREATE POLICY recent ON events USING (id::timestamptz >= '2024-01-02');
SET ROLE regress_ulid_viewer;
SELECT pg_temp.how($$SELECT * FROM events WHERE id::timestamptz < '2024-01-03'$$);
SELECT count(*) FROM events WHERE id::timestamptz < '2024-01-03';
RESET ROLE;
DROP OWNED BY regress_ulid_viewer;
DROP ROLE regress_ulid_viewer;

\set recent 'SELECT * FROM events_v WHERE created_at >= now() ORDER BY created_at LIMIT 20'
SET ulid.enable_time_rewrite = off;
SELECT pg_temp.how(:'recent');
RESET ulid.enable_time_rewrite;

-- A function that is replaced is no longer taken for the cast.
CREATE FUNCTION impostor(ulid) RETURNS timestamptz IMMUTABLE
LANGUAGE C SUPPORT ulid_time_support AS 'ulid', 'ulid_to_timestamptz';
SELECT count(*) FROM events WHERE impostor(id) < '2024-01-02';
CREATE OR REPLACE FUNCTION impostor(ulid) RETURNS timestamptz IMMUTABLE LANGUAGE plpgsql SUPPORT ulid_time_support
AS $$BEGIN RETURN 'epoch'; END$$;
SELECT count(*) FROM events WHERE impostor(id) < '2024-01-02';
DROP FUNCTION impostor;

-- A predicate on the cast can still be proved, and other indexes on it do no harm.
CREATE INDEX under_cast ON events (tenant) WHERE id::timestamptz < '2024-01-02';
SELECT pg_temp.how($$SELECT tenant FROM events_v WHERE created_at < '2024-01-02' ORDER BY tenant LIMIT 1$$);
DROP INDEX under_cast;
CREATE INDEX by_day ON events (date_trunc('day', id::timestamp), (id::timestamp));
SELECT pg_temp.how(:'recent');
CLUSTER events USING events_pkey;

-- Partitions are pruned, and read in order.
CREATE TABLE days (LIKE events, PRIMARY KEY (id), CHECK (id::timestamptz > '2000-01-01')) PARTITION BY RANGE (id);
CREATE TABLE day_1 PARTITION OF days FOR VALUES FROM (MINVALUE) TO (ulid_min('2024-01-02'));
CREATE TABLE day_2 PARTITION OF days FOR VALUES FROM (ulid_min('2024-01-02')) TO (ulid_min('2024-01-03'));
CREATE TABLE day_3 PARTITION OF days FOR VALUES FROM (ulid_min('2024-01-03')) TO (MAXVALUE);
INSERT INTO days TABLE events;
VACUUM ANALYZE days;
\set day 'SELECT tenant FROM days WHERE id::timestamptz >= ''2024-01-02'' AND id::timestamptz < ''2024-01-03'''
SELECT pg_temp.how(:'day');
SELECT pg_temp.how(replace(:'day', ' ''', ' date '''));
SELECT trim(p) FROM plan('SELECT * FROM days ORDER BY id::timestamptz DESC LIMIT 20', ', ANALYZE, TIMING OFF') p
WHERE p ~ 'Scan';

-- An index on the cast that only one partition has is used there.
CREATE INDEX on_one_day ON day_3 (tenant, (id::timestamptz));
SELECT pg_temp.how($$SELECT * FROM days WHERE tenant = 77 AND id::timestamptz >= '2024-01-05'$$);
DROP INDEX on_one_day;
SELECT pg_temp.how(:'day');

-- A partition key on the cast prunes, and so do children's constraints.
CREATE TABLE by_cast (id ulid) PARTITION BY RANGE ((id::timestamptz));
CREATE TABLE cast_1 PARTITION OF by_cast FOR VALUES FROM (MINVALUE) TO ('2024-01-02');
CREATE TABLE cast_2 PARTITION OF by_cast DEFAULT;
SELECT pg_temp.how($$SELECT * FROM by_cast WHERE id::timestamptz < '2024-01-02'$$);
CREATE TABLE parent (id ulid);
CREATE TABLE child_1 (CHECK (id::timestamptz < '2024-01-02')) INHERITS (parent);
CREATE TABLE child_2 (CHECK (id::timestamptz >= '2024-01-02')) INHERITS (parent);
SELECT pg_temp.how($$SELECT * FROM parent WHERE id::timestamptz < '2024-01-02'$$);

DROP VIEW barrier, events_v;
DROP TABLE events, windows, days, by_cast, parent, child_1, child_2;
