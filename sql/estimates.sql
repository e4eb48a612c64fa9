--
-- Row estimates, against the same condition on an indexed timestamptz column
--
SET timezone = 'UTC';
SET max_parallel_workers_per_gather = 0;
SET plan_cache_mode = force_generic_plan;

-- One row every 15 minutes.  ANALYZE reads all of a table this small, so the
-- statistics are the same on every run.
CREATE TABLE steady (id ulid PRIMARY KEY, at timestamptz, n integer) WITH (autovacuum_enabled = off);
INSERT INTO steady SELECT make_ulid(at, substr(sha256(int4send(n)), 1, 10)), at, n
FROM generate_series(0, 27999) n, CAST(timestamptz '2024-01-01' + n * interval '15 minutes' AS timestamptz) at;
CREATE INDEX ON steady (at);

CREATE FUNCTION pg_temp.derive(name text, query text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
	EXECUTE format('CREATE TEMP TABLE %1$I AS %2$s; CREATE INDEX ON %1$I (id); CREATE INDEX ON %1$I (at)', name, query);
END $$;
SELECT count(pg_temp.derive(name, query)) FROM (VALUES
	('bursty', $$SELECT make_ulid(t, ulid_randomness(id)) AS id, t AS at FROM steady,
		CAST(date_trunc('week', at) + (at - date_trunc('week', at)) / 100 AS timestamptz) t$$),
	('sparse', 'SELECT s.id, s.at FROM steady LEFT JOIN steady s ON s.n = steady.n AND s.n % 3 = 0'),
	('repeats', 'SELECT s.id, s.at FROM steady JOIN steady s ON s.n = steady.n / 20 * 20'),
	('stale', 'SELECT id, at FROM steady WHERE n < 26000'),
	('unanalysed', 'SELECT id, at FROM steady')) t (name, query);

CREATE TEMP TABLE halves (id ulid, at timestamptz) PARTITION BY RANGE (id);
CREATE TEMP TABLE half_1 PARTITION OF halves FOR VALUES FROM (MINVALUE) TO (ulid_min('2024-06-01'));
CREATE TEMP TABLE half_2 PARTITION OF halves FOR VALUES FROM (ulid_min('2024-06-01')) TO (MAXVALUE);
INSERT INTO halves SELECT id, at FROM steady;
CREATE INDEX ON halves (id);
CREATE INDEX ON halves (at);

CREATE TEMP TABLE windows AS SELECT t AS since, t + '1 hour' AS until
FROM generate_series(timestamptz '2024-02-01', '2024-02-10', '1 day') t;

ANALYZE steady, bursty, sparse, repeats, stale, halves, windows;
INSERT INTO stale SELECT id, at FROM steady WHERE n >= 26000;

-- In a case, @ is the column and 03-10 is that day of 2024.  Each is tried with
-- constants, with values that can be estimated, and with some that cannot.
CREATE FUNCTION pg_temp.close_enough(source text, spelling text) RETURNS boolean LANGUAGE sql AS $$
	SELECT estimate(replace(query, '@', 'id')) / estimate(replace(query, '@', 'at'))
		BETWEEN 0.8 AND 1.25
	FROM regexp_replace('SELECT FROM ' || source, '\d\d-\d\d(T\d\d:\d\d)?', format(spelling, '''2024-\&'''), 'g') query
$$;
SELECT name, pg_temp.close_enough(source, 'timestamptz %s') AS constant,
	pg_temp.close_enough(source, 'timestamp %s') AS stable,
	pg_temp.close_enough(source, '(SELECT timestamptz %s)') AS unknown
FROM (VALUES
	('one hour', 'steady WHERE @ >= 03-10 AND @ < 03-10T01:00'),
	('one day', 'steady WHERE @ >= 03-10 AND @ < 03-11'),
	('one month', 'steady WHERE @ BETWEEN 03-01 AND 04-01'),
	('one bound', 'steady WHERE @ < 03-10'),
	('time first', 'steady WHERE 03-10 <= @ AND n >= 0 AND 03-11 > @'),
	('negated', 'steady WHERE NOT (@ >= 01-02)'),
	('the newest rows', 'steady WHERE @ > 10-18'),
	('two windows', 'steady WHERE @ >= 03-10 AND @ < 03-11 OR @ >= 05-10 AND @ < 05-11'),
	('three bounds', 'steady WHERE @ >= 02-01 AND @ < 03-11 AND @ >= 03-10'),
	('under IS TRUE', 'steady WHERE (@ >= 03-10 AND @ < 03-11) IS TRUE'),
	('in HAVING', 'steady GROUP BY n HAVING max(@) >= 03-10 AND max(@) < 03-11'),
	('in a join''s OR', 'steady JOIN windows ON @ >= 03-10 AND @ < 03-11 AND since > 02-05
		OR @ >= 05-10 AND @ < 05-11 AND since < 02-05'),
	('a negated OR', 'steady WHERE NOT (@ < 03-10 OR @ >= 03-11)'),
	('upper bound first', 'steady WHERE @ < 03-11 AND @ < 04-01 AND @ >= 03-10'),
	('an empty window', 'steady WHERE @ >= 03-10 AND @ < 03-09T23:00'),
	('bounds far out of order', 'steady WHERE @ >= 08-10 AND @ < 03-11'),
	('a volatile bound', 'steady WHERE @ >= 03-10 AND @ < 03-11 + random() * interval ''1 s'''),
	('bursts', 'bursty WHERE @ >= 03-11 AND @ < 03-11T01:00'),
	('NULLs', 'sparse WHERE @ >= 03-10 AND @ < 03-12'),
	('repeats', 'repeats WHERE @ >= 03-10 AND @ < 03-12'),
	('since ANALYZE', 'stale WHERE @ >= 10-01'),
	('never analysed', 'unanalysed WHERE @ >= 03-10 AND @ < 03-11'),
	('partitions', 'halves WHERE @ >= 05-31 AND @ < 06-02')) cases (name, source);

-- A day has 96 rows; plain ids as bounds get the same estimate.
SELECT estimate($$SELECT FROM steady WHERE id >= ulid_min('2024-03-10') AND id < ulid_min('2024-03-11')$$)
	BETWEEN 94 AND 98 AS about_96;

-- A volatile id pairs with nothing: it keeps the stock third of the rows.
SELECT estimate($$SELECT FROM steady WHERE id >= ulid_min('2024-01-01') AND id < gen_ulid()$$)
	BETWEEN 9300 AND 9340 AS a_third;

-- A join to windows gets the same flat guess.
SELECT estimate('SELECT FROM steady JOIN windows ON id >= since AND id < until') =
	estimate('SELECT FROM steady JOIN windows ON at >= since AND at < until') AS same;

-- Each arm of an OR is estimated with the id's statistics, at one row.
SELECT top_node($$SELECT n FROM steady WHERE id::timestamptz = '2024-03-10' OR id::timestamptz = '2024-05-10'$$)
	-> 'Plans' -> 0 ->> 'Plan Rows' = '2' AS two_rows_only;

-- A partial index's scan is estimated at the day's 96 rows, whichever of the
-- bounds are in its predicate and in whichever order they are written.
CREATE FUNCTION pg_temp.index_rows(predicate text, condition text) RETURNS float8 LANGUAGE plpgsql
SET enable_indexscan = off SET enable_seqscan = off AS $$
DECLARE
	node json;
BEGIN
	EXECUTE 'CREATE INDEX partial ON unindexed (id) WHERE ' || predicate;
	node := top_node('SELECT FROM unindexed WHERE ' || condition);
	DROP INDEX partial;
	RETURN node -> 'Plans' -> 0 ->> 'Plan Rows';
END $$;
CREATE TEMP TABLE unindexed AS SELECT id FROM steady;
ANALYZE unindexed;
SELECT count(*) AS tried, bool_and(pg_temp.index_rows(predicate, condition) BETWEEN 94 AND 98) AS about_96
FROM (VALUES ($$id >= timestamptz '2024-03-10'$$, $$id < timestamptz '2024-03-11'$$)) b (lower, upper),
	unnest(ARRAY[lower, upper, lower || ' AND ' || upper]) predicate,
	unnest(ARRAY[lower || ' AND ' || upper, upper || ' AND ' || lower]) condition;

-- Each bound's limit is worked out once, however many others there are.
CREATE TEMP SEQUENCE calls;
CREATE FUNCTION pg_temp.counted(n integer) RETURNS timestamptz LANGUAGE plpgsql STABLE
AS $$BEGIN RETURN to_timestamp(1710000000 + n + 0 * nextval('calls')); END$$;
SELECT glue, setval('calls', 1, false) AS start,
	estimate(format('SELECT FROM unindexed WHERE (%s) %s', condition, test)) > 0 AS planned,
	currval('calls') AS calls
FROM (VALUES (' AND ', ''), (' OR ', ''), (' AND ', 'IS TRUE')) v (glue, test),
	LATERAL (SELECT string_agg(format('id >= pg_temp.counted(%s) AND id < pg_temp.counted(%s)', n, n + 1000), glue)
		FROM generate_series(1, 100) n) c (condition);

-- On any other operator, the estimator guesses a third and calls nothing.
CREATE FUNCTION nosy(ulid, ulid) RETURNS boolean LANGUAGE plpgsql STABLE AS $$BEGIN RAISE 'saw %', $1; END$$;
CREATE OPERATOR <<< (LEFTARG = ulid, RIGHTARG = ulid, FUNCTION = nosy, RESTRICT = ulid_ineq_sel);
CREATE OPERATOR <<< (LEFTARG = integer, RIGHTARG = integer, FUNCTION = int4lt, RESTRICT = ulid_ineq_sel);
SELECT estimate($$SELECT FROM steady WHERE id <<< ulid_min('2024-03-10')$$) AS other_function,
	estimate('SELECT FROM steady WHERE n <<< 5') AS other_type;
DROP OPERATOR <<< (ulid, ulid), <<< (integer, integer);
DROP FUNCTION nosy;
DROP TABLE steady;
