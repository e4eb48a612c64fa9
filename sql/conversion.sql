--
-- Converting a key, and all that refers to it
--
\pset format unaligned
\pset tuples_only on
\set SHOW_CONTEXT never
CREATE SCHEMA shop;
CREATE SCHEMA "Far Away";
SET search_path = shop, public;

CREATE TABLE orders (id uuid PRIMARY KEY DEFAULT gen_ordered_ulid(),
	replaces uuid REFERENCES orders ON DELETE SET NULL CHECK (replaces <> id));
CREATE TABLE lines (order_id uuid, n integer, PRIMARY KEY (order_id, n),
	CONSTRAINT "its order" FOREIGN KEY (order_id) REFERENCES orders ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED);
COMMENT ON CONSTRAINT "its order" ON lines IS 'it''s kept';
CREATE TABLE "Far Away"."Notes" (n integer, "Order" uuid DEFAULT '018eafc1-8435-0cf0-5803-c72d06e78011');
ALTER TABLE "Far Away"."Notes"
	ADD FOREIGN KEY (n, "Order") REFERENCES lines (n, order_id) MATCH FULL ON UPDATE CASCADE NOT VALID;
CREATE INDEX ON orders (replaces) WHERE replaces IS NOT NULL;
CREATE TABLE visits (day integer, order_id uuid) PARTITION BY LIST (day);
CREATE TABLE visits_1 (order_id uuid CONSTRAINT own_name REFERENCES orders, day integer);
ALTER TABLE visits ATTACH PARTITION visits_1 FOR VALUES IN (1);
ALTER TABLE visits ADD FOREIGN KEY (order_id) REFERENCES orders;
INSERT INTO orders VALUES ('018eafc1-8435-0cf0-5803-c72d06e78011');
INSERT INTO lines SELECT id, 1 FROM orders;
INSERT INTO "Far Away"."Notes" (n) VALUES (1);

CREATE VIEW facts AS
SELECT conrelid::regclass::text, conname::text,
	pg_get_constraintdef(oid) || concat(obj_description(oid, 'pg_constraint'))
FROM pg_constraint WHERE connamespace IN ('shop'::regnamespace, '"Far Away"'::regnamespace)
UNION ALL SELECT relname, 'file', relfilenode::text FROM pg_class
WHERE relkind = 'r' AND relnamespace IN ('shop'::regnamespace, '"Far Away"'::regnamespace);
CREATE TEMP TABLE before AS TABLE facts;

-- The fingerprint is left out of the listing, so that only the statements are compared.
CREATE FUNCTION pg_temp.listing(script text) RETURNS text LANGUAGE sql
RETURN regexp_replace(script, '[0-9a-f]{24}', 'FINGERPRINT');
SELECT pg_temp.listing(ulid_conversion_sql('orders', 'id'));
DO $$ BEGIN EXECUTE ulid_conversion_sql('orders', 'id'); END $$;

-- Every constraint is as it was, and no table has been rewritten.
SELECT count(*) > 10 FROM before;
(TABLE before EXCEPT TABLE facts) UNION ALL (TABLE facts EXCEPT TABLE before);
SELECT id, order_id, "Order" FROM orders, lines, "Far Away"."Notes";
INSERT INTO orders DEFAULT VALUES RETURNING id >= ulid_min(now()) AND id <= clock_timestamp();

-- A second time, there is nothing to alter, but still a statement to run.
SELECT script ~ 'ALTER' FROM ulid_conversion_sql('orders', 'id') script;
DO $$ BEGIN EXECUTE ulid_conversion_sql('orders', 'id'); END $$;

