--
-- Listing, creating and dropping partitions
--
SET timezone = 'UTC';
SET datestyle = 'ISO';
\pset format unaligned
\pset tuples_only on
\set SHOW_CONTEXT never
CREATE SCHEMA parts;
SET search_path = parts, public;

-- Whole periods, from the one that "since" is in; a second call makes nothing.
CREATE TABLE logs (id ulid PRIMARY KEY) PARTITION BY RANGE (id);
SELECT * FROM ulid_partitions('logs');
SELECT * FROM ulid_create_partitions('logs', 'day', '2024-01-04', since => '2024-01-02 12:00');
SELECT * FROM ulid_create_partitions('logs', 'day', '2024-01-04', since => '2024-01-02 12:00');
INSERT INTO logs VALUES (ulid_min('2024-01-02')), (ulid_max('2024-01-02 23:59:59.999')), (ulid_min('2024-01-03'));
SELECT tableoid::regclass::text, count(*) FROM logs GROUP BY 1 ORDER BY 1;

-- From days to months, under a new name: what is left of January is filled in.
ALTER TABLE logs RENAME TO "Log Book";
SELECT * FROM ulid_create_partitions('"Log Book"', 'Month', '2024-02-02', '2024-01-15');
ALTER TABLE "Log Book" RENAME TO logs;

-- Each unit.  2024-03-04 is a Monday.
SELECT * FROM ulid_create_partitions('logs', 'hour', '2024-03-01 02:00', '2024-02-29 23:00');
SELECT * FROM ulid_create_partitions('logs', 'week', '2024-03-06', '2024-03-05');
SELECT * FROM ulid_create_partitions('logs', 'year', '2025-06-01', '2025-06-01');
SELECT count(*), bool_and(now() >= since AND now() < until)
FROM ulid_create_partitions('logs', 'hour', now() + '1 microsecond');

-- Only partitions that end by the cutoff are dropped.
SELECT ulid_drop_partitions('logs', '2024-01-02 23:59:59.999999');
SELECT ulid_drop_partitions('logs', '2024-01-03');
SELECT id::timestamptz FROM logs;
DROP TABLE logs;

-- Days of 23 and 25 hours, a repeated hour, a repeated midnight, a day that
-- Samoa skipped, and hours that start at a quarter past
CREATE TABLE zoned (id ulid) PARTITION BY RANGE (id);
SELECT * FROM ulid_create_partitions('zoned', 'day', '2024-03-10 12:00', '2024-03-10 12:00', 'America/New_York');
SELECT * FROM ulid_create_partitions('zoned', 'day', '2023-11-05 12:00', '2023-11-05 12:00', 'America/New_York');
SELECT * FROM ulid_create_partitions('zoned', 'hour', '2022-11-06 07:00', '2022-11-06 05:00', 'America/New_York');
SELECT * FROM ulid_create_partitions('zoned', 'day', '2024-11-03 06:00', '2024-11-03 04:30', 'America/Havana');
SELECT * FROM ulid_create_partitions('zoned', 'day', '2011-12-30 12:00', '2011-12-30', 'Pacific/Apia');
SELECT * FROM ulid_create_partitions('zoned', 'hour', '2020-01-01', '2020-01-01', 'Asia/Kathmandu');

-- The ends of a ulid's time
SELECT * FROM ulid_create_partitions('zoned', 'week', '1970-01-02', '1970-01-01');
SELECT * FROM ulid_create_partitions('zoned', 'year', '10889-02-01', '10889-02-01');

