-- The tables for generated queries.  Each in schema "base" has a view in "tested",
-- and a twin in "witness" with no ulid and no index, and the time in real columns.
SET timezone = 'UTC';
CREATE SCHEMA base;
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

-- Within a millisecond, neither n nor g is in the order of the ids.
CREATE TABLE originals AS
SELECT n::integer, (n * 7 % 11 % 4)::integer AS g,
	(SELECT t FROM times ORDER BY md5(t::text || n) NULLS FIRST LIMIT 1) AS ts,
	(lpad(to_hex(ms), 12, '0') || repeat(byte, 10))::uuid AS id, t AS at, t AT TIME ZONE 'UTC' AS utc, ms,
	t AS made, t AT TIME ZONE 'UTC' AS made_utc
FROM (SELECT row_number() OVER (ORDER BY t, md5(t::text || byte)) AS n, t, byte,
	(extract(epoch FROM t) * 1000)::bigint AS ms
	FROM (TABLE moments UNION ALL SELECT NULL) m, unnest('{00, 80, 80, ff}'::text[]) byte
	UNION ALL SELECT 100 + i, '2024-01-02', to_hex(16 + i * 37 % 200), 1704153600000 FROM generate_series(1, 20) i) s;

CREATE TABLE spans AS SELECT (row_number() OVER ())::integer AS n, t AS ts
FROM (SELECT t FROM times ORDER BY md5(t::text) NULLS FIRST LIMIT 6) s;
INSERT INTO spans VALUES (7, '2024-01-02'), (8, 'infinity');

-- Each row's text can be read only as the type that its kind names.
ALTER TABLE spans ADD kind text, ADD value text;
UPDATE spans SET (kind, value)
	= (CASE n % 2 WHEN 0 THEN 'time' ELSE 'age' END, CASE n % 2 WHEN 0 THEN '2024-01-02' ELSE '2 days' END);
CREATE INDEX ON spans (ts);

-- The server removes an unused left join to "kinds", and can join "groups" to
-- "hashed" one partition at a time.
CREATE TABLE kinds (g integer PRIMARY KEY);
INSERT INTO kinds VALUES (0), (1), (3);
CREATE TABLE groups (g integer PRIMARY KEY, ts timestamptz) PARTITION BY HASH (g);
CREATE TABLE groups_0 PARTITION OF groups FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE groups_1 PARTITION OF groups FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO groups VALUES (0, '2024-01-02'), (1, '2000-01-01'), (2, '2024-11-03 04:00'), (3, NULL);

CREATE DOMAIN event_id AS ulid;
CREATE DOMAIN event_uuid AS uuid;

-- "made" is a stored generated column, or else the view's.  Some partitions end
-- inside a millisecond.
DO $$
DECLARE
	name text;
	type text;
	stored boolean;
	indexes text[];
	index text;
	schema text;
	made constant text := ', made timestamptz GENERATED ALWAYS AS (id::ulid::timestamptz) STORED,
		made_utc timestamp(3) GENERATED ALWAYS AS (id::ulid::timestamp) STORED';
