--
-- "id OP t" means what it would on a timestamptz column, however it is planned.
--
SET timezone = 'UTC';

-- Both ends and the middle of the first, the last and some other milliseconds
CREATE TABLE moments AS
SELECT t FROM unnest('{1970-01-01, 1970-01-01 00:00:00.001, 1999-12-31 23:59:59.999, 2000-01-01,
	10889-08-02 05:31:50.654, 10889-08-02 05:31:50.655}'::timestamptz[]) t
UNION ALL SELECT id::timestamptz FROM samples WHERE n BETWEEN 1 AND 4;

CREATE TABLE stamped AS
SELECT row_number() OVER (ORDER BY id)::integer AS n, id, id::timestamptz AS at FROM (
	SELECT make_ulid(t, decode(repeat(byte, 10), 'hex')) FROM moments, unnest('{00, 80, ff}'::text[]) byte
	UNION ALL SELECT id FROM probes) s (id);

CREATE TABLE times AS
SELECT t + us * interval '1 microsecond' AS t FROM moments, unnest('{-1000, -1, 0, 1, 999, 1000}'::integer[]) us
UNION ALL SELECT unnest('{-infinity, 4713-01-01 BC, 294276-12-31, infinity, NULL}'::timestamptz[]);

-- Try every operator, both ways round, plain and negated, with every time as a
-- constant and as a parameter.  The oracle is the same test of the "at" column.
-- That is too many statements to compile each or start a worker for it.
CREATE FUNCTION pg_temp.try_times(source text, OUT tried integer, OUT wrong integer)
LANGUAGE plpgsql SET jit = off SET max_parallel_workers_per_gather = 0 AS $$
DECLARE
	query text;
	t timestamptz;
	want integer[];
	as_constant integer[];
	as_parameter integer[];
BEGIN
	tried := 0;
	wrong := 0;
	FOR query IN
		SELECT format('SELECT array_agg(n ORDER BY n) FROM %%s WHERE %s (%s)', negation, replace(form, '?', op))
		FROM unnest('{<, <=, >, >=}'::text[]) op, unnest('{%2$s ? %3$s, %3$s ? %2$s}'::text[]) form,
			unnest('{"", NOT}'::text[]) negation
	LOOP
		EXECUTE 'PREPARE generic (timestamptz) AS ' || format(query, source, 'id', '$1');
		FOR t IN TABLE times LOOP
			EXECUTE format(query, 'stamped', 'at', quote_nullable(t)) INTO want;
			EXECUTE format(query, source, 'id', quote_nullable(t) || '::timestamptz') INTO as_constant;
			EXECUTE format('EXECUTE generic (%L)', t) INTO as_parameter;
			tried := tried + 1;
			IF as_constant IS DISTINCT FROM want OR as_parameter IS DISTINCT FROM want THEN
				wrong := wrong + 1;
			END IF;
		END LOOP;
		DEALLOCATE generic;
	END LOOP;
END $$;

SET plan_cache_mode = force_generic_plan;
SELECT * FROM pg_temp.try_times('stamped');

CREATE FUNCTION pg_temp.try_index(definition text, OUT indexed boolean, OUT tried integer, OUT wrong integer)
LANGUAGE plpgsql SET enable_seqscan = off AS $$
BEGIN
	CREATE TABLE searched (LIKE stamped) WITH (fillfactor = 10);
	INSERT INTO searched SELECT * FROM stamped ORDER BY n;
	EXECUTE 'CREATE INDEX ON searched USING ' || definition;
	indexed := EXISTS (SELECT FROM plan('SELECT n FROM searched WHERE id < now()') p WHERE p ~ 'Index Cond');
	SELECT * INTO tried, wrong FROM pg_temp.try_times('searched');
	DROP TABLE searched;
END $$;
SELECT definition, r.* FROM unnest(ARRAY[
	'btree (id)',
	'gist (id)',
	'gin (id)',
	'brin (id) WITH (pages_per_range = 1)',
	'brin (id ulid_minmax_multi_ops) WITH (pages_per_range = 1)']) definition, pg_temp.try_index(definition) r;