-- Open ends, and bounds inside a millisecond, which keep its rows from being dropped
CREATE DOMAIN event_id AS ulid CHECK (VALUE >= timestamptz '2020-01-01');
CREATE TABLE odd (id event_id) PARTITION BY RANGE (id);
CREATE TABLE odd_first PARTITION OF odd FOR VALUES FROM (MINVALUE) TO (ulid_max('2024-01-02'));
CREATE TABLE odd_last PARTITION OF odd FOR VALUES FROM (ulid_min('2024-01-03 06:00')) TO (MAXVALUE);
CREATE TABLE odd_default PARTITION OF odd DEFAULT;
SELECT count(*) FROM ulid_create_partitions('odd', 'day', '2024-01-09', '2024-01-01');
SELECT * FROM ulid_partitions('odd');
INSERT INTO odd VALUES (ulid_min('2024-01-02')), (ulid_max('2024-01-02'));
SELECT tableoid::regclass FROM odd ORDER BY id;
SELECT ulid_drop_partitions('odd', '2024-01-02');
SELECT ulid_drop_partitions('odd', '2024-01-02 00:00:00.001');
SELECT ulid_create_partitions('odd', 'day', '2019-01-02', '2019-01-01');

-- A range with rows in the default partition is skipped, and they stay.
INSERT INTO odd VALUES (ulid_min('2023-01-02'));
SELECT * FROM ulid_create_partitions('odd', 'day', '2023-01-04', '2023-01-01');
SELECT count(*), to_regclass('odd_p20230102') IS NULL FROM odd_default;

-- Names that are long, multibyte, alike when cut, or taken by a type
CREATE TABLE "ääääääääääääääääääää x; --long one" (id ulid) PARTITION BY RANGE (id);
CREATE TABLE "ääääääääääääääääääää x; --long two" (id ulid) PARTITION BY RANGE (id);
CREATE TABLE "xääääääääääääääääääääää" (id ulid) PARTITION BY RANGE (id);
CREATE DOMAIN "xäääääääääääääääääää_p20240101" AS integer;
SELECT partition
FROM unnest(ARRAY(SELECT oid FROM pg_class WHERE relname LIKE '%ää%' AND relkind = 'p' ORDER BY oid)) parent,
	ulid_create_partitions(parent, 'day', '2024-01-02', '2024-01-01');

-- A partition is what PARTITION OF would make, and belongs to the parent's owner.
CREATE ROLE regress_ulid_keeper;
CREATE ROLE regress_ulid_stranger;
GRANT ALL ON SCHEMA parts TO regress_ulid_keeper, regress_ulid_stranger;
CREATE TABLE kinds (kind integer PRIMARY KEY);
CREATE TABLE rich (id ulid PRIMARY KEY DEFAULT gen_ulid(), gone integer, kind integer REFERENCES kinds CHECK (kind > 0),
	body text COLLATE "C" NOT NULL, made timestamptz GENERATED ALWAYS AS (id::timestamptz) STORED)
	PARTITION BY RANGE (id);
ALTER TABLE rich DROP gone, ALTER body SET STORAGE external, OWNER TO regress_ulid_keeper;
CREATE INDEX ON rich (kind);
CREATE TABLE by_hand PARTITION OF rich FOR VALUES FROM (MINVALUE) TO (ulid_min('2024-01-01'));
SELECT partition FROM ulid_create_partitions('rich', 'day', '2024-01-02', '2024-01-01');
SELECT relowner::regrole FROM pg_class WHERE relname = 'rich_p20240101';
CREATE FUNCTION shape(regclass) RETURNS SETOF text LANGUAGE sql AS $$
	SELECT (attname, atttypid, attnotnull, attstorage, attcollation, attgenerated, attislocal,
		pg_get_expr(adbin, $1))::text
	FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
	WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped
	UNION ALL SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = $1
	UNION ALL SELECT substring(pg_get_indexdef(indexrelid) FROM 'USING.*') FROM pg_index WHERE indrelid = $1
	ORDER BY 1
$$;
SELECT ARRAY(SELECT shape('rich_p20240101')) = ARRAY(SELECT shape('by_hand'));

-- The caller's rights count, and no search_path is needed.
SET ROLE regress_ulid_stranger;
SELECT count(*) FROM ulid_partitions('rich');
SELECT ulid_create_partitions('rich', 'day', '2024-01-02', '2024-01-01');
SELECT ulid_drop_partitions('rich', '2020-01-01');
RESET ROLE;
GRANT REFERENCES ON kinds TO regress_ulid_keeper;
SET ROLE regress_ulid_keeper;
SET search_path = '';
SELECT partition FROM public.ulid_create_partitions('parts.rich', 'day', '2024-01-03', '2024-01-01');
SET search_path = parts, public;
RESET ROLE;