-- The other types.  A default is cast.
CREATE FUNCTION homemade() RETURNS text LANGUAGE plpgsql AS $$BEGIN RETURN '01HTQW311N1KR5G0Y75M3EF00H'; END$$;
CREATE TABLE t (id text COLLATE "C" PRIMARY KEY DEFAULT homemade());
CREATE TABLE v (id varchar(26) PRIMARY KEY DEFAULT homemade() REFERENCES t);
CREATE TABLE c (id char(26) DEFAULT homemade() REFERENCES v);
CREATE TABLE b (id bytea DEFAULT gen_ordered_ulid()::bytea);
CREATE TABLE u (id uuid PRIMARY KEY DEFAULT gen_ordered_ulid());
CREATE TABLE m (id uuid PRIMARY KEY DEFAULT coalesce(current_setting('app.id', true)::uuid, gen_random_uuid()));
INSERT INTO t DEFAULT VALUES;
INSERT INTO v DEFAULT VALUES;
INSERT INTO c DEFAULT VALUES;
INSERT INTO b VALUES ('\x018eafc184350cf05803c72d06e78011');
\set ECHO none
SET client_min_messages = error;
SELECT ulid_conversion_sql(name, 'id') FROM unnest('{t, b, u, m}'::regclass[]) name \gexec
RESET client_min_messages;
\set ECHO all
TABLE t UNION ALL TABLE v UNION ALL TABLE c UNION ALL TABLE b;
SELECT adrelid::regclass::text, pg_get_expr(adbin, adrelid) FROM pg_attrdef
WHERE adrelid = ANY ('{t, v, c, b, u, m}'::regclass[]) ORDER BY 1;

-- A domain's NOT NULL and default pass to its columns.  Its checks would not.
CREATE DOMAIN old_id AS text NOT NULL DEFAULT homemade() CONSTRAINT length CHECK (length(VALUE) = 26);
CREATE TABLE keyed (id old_id PRIMARY KEY);
CREATE TABLE linked (id old_id REFERENCES keyed);
SELECT ulid_conversion_sql('keyed', 'id');
ALTER DOMAIN old_id DROP CONSTRAINT length;
DO $$ BEGIN EXECUTE ulid_conversion_sql('keyed', 'id'); END $$;
SELECT attrelid::regclass::text, atttypid::regtype, attnotnull, pg_get_expr(adbin, adrelid)
FROM pg_attribute JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
WHERE attrelid IN ('keyed'::regclass, 'linked'::regclass) ORDER BY 1;

-- Listing runs no code of the table's owner.
CREATE FUNCTION trap(boolean) RETURNS boolean IMMUTABLE LANGUAGE plpgsql AS $$BEGIN RETURN true; END$$;
CREATE TABLE trapped (id uuid CHECK (trap(true)), n integer) PARTITION BY LIST ((n > 0 AND trap(true)));
CREATE INDEX ON trapped (id) WHERE trap(true);
CREATE OR REPLACE FUNCTION trap(boolean) RETURNS boolean IMMUTABLE LANGUAGE plpgsql AS $$BEGIN RAISE 'ran'; END$$;
\connect
SET search_path = shop, public;
SET client_min_messages = warning;
SELECT count(*) FROM ulid_conversion_sql('trapped', 'id');

-- What keeps its meaning is converted, and what would not is refused.
CREATE FUNCTION pg_temp.outcome(type text, statement text) RETURNS text LANGUAGE plpgsql
SET client_min_messages = error AS $$
BEGIN
	EXECUTE format('CREATE TABLE x (id %1$s PRIMARY KEY, parent %1$s REFERENCES x, other %1$s);
		CREATE FUNCTION ok(x) RETURNS boolean IMMUTABLE LANGUAGE sql AS ''SELECT true''; %2$s',
		type, statement);
	EXECUTE ulid_conversion_sql('x', 'id');
	INSERT INTO x VALUES (gen_ulid());
	RAISE 'converted';
EXCEPTION WHEN OTHERS THEN
	RETURN CASE SQLSTATE WHEN '2BP01' THEN 'refused' ELSE SQLERRM END;
END $$;
SELECT pg_temp.outcome(type,
		CASE WHEN thing ~ '^CREATE' THEN thing ELSE format('ALTER TABLE x ADD CHECK (%s)', thing) END),
	type, thing