-- Partitions that meet at, and inside, a millisecond
CREATE TABLE parts (LIKE stamped) PARTITION BY RANGE (id);
CREATE TABLE parts_1 PARTITION OF parts FOR VALUES FROM (MINVALUE) TO (ulid_max('1970-01-01'));
CREATE TABLE parts_2 PARTITION OF parts FOR VALUES FROM (ulid_max('1970-01-01')) TO (ulid_min('2000-01-01'));
CREATE TABLE parts_3 PARTITION OF parts FOR VALUES FROM (ulid_min('2000-01-01')) TO ('7ZZZZZZZZZZZZZZZZZZZZZZZZZ');
CREATE TABLE parts_4 PARTITION OF parts DEFAULT;
INSERT INTO parts TABLE stamped;
SELECT * FROM pg_temp.try_times('parts');

-- As values, where NULL and false differ: rewritten, and (with no column on either side) not
CREATE FUNCTION pg_temp.direct(id ulid, t timestamptz) RETURNS boolean[] LANGUAGE plpgsql
AS 'BEGIN RETURN ARRAY[id < t, id <= t, id > t, id >= t, t > id, t >= id, t < id, t <= id]; END';
SELECT count(*) AS pairs,
	count(*) FILTER (WHERE want <> ARRAY[id < t, id <= t, id > t, id >= t, t > id, t >= id, t < id, t <= id])
		AS rewritten_wrong,
	count(*) FILTER (WHERE want <> pg_temp.direct(id, t)) AS direct_wrong
FROM stamped, times, LATERAL (SELECT ARRAY[at < t, at <= t, at > t, at >= t, t > at, t >= at, t < at,
	t <= at]) w (want);

-- The ends of each range of ids; an empty one runs from all ones to zero.
SELECT count(*) AS wrong FROM stamped, times, unnest('{f, t}'::boolean[]) inclusive
WHERE (id BETWEEN ulid_before_min(t, inclusive) AND ulid_before_max(t, inclusive)) <> (at < t OR inclusive AND at = t)
	OR (id BETWEEN ulid_after_min(t, inclusive) AND ulid_after_max(t, inclusive)) <> (at > t OR inclusive AND at = t);

-- With columns on the time side only
SELECT count(*) AS wrong FROM stamped WHERE EXISTS (SELECT FROM times WHERE
	ARRAY[id < t, id <= t, t < id, t <= id] <> ARRAY[at < t, at <= t, t < at, t <= at] OFFSET 0);

-- As the key of a grouping set it is NULL in the total, which HAVING then drops.
SELECT id > date '1960-01-01' AS key, count(*) FROM stamped
GROUP BY ROLLUP (id > date '1960-01-01') HAVING id > date '1960-01-01';

CREATE FUNCTION pg_temp.modern(ulid) RETURNS boolean LANGUAGE sql STABLE AS $$SELECT $1 > date '1960-01-01'$$;
SELECT pg_temp.modern(id), count(*) FROM stamped GROUP BY ROLLUP (1) HAVING pg_temp.modern(id);
SELECT (id > date '1960-01-01') = true AS key, count(*) FROM stamped
GROUP BY ROLLUP (1) HAVING (id > date '1960-01-01') = true;
SELECT false OR id > date '1960-01-01' AS key, count(*) FROM stamped
GROUP BY ROLLUP (1) HAVING false OR id > date '1960-01-01';

-- A date or a timestamp is in the session's zone: here midnight is 18:15 UTC.
SET timezone = 'Asia/Kathmandu';
SELECT id >= date '2024-01-02' AS date, id >= timestamp '2024-01-02 00:00' AS timestamp
FROM unnest(ARRAY[ulid_max('2024-01-01 18:14:59.999+00'), ulid_min('2024-01-01 18:15+00')]) id;

-- A volatile operand is evaluated once a row.
CREATE TEMP SEQUENCE calls;
SELECT count(*) AS rows FROM stamped WHERE id IS NULL OR id > to_timestamp(-nextval('calls'));
SELECT currval('calls') = count(id) AS once_each FROM stamped;
ALTER SEQUENCE calls RESTART;
SELECT count(*) AS rows FROM stamped WHERE gen_ulid(to_timestamp(nextval('calls') + n)) > timestamptz 'epoch';
SELECT currval('calls') = count(*) AS once_each FROM stamped;
ALTER SEQUENCE calls RESTART;
SELECT count(*) AS rows FROM parts WHERE id > (SELECT to_timestamp(-nextval('calls') - n));
SELECT currval('calls') = count(*) AS once_each FROM parts;

-- So is one that returns a set.
SELECT id >= unnest('{1960-01-01, 2030-01-01}'::timestamptz[]) AS after FROM stamped WHERE n = 1;

DROP TABLE moments, stamped, times, parts;