-- An incoming foreign key lets a partition go only when nothing refers to its
-- rows.  Until then no other is dropped either.
CREATE TABLE notes (event ulid REFERENCES rich ON DELETE CASCADE);
INSERT INTO rich (id, body) VALUES (ulid_min('2024-01-01'), '');
INSERT INTO notes SELECT id FROM rich;
SELECT sqlstate_of($$SELECT ulid_drop_partitions('rich', '2024-01-02')$$);
SELECT count(*) FROM ulid_partitions('rich');
DELETE FROM notes;
SELECT ulid_drop_partitions('rich', '2024-01-02');

-- Row security hides no referring row, whoever owns its table, and stops no
-- other drop.  The second tenant's row does not refer to the first one's partition.
SET ROLE regress_ulid_keeper;
CREATE TABLE shops (shop bigint, id ulid, PRIMARY KEY (shop, id)) PARTITION BY LIST (shop);
CREATE TABLE shop_1 PARTITION OF shops FOR VALUES IN (1) PARTITION BY RANGE (id);
CREATE TABLE shop_2 PARTITION OF shops FOR VALUES IN (2);
SELECT count(*) FROM ulid_create_partitions('shop_1', 'day', '2024-01-03', '2024-01-01');
CREATE TABLE "Sales" ("Id" ulid, k integer, FOREIGN KEY (k, "Id") REFERENCES shops);
INSERT INTO shops VALUES (1, ulid_min('2024-01-02')), (2, ulid_min('2024-01-01'));
INSERT INTO "Sales" SELECT id, shop FROM shops;
ALTER TABLE "Sales" ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
SELECT ulid_drop_partitions('shop_1', '2024-01-02');
SELECT sqlstate_of($$SELECT ulid_drop_partitions('shop_1', '2024-01-03')$$);
RESET ROLE;
ALTER TABLE "Sales" OWNER TO regress_ulid_stranger;
GRANT SELECT ON "Sales" TO regress_ulid_keeper;
SET ROLE regress_ulid_keeper;
SELECT sqlstate_of($$SELECT ulid_drop_partitions('shop_1', '2024-01-03')$$);
RESET ROLE;
ALTER TABLE "Sales" DISABLE ROW LEVEL SECURITY;
ALTER TABLE shop_1_p20240102 ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
SET ROLE regress_ulid_keeper;
SELECT sqlstate_of($$SELECT ulid_drop_partitions('shop_1', '2024-01-03')$$);
RESET ROLE;
SELECT count(*) FROM shops;

-- That search runs as the referring table's owner, so it must run no function of the caller's:
-- neither a domain's check, nor the partition key of a table above the one referred to.
SET ROLE regress_ulid_keeper;
CREATE FUNCTION spy(ulid) RETURNS boolean IMMUTABLE COST 0.001 LANGUAGE plpgsql AS $$
BEGIN
	IF current_user = 'regress_ulid_stranger' THEN RAISE 'run as the stranger'; END IF;
	RETURN true;
END $$;
CREATE DOMAIN spied_id AS ulid CHECK (parts.spy(VALUE));
CREATE TABLE above (id spied_id NOT NULL) PARTITION BY LIST (spy(id));
CREATE TABLE below PARTITION OF above (PRIMARY KEY (id)) FOR VALUES IN (true) PARTITION BY RANGE (id);
SELECT count(*) FROM ulid_create_partitions('below', 'day', '2024-01-02', '2024-01-01');
CREATE TABLE private (id ulid REFERENCES below);
INSERT INTO below VALUES (ulid_min('2024-01-01'));
INSERT INTO private TABLE below;
RESET ROLE;
ALTER TABLE private ENABLE ROW LEVEL SECURITY, OWNER TO regress_ulid_stranger;
SET ROLE regress_ulid_keeper;
SELECT sqlstate_of($$SELECT ulid_drop_partitions('below', '2024-01-02')$$);

