--
-- A ulid beside other columns in GiST and GIN
--
CREATE TEMP TABLE bookings (tenant ulid, during int4range,
	EXCLUDE USING gist (tenant WITH =, during WITH &&));
-- Enough rows to split pages on both columns
INSERT INTO bookings SELECT DISTINCT id, int4range(10 * k, 10 * k + 10)
FROM probes, generate_series(1, 100) k WHERE id IS NOT NULL;
SELECT sqlstate_of(format('INSERT INTO bookings VALUES (%L, %L)', tenant, during)) AS sqlstate, during
FROM (SELECT DISTINCT tenant FROM bookings) t, unnest('{"[505,506)", "[1010,1020)"}'::int4range[]) during
GROUP BY 1, 2 ORDER BY 2;

-- With <>, rows that overlap must have the same tenant.
CREATE TEMP TABLE leases (tenant ulid, during int4range,
	EXCLUDE USING gist (during WITH &&, tenant WITH <>));
INSERT INTO leases VALUES ('01HTQW311N1KR5G0Y75M3EF00H', '[1,5)'), ('01HTQW311N1KR5G0Y75M3EF00H', '[2,6)');
SELECT sqlstate_of($$INSERT INTO leases VALUES ('01HTQW311N1KR5G0Y75M3EF00J', '[5,9)')$$);

-- Temporal keys, where the server has them
DO $$
BEGIN
	IF current_setting('server_version_num')::integer >= 180000 THEN
		EXECUTE 'CREATE TEMP TABLE versions (id ulid, valid int4range, PRIMARY KEY (id, valid WITHOUT OVERLAPS))';
		INSERT INTO versions TABLE bookings;
		ASSERT sqlstate_of('INSERT INTO versions SELECT min(id), ''[15,16)'' FROM versions') = '23P01';
		EXECUTE 'CREATE TEMP TABLE uses (id ulid, valid int4range, FOREIGN KEY (id, PERIOD valid) REFERENCES versions)';
		INSERT INTO uses SELECT min(id), '[15,35)' FROM versions;
		ASSERT sqlstate_of('INSERT INTO uses SELECT min(id), ''[0,35)'' FROM versions') = '23503';
	END IF;
END $$;

CREATE TEMP TABLE tagged AS SELECT n, u, id, ARRAY[n % 10] AS tags FROM samples;
CREATE INDEX ON tagged USING gin (id, tags);
SET enable_seqscan = off;
\set query 'SELECT n FROM tagged WHERE id >= ''40000000000000000000000000'' AND tags @> ''{3}'' ORDER BY n'
SELECT trim(p) FROM plan(:'query') p WHERE p ~ 'Index Cond';
SELECT ARRAY(:query) = ARRAY(SELECT n FROM samples
	WHERE u >= '80000000-0000-0000-0000-000000000000' AND n % 10 = 3 ORDER BY n) AS same;