BEGIN
	FOR name, type, stored, indexes IN VALUES
		('heap', 'ulid', false, ARRAY['(n)']),
		('btree', 'ulid', false, '{(id)}'),
		('tenant', 'ulid', false, '{"(g, id DESC, n)"}'),
		('pairs', 'ulid', false, '{"(id DESC NULLS LAST, g)"}'),
		('gist', 'ulid', false, '{USING gist (id)}'),
		('gin', 'ulid', false, '{USING gin (id)}'),
		('domain', 'event_id', false, '{(id)}'),
		('parted', 'ulid', false, '{(id)}'),
		('brin', 'ulid', false, '{USING brin (id) WITH (pages_per_range = 1)}'),
		('multi', 'ulid', false, '{USING brin (id ulid_minmax_multi_ops) WITH (pages_per_range = 1)}'),
		('partial', 'ulid', false,
			$i${(id) WHERE id >= timestamptz '2024-01-02', (g) WHERE id::timestamptz < '2024-01-02'}$i$),
		('expression', 'ulid', false, '{((id::timestamptz)), "(g, (id::timestamp))", "(id, (g::text), (n + 1))"}'),
		('stored', 'ulid', true, '{(id), "(g, id)"}'),
		('stored_indexed', 'ulid', true,
			$i${"(n, id)", (made), "(g, made_utc DESC)", (g) WHERE made >= '2024-01-02'}$i$),
		('stored_parted', 'ulid', true, '{(id)}'),
		('odd_parted', 'ulid', true, '{(id)}'),
		('far_parted', 'ulid', true, '{}'),
		('uuids', 'uuid', false, '{(id), "(g, id DESC)"}'),
		('uuids_brin', 'uuid', false, '{USING brin (id) WITH (pages_per_range = 1), ((id::ulid))}'),
		('uuids_stored', 'event_uuid', true, '{(id)}'),
		('uuids_parted', 'uuid', true, '{(id)}'),
		('lower', 'ulid_lower', true, '{(id), "(g, id)"}'),
		('lower_brin', 'ulid_lower', false, '{USING brin (id) WITH (pages_per_range = 1), USING gist (id)}'),
		('lower_parted', 'ulid_lower', true, '{(id)}'),
		('nested', 'ulid', true, '{(id), "(g, id)"}'),
		('veiled', 'ulid', true, '{(id), "(g, id)"}'),
		('guarded', 'ulid', true, '{(id), "(g, id)"}'),
		('guarded_cast', 'uuid', false, '{(id), USING brin (id)}'),
		('guarded_parted', 'ulid', true, '{(id)}'),
		('guarded_brin', 'ulid', true, '{(id), USING brin (id)}'),
		('keyed', 'ulid', true, '{(id)}'),
		('keyed_cast', 'ulid', false, '{(id)}'),
		('hashed', 'ulid', true, '{"(g, id)"}'),
		('backfilled', 'ulid', true, '{(id)}'),
		('churned', 'ulid', true, '{(id), "(g, id)"}')
	LOOP
		type := coalesce(to_regtype(type)::text, 'ulid');	-- before the update
		EXECUTE format('CREATE TABLE base.%I (n integer, g integer, ts timestamptz, id %s %s) %s', name, type,
			CASE WHEN stored THEN made END, CASE WHEN name ~ 'parted' THEN 'PARTITION BY RANGE (id)'
				WHEN name = 'nested' THEN 'PARTITION BY LIST (g)'
				WHEN name = 'hashed' THEN 'PARTITION BY HASH (g)'
				ELSE 'WITH (fillfactor = 10, autovacuum_enabled = off)' END);
		IF name = 'hashed' THEN
			CREATE TABLE hashed_0 PARTITION OF base.hashed FOR VALUES WITH (MODULUS 2, REMAINDER 0);
			CREATE TABLE hashed_1 PARTITION OF base.hashed FOR VALUES WITH (MODULUS 2, REMAINDER 1);
		ELSIF name = 'nested' THEN
			CREATE TABLE nested_1 PARTITION OF base.nested FOR VALUES IN (1) PARTITION BY RANGE (id);
			CREATE TABLE nested_2 PARTITION OF base.nested DEFAULT PARTITION BY RANGE (id);
			FOR i IN 1..2 LOOP
				EXECUTE format($p$
					CREATE TABLE %1$s_a PARTITION OF %1$s FOR VALUES FROM (MINVALUE) TO (ulid_min('2024-01-02'));
					CREATE TABLE %1$s_b PARTITION OF %1$s DEFAULT$p$, 'nested_' || i);
			END LOOP;
		ELSIF name ~ 'parted' THEN
			EXECUTE format($p$
				CREATE TABLE %1$s_1 PARTITION OF base.%1$s FOR VALUES FROM (MINVALUE) TO (ulid_max('1970-01-01'));
				CREATE TABLE %1$s_2 PARTITION OF base.%1$s
					FOR VALUES FROM (ulid_max('1970-01-01')) TO (ulid_min('2000-01-01'));
				CREATE TABLE %1$s_3 PARTITION OF base.%1$s
					FOR VALUES FROM (ulid_min('2024-01-02')) TO ('01HK3QGM00G000000000000000'::ulid);
				CREATE TABLE %1$s_4 PARTITION OF base.%1$s
					FOR VALUES FROM ('01HK3QGM00G000000000000000'::ulid) TO ('7ZZZZZZZZZZZZZZZZZZZZZZZZZ'::ulid);
				CREATE TABLE %1$s_5 PARTITION OF base.%1$s DEFAULT$p$, name);
		END IF;
		EXECUTE format('INSERT INTO base.%1$I SELECT n, g, ts, id::ulid FROM originals ORDER BY n;
			CREATE VIEW tested.%1$I WITH (security_invoker) AS SELECT n, g, ts, id::ulid, %2$s FROM base.%1$I;
			CREATE TABLE witness.%1$I AS TABLE originals',
			name, CASE WHEN stored THEN 'made, made_utc'
				ELSE 'id::ulid::timestamptz AS made, id::ulid::timestamp(3) AS made_utc' END);

		-- Each row's first version has no id.  With room to spare in its page, the
		-- server does not clear that version away.
		IF name = 'backfilled' THEN
			TRUNCATE base.backfilled;
			INSERT INTO base.backfilled SELECT n, g, ts FROM originals ORDER BY n;
			ALTER TABLE base.backfilled RESET (fillfactor);
			UPDATE base.backfilled b SET id = o.id::ulid FROM originals o WHERE o.n = b.n;
		ELSIF name ~ 'keyed' THEN
			EXECUTE format('ALTER TABLE base.%I ADD PRIMARY KEY (n)', name);
		END IF;

		-- The rows that are to be hidden have a g of -1.
		FOR schema IN SELECT unnest('{base, witness}'::text[]) WHERE name ~ 'guarded|veiled' LOOP
			EXECUTE format($p$UPDATE %s.%s SET g = -1
				WHERE n %% 7 = 0 OR id::ulid::timestamptz > '2024-06-01'$p$, schema, name);
			CONTINUE WHEN name = 'veiled';
			EXECUTE format($p$ALTER TABLE %1$s.%2$s ENABLE ROW LEVEL SECURITY;
				CREATE POLICY shown ON %1$s.%2$s USING (%3$s)$p$,
				schema, name, CASE WHEN name = 'guarded_brin' THEN 'g >= 0'
					WHEN stored OR schema = 'witness' THEN $c$n % 7 > 0 AND made <= '2024-06-01'$c$
					ELSE $c$n % 7 > 0 AND id::ulid::timestamptz <= '2024-06-01'$c$ END);
		END LOOP;
		FOREACH index IN ARRAY indexes LOOP
			EXECUTE format('CREATE INDEX ON base.%I %s', name, index);
		END LOOP;
	END LOOP;