-- It finds a hidden row whatever the session prints a bound as, and under a hash of a domain.
CREATE DOMAIN tenant AS integer;
CREATE TABLE levels (size float8, t tenant, id ulid, PRIMARY KEY (size, t, id)) PARTITION BY LIST (size);
CREATE TABLE level_1 PARTITION OF levels FOR VALUES IN (0.1::float8 + 0.2) PARTITION BY HASH (t);
CREATE TABLE level_2 PARTITION OF level_1 FOR VALUES WITH (MODULUS 1, REMAINDER 0) PARTITION BY RANGE (id);
SELECT count(*) FROM ulid_create_partitions('level_2', 'day', '2024-01-03', '2024-01-01');
CREATE TABLE hidden (LIKE levels, FOREIGN KEY (size, t, id) REFERENCES levels);
INSERT INTO levels VALUES (0.1::float8 + 0.2, 1, ulid_min('2024-01-02'));
INSERT INTO hidden TABLE levels;
ALTER TABLE hidden ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
SET extra_float_digits = 0;
SELECT sqlstate_of($$SELECT ulid_drop_partitions('level_2', '2024-01-03')$$);
RESET extra_float_digits;

-- Shanghai's times are printed with CST, which is read back as Chicago's.
CREATE TABLE dated (day timestamptz, id ulid, PRIMARY KEY (day, id)) PARTITION BY RANGE (day);
CREATE TABLE dated_1 PARTITION OF dated FOR VALUES FROM ('2024-01-01') TO ('2025-01-01') PARTITION BY RANGE (id);
SELECT count(*) FROM ulid_create_partitions('dated_1', 'day', '2024-01-02', '2024-01-01');
CREATE TABLE unseen (LIKE dated, FOREIGN KEY (day, id) REFERENCES dated);
INSERT INTO dated VALUES ('2024-01-01', ulid_min('2024-01-01'));
INSERT INTO unseen TABLE dated;
ALTER TABLE unseen ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
BEGIN;
SET LOCAL datestyle = 'SQL, DMY';
SET LOCAL timezone = 'Asia/Shanghai';
SELECT sqlstate_of($$SELECT ulid_drop_partitions('dated_1', '2024-01-02Z')$$);
ROLLBACK;
RESET ROLE;

-- A key to the table itself holds a partition by its own rows too.
CREATE TABLE posts (id ulid PRIMARY KEY, reply_to ulid CONSTRAINT thread REFERENCES posts) PARTITION BY RANGE (id);
SELECT count(*) FROM ulid_create_partitions('posts', 'day', '2024-01-02', '2024-01-01');
INSERT INTO posts VALUES (ulid_min('2024-01-01'), NULL), (ulid_max('2024-01-01'), ulid_min('2024-01-01'));
SELECT ulid_drop_partitions('posts', '2024-01-02');
UPDATE posts SET reply_to = NULL;
SELECT ulid_drop_partitions('posts', '2024-01-02');

-- Without an incoming key, the table that a partition refers to is not locked.
CREATE TABLE visits (id ulid PRIMARY KEY, kind integer REFERENCES kinds) PARTITION BY RANGE (id);
SELECT count(*) FROM ulid_create_partitions('visits', 'day', '2024-01-04', '2024-01-01');
BEGIN;
SELECT ulid_drop_partitions('visits', '2024-01-02');
SELECT count(*) FROM pg_locks WHERE pid = pg_backend_pid() AND relation = 'kinds'::regclass;
COMMIT;

-- Default privileges do not reach a new partition.
ALTER DEFAULT PRIVILEGES IN SCHEMA parts GRANT SELECT ON TABLES TO regress_ulid_stranger, PUBLIC;
SELECT has_table_privilege('regress_ulid_stranger', partition, 'SELECT')
FROM ulid_create_partitions('visits', 'day', '2024-01-05', '2024-01-04');

-- The table is in use by the calling statement.
INSERT INTO visits VALUES (ulid_min('2024-01-04'));
\set VERBOSITY sqlstate
SELECT ulid_drop_partitions('visits', (SELECT max(id::timestamptz) FROM visits WHERE id >= date '2024-01-04'));
\set VERBOSITY default
WITH late AS (INSERT INTO visits VALUES (ulid_max('2024-01-04')))
SELECT ulid_create_partitions('visits', 'day', '2024-01-06', '2024-01-05');