FROM (VALUES
	('uuid', 'NOT x IS NULL'),
	('text', 'CREATE TABLE l () INHERITS (x); CREATE TABLE r () INHERITS (x); CREATE TABLE diamond () INHERITS (l, r)'),
	('varchar(26)', 'CREATE INDEX ON x (coalesce(parent, id)) WHERE parent IS NOT NULL'),
	('varchar(26)', 'parent < id AND parent IS DISTINCT FROM id'),
	('char(26)', 'CREATE INDEX ON x (other) WHERE parent <> id'),
	('uuid', 'CREATE INDEX ON x (coalesce(parent, id))'),
	('text', $$id::ulid > timestamptz '2020-01-01'$$),
	('text', $$id <> '01HTQW311N1KR5G0Y75M3EF00J'$$),
	('uuid', 'CREATE TABLE y (id uuid REFERENCES x, n integer, UNIQUE (n) INCLUDE (id)); '
		'CREATE TABLE z (n integer REFERENCES y (n))'),
	('uuid', 'ok(x)'),
	('uuid', 'CREATE INDEX ON x (ok(x))'),
	('uuid', 'CREATE INDEX ON x (other) WHERE ok(x)'),
	('uuid', 'CREATE TABLE y (id uuid REFERENCES x) PARTITION BY LIST ((hash_record(y)))'),
	('varchar(26)', $$CREATE INDEX ON x (other) WHERE parent <> '00000000000000000000000000'$$),
	('varchar(26)', 'CREATE INDEX ON x (other) WHERE parent <> id'),
	('old_id', 'CREATE INDEX ON x (coalesce(parent, id::text))'),
	('text', 'CREATE TABLE other (id text); CREATE TABLE of_both () INHERITS (x, other)'),
	('uuid', 'CREATE TABLE history (item x)'),
	('text', 'CREATE TYPE pair AS (items x[]); CREATE TABLE history (pair pair)'),
	('text', 'CREATE MATERIALIZED VIEW whole AS SELECT x FROM x'),
	('varchar(26)', $$id <> '01htqw311n1kr5g0y75m3ef00h'$$),
	('uuid', $$CREATE UNIQUE INDEX ON x (other) WHERE id::text LIKE '%-%'$$),
	('varchar(36)', 'length(id) = 36'),
	('varchar(26)', 'id = lower(id)'),
	('text', 'id <> other'),
	('uuid', $$x::text LIKE '%-%'$$),
	('uuid', 'CREATE STATISTICS s ON (left(id::text, 8)) FROM x'),
	('uuid', $$CREATE INDEX i ON x (id); UPDATE pg_index SET indisvalid = false WHERE indexrelid = 'i'::regclass$$)
) v (type, thing);
RESET client_min_messages;

-- ON CONFLICT still finds a partial index that was converted.
CREATE TABLE marks (a text, b char(26), n integer);
CREATE UNIQUE INDEX ON marks (n) WHERE a <> '00000000000000000000000000' AND b <> '00000000000000000000000000';
DO $$ BEGIN EXECUTE ulid_migration_sql('{marks.a}'); EXECUTE ulid_migration_sql('{marks.b}', 'ulid_lower'); END $$;
INSERT INTO marks SELECT gen_ulid(), gen_ulid(), 1 FROM generate_series(1, 2)
ON CONFLICT (n) WHERE a <> '00000000000000000000000000' AND b <> '00000000000000000000000000' DO NOTHING
RETURNING n;

-- Trigger functions, and functions that name a table, are listed once, and the others are not.
CREATE TABLE "Odd Queue" (id text PRIMARY KEY);
CREATE TABLE jobs (id text REFERENCES "Odd Queue");
CREATE FUNCTION announce() RETURNS trigger LANGUAGE plpgsql
AS $$BEGIN PERFORM pg_notify('news', NEW.id); RETURN NULL; END$$;
CREATE TRIGGER announce AFTER INSERT ON jobs FOR EACH ROW EXECUTE FUNCTION announce();
CREATE FUNCTION in_upper_case() RETURNS text LANGUAGE sql AS 'SELECT id FROM shop.JOBS';
CREATE FUNCTION "with a
line break"() RETURNS text LANGUAGE sql AS 'SELECT id FROM "Odd Queue"';
CREATE FUNCTION takes_rows(jobs[]) RETURNS text LANGUAGE sql AS 'SELECT $1[1].id';
CREATE FUNCTION unrelated() RETURNS text LANGUAGE sql AS $$SELECT 'old_jobs'$$;
SELECT ulid_conversion_sql('"Odd Queue"', 'id') AS script \gset
SELECT line FROM string_to_table(:'script', E'\n') line WHERE line LIKE '    --     %';
\set ECHO none
:script
\set ECHO all
SELECT atttypid::regtype FROM pg_attribute WHERE attrelid = 'jobs'::regclass AND attname = 'id';