END $$;

-- These indexes keep entries for ids that were deleted or changed.
INSERT INTO base.churned SELECT -n, g, ts, gen_ulid('2024-01-02') FROM originals;
DELETE FROM base.churned WHERE n < 0;
UPDATE base.churned SET id = gen_ulid();
UPDATE base.churned c SET id = o.id::ulid FROM originals o WHERE o.n = c.n;

-- Everything else is vacuumed between batches of queries, for index-only scans.
CREATE VIEW to_vacuum AS
SELECT oid::regclass AS name FROM pg_class
WHERE relkind = 'r' AND relnamespace IN ('base'::regnamespace, 'witness'::regnamespace, 'public'::regnamespace)
	AND relname NOT IN ('backfilled', 'churned');

CREATE STATISTICS for_stored ON (id::ulid::timestamptz) FROM base.uuids_stored;
CREATE STATISTICS for_parted ON (id::ulid::timestamptz) FROM base.uuids_parted;

-- In these partitions "made" is not the id's time: one is foreign, one is attached
-- with another expression, and one changes its own, where the server allows that.
CREATE EXTENSION postgres_fdw;
DO $$
DECLARE
	version constant integer := current_setting('server_version_num');
BEGIN
	EXECUTE format('CREATE SERVER self FOREIGN DATA WRAPPER postgres_fdw
		OPTIONS (host %L, port %L, dbname %L, extensions ''ulid'')',
		current_setting('unix_socket_directories'), current_setting('port'), current_database());
	EXECUTE format('CREATE USER MAPPING FOR PUBLIC SERVER self OPTIONS (user %L, password_required ''false'')',
		current_user);
	CREATE TABLE remote AS SELECT n, g, ts, id, ts AS made, made_utc FROM far_parted_4;
	DROP TABLE far_parted_4;
	CREATE FOREIGN TABLE far PARTITION OF base.far_parted
		FOR VALUES FROM ('01HK3QGM00G000000000000000') TO ('7ZZZZZZZZZZZZZZZZZZZZZZZZZ')
		SERVER self OPTIONS (table_name 'remote');
	UPDATE witness.far_parted SET made = ts WHERE n IN (SELECT n FROM remote);

	IF version >= 160000 THEN
		CREATE TABLE late (made timestamptz GENERATED ALWAYS AS (ts) STORED, id ulid, n integer, g integer,
			ts timestamptz,
			made_utc timestamp(3) GENERATED ALWAYS AS (id::timestamp) STORED);
		INSERT INTO late (id, n, g, ts) SELECT id, n, g, ts FROM odd_parted_2;
		DROP TABLE odd_parted_2;
		ALTER TABLE base.odd_parted ATTACH PARTITION late
			FOR VALUES FROM (ulid_max('1970-01-01')) TO (ulid_min('2000-01-01'));
		UPDATE witness.odd_parted SET made = ts WHERE n IN (SELECT n FROM late);
	END IF;
	IF version >= 170000 THEN
		EXECUTE 'ALTER TABLE odd_parted_3 ALTER made SET EXPRESSION AS (ts)';
		UPDATE witness.odd_parted SET made = ts WHERE n IN (SELECT n FROM odd_parted_3);
	END IF;