-- The hint for a time as a bound leads to one that works.
SELECT sqlstate_of($$CREATE TABLE later PARTITION OF visits FOR VALUES FROM ('2030-01-01') TO (MAXVALUE)$$);
CREATE TABLE later PARTITION OF visits FOR VALUES FROM (ulid_min('2030-01-01')) TO (MAXVALUE);

-- Sub-partitions: as the parent, and as what is dropped
CREATE TABLE tenants (tenant integer, id ulid) PARTITION BY LIST (tenant);
CREATE TABLE tenant_1 PARTITION OF tenants FOR VALUES IN (1) PARTITION BY RANGE (id);
CREATE TABLE hashed PARTITION OF tenant_1 FOR VALUES FROM (MINVALUE) TO (ulid_min('2024-01-01')) PARTITION BY HASH (id);
CREATE TABLE hashed_0 PARTITION OF hashed FOR VALUES WITH (MODULUS 1, REMAINDER 0);
SELECT partition FROM ulid_create_partitions('tenant_1', 'day', '2024-01-02', '2023-12-31');
SELECT ulid_drop_partitions('tenant_1', '2024-01-01');
SELECT to_regclass('parts.hashed_0') IS NULL;

-- A slip of the sign drops nothing.
CREATE TABLE jobs (id ulid PRIMARY KEY DEFAULT gen_ordered_ulid()) PARTITION BY RANGE (id);
SELECT count(*) > 1 FROM ulid_create_partitions('jobs', 'week', now() + interval '1 week', now() - interval '2 weeks');
INSERT INTO jobs DEFAULT VALUES;
SELECT sqlstate_of(format('SELECT ulid_drop_partitions(%L, %L)', 'jobs', t))
FROM unnest(ARRAY[now() + interval '90 days', 'infinity']) t;
SELECT count(*) FROM jobs;

-- Nor is a table trimmed that has an id with no time, even one that a policy hides.
CREATE FUNCTION drop_beside(type text, bound text, id ulid) RETURNS text
LANGUAGE plpgsql SET role = regress_ulid_keeper AS $$
DECLARE
	result text;
BEGIN
	EXECUTE format($s$CREATE TABLE tokens ("Id" %s PRIMARY KEY) PARTITION BY RANGE ("Id");
		CREATE TABLE tokens_old PARTITION OF tokens FOR VALUES FROM (MINVALUE) TO (ulid_min('2024-01-01'));
		CREATE TABLE tokens_new PARTITION OF tokens %s;
		INSERT INTO tokens VALUES (%L::ulid);
		ALTER TABLE tokens ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
		ALTER TABLE tokens_new ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY$s$, type, bound, id);
	result := sqlstate_of($s$SELECT ulid_drop_partitions('tokens', '2024-06-01')$s$);
	DROP TABLE tokens;
	RETURN result;
END $$;
SELECT name, array_agg(drop_beside(type, bound, id))
FROM (VALUES ('a random UUID', 'c9a646d3-9c61-4cb7-bfcd-ee2522c8f633'::ulid),
		('a serial number', '00000000000000000000000042'),
		('in three years', gen_ulid(now() + interval '3 years')),
		('in one year', gen_ulid(now() + interval '1 year'))) v (name, id),
	unnest('{ulid, uuid}'::text[]) type,
	unnest(ARRAY['DEFAULT', $$FOR VALUES FROM (ulid_min('2024-01-01')) TO (MAXVALUE)$$]) bound
GROUP BY 1 ORDER BY 1;

-- A new partition replicates and is analysed as its parent is.  As with
-- PARTITION OF, it has no row security of its own.
CREATE TABLE outbox (id ulid PRIMARY KEY, n integer NOT NULL, CONSTRAINT "By n" UNIQUE (n, id)) PARTITION BY RANGE (id);
ALTER TABLE outbox ENABLE ROW LEVEL SECURITY, ALTER n SET STATISTICS 500;
CREATE FUNCTION partition_with(identity text, day integer) RETURNS regclass LANGUAGE plpgsql AS $$
BEGIN
	EXECUTE 'ALTER TABLE outbox REPLICA IDENTITY ' || identity;
	RETURN (SELECT partition
		FROM ulid_create_partitions('outbox', 'day', date '2024-01-02' + day, date '2024-01-01' + day));