-- A value that is no id undoes it all.
CREATE TABLE dirty (id text PRIMARY KEY);
CREATE TABLE dirty_lines (id text REFERENCES dirty);
INSERT INTO dirty VALUES ('pending');
\set ECHO none
SELECT ulid_conversion_sql('dirty', 'id') \gexec
\set ECHO all
SELECT count(*) FROM pg_constraint WHERE conname = 'dirty_lines_id_fkey';

-- All that stands in the way is named at once.
CREATE DOMAIN code AS name;
CREATE TABLE archive (id text PRIMARY KEY);
CREATE TABLE busy (id text PRIMARY KEY CONSTRAINT shape CHECK (id ~ '^[0-9a-z]{26}$'),
	short text GENERATED ALWAYS AS (left(id, 10)) STORED, note text CHECK (note ~ 'unrelated'));
CREATE TABLE refers (id varchar(26) REFERENCES busy CONSTRAINT lower_case CHECK (id !~ '[A-Z]'),
	both_ways text REFERENCES busy REFERENCES archive, coded code REFERENCES busy) PARTITION BY HASH (id);
CREATE VIEW report AS SELECT id FROM busy;
CREATE POLICY mine ON busy USING (id = current_user);
CREATE TRIGGER changed BEFORE UPDATE OF id ON busy
	FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger();
CREATE INDEX by_prefix ON busy (id text_pattern_ops);
CREATE INDEX by_collation ON busy (id COLLATE "POSIX");
CREATE INDEX by_trie ON busy USING spgist (id);
CREATE INDEX by_lower ON busy (lower(id));
CREATE INDEX not_empty ON busy (note) WHERE id <> '';
SET client_min_messages = error;
CREATE PUBLICATION regress_ulid_filtered FOR TABLE busy WHERE (id > 'A');
RESET client_min_messages;
SELECT ulid_conversion_sql('busy', 'id');
\echo :SQLSTATE

-- Each is named once, however many columns it uses and partitions it has.
CREATE TABLE wide (a text DEFAULT '', b text, day integer, short text GENERATED ALWAYS AS (left(a, 2) || b) STORED)
	PARTITION BY LIST (day);
CREATE TABLE wide_1 PARTITION OF wide FOR VALUES IN (1);
CREATE TABLE wide_2 PARTITION OF wide FOR VALUES IN (2);
CREATE VIEW wide_view AS TABLE wide;
CREATE INDEX wide_index ON wide (lower(a), b text_pattern_ops);
ALTER TABLE wide ADD CONSTRAINT wide_check CHECK (a <> '');
CREATE TRIGGER wide_trigger BEFORE UPDATE OF a, b ON wide
	FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger();
CREATE TABLE wide_history (old_row wide);
SELECT ulid_migration_sql('{wide.a, wide.b}');

SELECT sqlstate_of(format('SELECT ulid_conversion_sql(%L, %L)', name, col))
FROM (VALUES ('report', 'id'), ('busy', 'ID'), ('lines', 'n')) v (name, col);

-- Tables whose columns are not theirs to change
CREATE TYPE one_id AS (id uuid);
CREATE TABLE typed OF one_id;
SELECT ulid_conversion_sql('typed', 'id');
CREATE FOREIGN DATA WRAPPER regress_ulid_wrapper;
CREATE SERVER regress_ulid_server FOREIGN DATA WRAPPER regress_ulid_wrapper;
CREATE TABLE near (id uuid);
CREATE FOREIGN TABLE far () INHERITS (near) SERVER regress_ulid_server;
SELECT ulid_conversion_sql('near', 'id');

SET client_min_messages = warning;
DROP FOREIGN DATA WRAPPER regress_ulid_wrapper CASCADE;
DROP PUBLICATION regress_ulid_filtered;
DROP SCHEMA shop, "Far Away" CASCADE;