END $$;

CREATE VIEW tested.barrier WITH (security_barrier) AS SELECT * FROM tested.veiled
WHERE n % 7 > 0 AND made <= '2024-06-01';
CREATE VIEW witness.barrier WITH (security_barrier) AS SELECT * FROM witness.veiled
WHERE n % 7 > 0 AND made <= '2024-06-01';

-- So cheap that the server runs it as early as it may
CREATE FUNCTION spy(g integer) RETURNS boolean LANGUAGE plpgsql STABLE COST 0.0001
AS $$BEGIN ASSERT g IS DISTINCT FROM -1, 'saw a hidden row'; RETURN true; END$$;

-- Under a policy, only hidden rows have a time that fails this check.
CREATE DOMAIN shown_time AS timestamptz CHECK (VALUE <= '2024-06-01Z');

CREATE FUNCTION tested.since(ulid, timestamptz) RETURNS boolean LANGUAGE sql STABLE AS 'SELECT $1 >= $2';
CREATE FUNCTION witness.since(timestamptz, timestamptz) RETURNS boolean LANGUAGE sql STABLE AS 'SELECT $1 >= $2';
CREATE FUNCTION volatile(t timestamptz) RETURNS timestamptz LANGUAGE plpgsql AS 'BEGIN RETURN t; END';
ANALYZE;
GRANT USAGE ON SCHEMA base, tested, witness TO PUBLIC;
GRANT ALL ON ALL TABLES IN SCHEMA base, tested, witness, public TO PUBLIC;

-- The rows of a statement with two parameters, whose changes are then undone.
-- With a kind of cursor, they are read to the end and then back to the start.
CREATE FUNCTION outcome(schema text, settings text, statement text, arguments text, ordered boolean, cursor_kind text)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
	rows text[] := ARRAY[]::text[];
	one record;
	commands text[] := ARRAY[format('EXECUTE generated (%s)', arguments)];
	command text;
BEGIN
	DEALLOCATE ALL;
	EXECUTE format('SET LOCAL ROLE visitor; SET LOCAL search_path = %I, public; %s', schema, settings);
	IF cursor_kind = '' THEN
		EXECUTE 'PREPARE generated (timestamptz, timestamptz) AS ' || statement;
	ELSE
		EXECUTE format('DECLARE walk %s FOR %s', cursor_kind, statement)
		USING nullif(btrim(split_part(arguments, ', ', 1), ''''), 'NULL')::timestamptz,
			nullif(btrim(split_part(arguments, ', ', 2), ''''), 'NULL')::timestamptz;
		commands := '{FETCH ALL walk, FETCH BACKWARD ALL walk}';
	END IF;
	FOREACH command IN ARRAY commands LOOP
		FOR one IN EXECUTE command LOOP
			rows := rows || one::text;
		END LOOP;
	END LOOP;
	RAISE SQLSTATE 'UNDO0';
EXCEPTION
	WHEN SQLSTATE 'UNDO0' THEN
		RETURN CASE WHEN ordered THEN rows ELSE ARRAY(SELECT unnest(rows) ORDER BY 1) END;
	WHEN OTHERS THEN
		RETURN format('error in %s: %s', schema, SQLERRM);
END $$;