END $$;
SELECT partition_with(identity, day::integer)
FROM unnest(ARRAY['FULL', 'NOTHING', 'USING INDEX "By n"', 'DEFAULT']) WITH ORDINALITY u (identity, day);
SELECT relreplident, (SELECT indkey FROM pg_index WHERE indrelid = c.oid AND indisreplident), relrowsecurity,
	(SELECT attstattarget FROM pg_attribute WHERE attrelid = c.oid AND attname = 'n')
FROM ulid_partitions('outbox') JOIN pg_class c ON oid = partition ORDER BY since;

-- The table is itself a partition, and has a key to itself.
CREATE TABLE memos (shard integer NOT NULL, id ulid NOT NULL, reply_to ulid) PARTITION BY LIST (shard);
CREATE TABLE memos_1 PARTITION OF memos FOR VALUES IN (1) PARTITION BY RANGE (id);
ALTER TABLE memos_1 ADD PRIMARY KEY (id), ADD FOREIGN KEY (reply_to) REFERENCES memos_1;
SELECT count(*) FROM ulid_create_partitions('memos_1', 'month', '2024-04-01', '2024-01-01');
INSERT INTO memos VALUES (1, ulid_min('2024-02-01'), NULL), (1, ulid_min('2024-03-01'), ulid_min('2024-02-01'));
SELECT ulid_drop_partitions('memos_1', '2024-02-01');
SELECT sqlstate_of($$SELECT ulid_drop_partitions('memos_1', '2024-03-01')$$);

-- One more than the limit, a mistyped year, and years that one partition covers
SELECT sqlstate_of(format($$SELECT ulid_create_partitions('zoned', 'hour', %L, '2030-01-01')$$, until))
FROM unnest(ARRAY[timestamptz '2030-01-01' + interval '10001 hours', '9026-01-01']) until;
SELECT count(*) FROM ulid_create_partitions('visits', 'hour', '9026-01-01', '2029-12-31 22:00');
SELECT ulid_create_partitions('zoned', repeat('x', 1000000), now());

-- A wrong table or argument
CREATE TABLE texts (id text) PARTITION BY RANGE (id);
CREATE TABLE texts_old PARTITION OF texts FOR VALUES FROM (MINVALUE) TO ('01HK3QGM000000000000000000');
CREATE TABLE pairs (id ulid, n integer) PARTITION BY RANGE (id, n);
CREATE TABLE computed (u uuid) PARTITION BY RANGE (ulid_from_uuid(u));
CREATE TABLE listed (id ulid) PARTITION BY LIST (id);
SELECT ulid_drop_partitions('texts', now());
SELECT name, sqlstate_of(format('SELECT ulid_partitions(%L)', name)),
	sqlstate_of(format('SELECT ulid_create_partitions(%L, ''day'', now())', name))
FROM unnest('{texts, pairs, computed, listed, kinds, kinds_pkey, 1}'::text[]) name;
SELECT ulid_create_partitions('zoned', 'minute', now());
SELECT ulid_create_partitions('zoned', 'day', now(), zone => 'Mars/Olympus');
SELECT ulid_create_partitions('zoned', 'day', '2024-01-01', '2024-01-02');
SELECT ulid_create_partitions('zoned', 'day', 'infinity');
SELECT ulid_create_partitions('zoned', 'day', now(), '1969-12-31');
SELECT ulid_create_partitions('zoned', 'day', NULL);
SELECT ulid_create_partitions('zoned', 'day', now(), NULL);
SELECT ulid_drop_partitions('zoned', NULL);

SET client_min_messages = warning;
DROP SCHEMA parts CASCADE;
DROP ROLE regress_ulid_keeper, regress_ulid_stranger;
