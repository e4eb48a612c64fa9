-- The tables for generated queries.  Each in schema "tested" has a twin in
-- "witness" with no ulid and no index, and the time in real columns.
SET timezone = 'UTC';
CREATE SCHEMA tested;
CREATE SCHEMA witness;

-- Both ends of the range, the server's epoch, and nights on which Havana's
-- clocks skip and repeat midnight
CREATE TABLE moments AS
SELECT t FROM unnest('{1970-01-01, 1970-01-01 00:00:00.001, 1999-12-31 23:59:59.999, 2000-01-01,
	2024-01-01 18:15, 2024-01-02, 2024-01-02 00:00:00.001, 2024-03-10 04:59:59.999, 2024-03-10 05:00,
	2024-11-03 04:00, 2024-11-03 05:00, 10889-08-02 05:31:50.654, 10889-08-02 05:31:50.655}'::timestamptz[]) t
UNION ALL SELECT date_trunc('day', now()) + n * interval '10 days' FROM unnest('{-1, 1}'::integer[]) n;

CREATE TABLE times AS
SELECT t + us * interval '1 microsecond' AS t FROM moments, unnest('{-1000, -1, 0, 0, 1, 999, 1000}'::integer[]) us
UNION ALL SELECT unnest('{-infinity, 4000-01-01 BC, 294000-12-31, infinity, NULL}'::timestamptz[]);

CREATE TABLE originals AS
SELECT n::integer, (n % 4)::integer AS g, (SELECT t FROM times ORDER BY md5(t::text || n) NULLS FIRST LIMIT 1) AS ts,
	(lpad(to_hex(ms), 12, '0') || repeat(byte, 10))::uuid AS id, t AS at, t AT TIME ZONE 'UTC' AS utc, ms
FROM (SELECT row_number() OVER (ORDER BY t, byte) AS n, t, byte, (extract(epoch FROM t) * 1000)::bigint AS ms
	FROM (TABLE moments UNION ALL SELECT NULL) m, unnest('{00, 80, 80, ff}'::text[]) byte) s;

CREATE TABLE spans AS SELECT (row_number() OVER ())::integer AS n, t AS ts
FROM (SELECT t FROM times ORDER BY md5(t::text) NULLS FIRST LIMIT 6) s;
INSERT INTO spans VALUES (7, '2024-01-02'), (8, 'infinity');
CREATE INDEX ON spans (ts);

CREATE DOMAIN event_id AS ulid;
CREATE TABLE tested.parted (n integer, g integer, ts timestamptz, id ulid) PARTITION BY RANGE (id);
CREATE TABLE parted_1 PARTITION OF tested.parted FOR VALUES FROM (MINVALUE) TO (ulid_max('1970-01-01'));
CREATE TABLE parted_2 PARTITION OF tested.parted FOR VALUES FROM (ulid_max('1970-01-01')) TO (ulid_min('2000-01-01'));
CREATE TABLE parted_3 PARTITION OF tested.parted FOR VALUES FROM (ulid_min('2024-01-02')) TO ('7ZZZZZZZZZZZZZZZZZZZZZZZZZ');
CREATE TABLE parted_4 PARTITION OF tested.parted DEFAULT;

DO $$
DECLARE
	name text;
	definition text;
BEGIN
	FOR name, definition IN VALUES ('heap', '(n)'), ('btree', '(id)'), ('tenant', '(g, id DESC)'),
		('gist', 'USING gist (id)'), ('gin', 'USING gin (id)'), ('domain', '(id)'), ('parted', '(id)'),
		('brin', 'USING brin (id) WITH (pages_per_range = 1)'),
		('multi', 'USING brin (id ulid_minmax_multi_ops) WITH (pages_per_range = 1)'),
		('partial', $i$(id) WHERE id >= timestamptz '2024-01-02'$i$), ('expression', '((id::timestamptz))')
	LOOP
		EXECUTE format('CREATE TABLE witness.%1$I AS TABLE originals;
			CREATE TABLE IF NOT EXISTS tested.%1$I (n integer, g integer, ts timestamptz, id %2$s) WITH (fillfactor = 10);
			INSERT INTO tested.%1$I SELECT n, g, ts, id::ulid FROM originals ORDER BY n;
			CREATE INDEX ON tested.%1$I %3$s',
			name, CASE name WHEN 'domain' THEN 'event_id' ELSE 'ulid' END, definition);
	END LOOP;
END $$;

CREATE VIEW tested.barrier WITH (security_barrier) AS SELECT * FROM tested.btree WHERE n % 7 > 0;
CREATE VIEW witness.barrier AS SELECT * FROM originals WHERE n % 7 > 0;

CREATE FUNCTION tested.since(ulid, timestamptz) RETURNS boolean LANGUAGE sql STABLE AS 'SELECT $1 >= $2';
CREATE FUNCTION witness.since(timestamptz, timestamptz) RETURNS boolean LANGUAGE sql STABLE AS 'SELECT $1 >= $2';
CREATE FUNCTION volatile(t timestamptz) RETURNS timestamptz LANGUAGE plpgsql AS 'BEGIN RETURN t; END';
ANALYZE;

-- The rows of a statement with two parameters, whose changes are then undone
CREATE FUNCTION outcome(schema text, settings text, statement text, arguments text, ordered boolean)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
	rows text[] := ARRAY[]::text[];
	one record;
BEGIN
	DEALLOCATE ALL;
	EXECUTE format('SET LOCAL search_path = %I, public; %s', schema, settings);
	EXECUTE 'PREPARE generated (timestamptz, timestamptz) AS ' || statement;
	FOR one IN EXECUTE format('EXECUTE generated (%s)', arguments) LOOP
		rows := rows || one::text;
	END LOOP;
	RAISE SQLSTATE 'UNDO0';
EXCEPTION
	WHEN SQLSTATE 'UNDO0' THEN
		RETURN CASE WHEN ordered THEN rows ELSE ARRAY(SELECT unnest(rows) ORDER BY 1) END;
	WHEN OTHERS THEN
		RETURN format('error in %s: %s', schema, SQLERRM);
END $$;
