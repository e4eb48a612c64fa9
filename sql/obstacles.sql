--
-- What a conversion could lose unnoticed, it keeps or names as an obstacle
--
\pset format unaligned
\pset tuples_only on
CREATE SCHEMA risky;
SET search_path = risky, public;
SET client_min_messages = error;
CREATE DOMAIN required AS text NOT NULL;

-- Converts x.a and x.b, and returns the obstacles or else the query's answer.  Then it undoes everything.
CREATE FUNCTION try(type text, setup text, query text DEFAULT $$SELECT 'converted'$$)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
	answer text;
	detail text;
BEGIN
	EXECUTE format('CREATE TABLE x (a %1$s, b %1$s, n integer); %2$s', type, setup);
	EXECUTE ulid_migration_sql('{x.a, x.b}');
	EXECUTE query INTO answer;
	RAISE '%', answer;
EXCEPTION WHEN OTHERS THEN
	GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
	RETURN CASE SQLSTATE WHEN '2BP01' THEN detail ELSE SQLERRM END;
END $$;

-- The server records no column for a use of the whole row.
SELECT try('uuid', $$CREATE POLICY p ON x USING (to_jsonb(x) ->> 'a' LIKE '%-%')$$);
SELECT try('uuid', $$CREATE POLICY p ON x WITH CHECK (x::text LIKE '%-%')$$);
SELECT try('uuid', $$CREATE TABLE y (); CREATE POLICY p ON y USING (EXISTS (SELECT FROM x WHERE x::text ~ '-'))$$);
SELECT try('uuid', $$CREATE TRIGGER t BEFORE UPDATE ON x FOR EACH ROW WHEN (NEW::text ~ '-')
	EXECUTE FUNCTION suppress_redundant_updates_trigger()$$);
SELECT try('uuid', $$CREATE RULE r AS ON DELETE TO x WHERE OLD::text ~ '-' DO INSTEAD NOTHING$$);
SELECT try('uuid', $$CREATE VIEW v AS SELECT n FROM x WHERE x::text ~ '-'$$);
SELECT try('uuid', $$CREATE VIEW v AS SELECT j::text FROM (x CROSS JOIN (SELECT 1) one) j$$);
SELECT try('uuid', $$CREATE FUNCTION f() RETURNS text RETURN (SELECT x::text FROM x)$$);

-- These read no id.
SELECT try('uuid', $$CREATE POLICY p ON x USING (n > 0 AND x IS NOT NULL)$$);
SELECT try('uuid', $$CREATE VIEW v AS SELECT json_agg(s) FROM (SELECT n FROM x JOIN x y USING (n)) s$$);
SELECT try('uuid', $$CREATE TABLE y (n integer); CREATE VIEW v AS SELECT y::text FROM x, y$$);
SELECT try('uuid', $$DROP TABLE x; CREATE TABLE x (a uuid, b uuid, n integer) PARTITION BY LIST (n);
	CREATE TABLE x_1 (n integer, b uuid, a uuid); ALTER TABLE x ATTACH PARTITION x_1 DEFAULT;
	CREATE TRIGGER t BEFORE UPDATE ON x FOR EACH ROW WHEN (OLD.* IS DISTINCT FROM NEW.*)
	EXECUTE FUNCTION suppress_redundant_updates_trigger()$$);

-- A constraint's triggers would come back in their ordinary state.
SELECT try('text UNIQUE', 'CREATE TABLE y (a text REFERENCES x (a)); ALTER TABLE x DISABLE TRIGGER ALL');
SELECT try('text', 'ALTER TABLE x ADD UNIQUE (a) DEFERRABLE; ALTER TABLE x DISABLE TRIGGER ALL');
SELECT try('text', 'ALTER TABLE x ADD UNIQUE (n) DEFERRABLE; ALTER TABLE x DISABLE TRIGGER ALL');

-- What refused NULL still does, and what allowed it still does.
SELECT try('required[]', '');
SELECT try('required', CASE WHEN current_setting('server_version_num')::integer >= 180000
	THEN 'ALTER TABLE x ADD NOT NULL a NO INHERIT; CREATE TABLE y () INHERITS (x)'
	ELSE 'CREATE TABLE y () INHERITS (x); ALTER TABLE ONLY x ALTER a SET NOT NULL' END,
	$$SELECT sqlstate_of('INSERT INTO y VALUES (NULL, gen_ulid())')$$);
-- From 18, a parent cannot have a primary key on a column that may be NULL in a child.
SELECT CASE WHEN current_setting('server_version_num')::integer >= 180000 THEN 'none'
	ELSE try('text', 'CREATE TABLE y () INHERITS (x); ALTER TABLE ONLY x ADD PRIMARY KEY (a)',
		$$SELECT sqlstate_of('INSERT INTO y VALUES (NULL)')$$) END;
SELECT try('text', 'ALTER TABLE x ADD PRIMARY KEY (a); CREATE TABLE y () INHERITS (x)',
	$$SELECT sqlstate_of('INSERT INTO y VALUES (NULL)')$$);

-- A child by INHERITS keeps its statistics.  Its copy of a check would become like the parent's.
SELECT try('text', 'CREATE TABLE y () INHERITS (x); INSERT INTO y VALUES (gen_ulid()); ANALYZE y',
	$$SELECT count(*) FROM pg_stats WHERE schemaname = 'risky' AND tablename = 'y'$$);
SELECT try('text', $$ALTER TABLE x ADD CONSTRAINT c CHECK (a <> b); CREATE TABLE y () INHERITS (x);
	COMMENT ON CONSTRAINT c ON y IS 'its own'$$);
SELECT try('text', 'CREATE TABLE y () INHERITS (x); ALTER TABLE x ADD CONSTRAINT c CHECK (a <> b) NOT VALID;
	ALTER TABLE y VALIDATE CONSTRAINT c');
SELECT try('text NOT NULL', 'ALTER TABLE x ADD CONSTRAINT c CHECK (a <> b); CREATE TABLE y () INHERITS (x)');

-- These would fail late, or make later inserts fail.
SELECT try('varchar', 'ALTER TABLE x ADD CHECK (a::text::uuid IS NOT NULL)');
SELECT try('varchar', 'ALTER TABLE x ADD CHECK (a::uuid IS NOT NULL)', 'INSERT INTO x VALUES (gen_ulid()) RETURNING 1');
SELECT try('varchar', 'ALTER TABLE x ALTER b TYPE text, ADD CHECK (coalesce(a, b) IS NOT NULL)');
SELECT try('text', 'CREATE INDEX i ON x ((n + 1), coalesce(a, b) text_pattern_ops)');
SELECT try('text', 'CREATE INDEX i ON x ((n::text) text_pattern_ops, coalesce(a, b))');
SELECT try('text', 'CREATE STATISTICS s ON (a::ulid) FROM x');
SELECT try('text', 'DROP TABLE x; CREATE TABLE x (a text, b text, n integer) PARTITION BY LIST (n);
	CREATE TABLE x_1 PARTITION OF x (PRIMARY KEY (n, a)) DEFAULT; CREATE UNIQUE INDEX ON x (n, a)');

-- A stored value of the row type would be read with the new layout.
SELECT try('text', $$CREATE VIEW v AS SELECT '(a,b,1)'::x::text$$);
SELECT try('text', $$CREATE TABLE y (t text DEFAULT '{"(a,b,1)"}'::x[]::text)$$);
SELECT try('text', $$CREATE TABLE y (t text); CREATE INDEX i ON y (t) WHERE '(a,b,1)'::x IS NULL$$);
SELECT try('text', $$CREATE FUNCTION f() RETURNS text RETURN '(a,b,1)'::x::text$$);
SELECT try('text', $$CREATE DOMAIN d AS text DEFAULT '(a,b,1)'::x::text$$);
SELECT try('text', $$CREATE FUNCTION f(x) RETURNS integer LANGUAGE sql AS 'SELECT 1'; CREATE DOMAIN d AS x$$);
SELECT try('text', $$CREATE FUNCTION f(integer, anyelement) RETURNS integer IMMUTABLE LANGUAGE plpgsql AS 'BEGIN END';
	CREATE TABLE y (n integer) PARTITION BY LIST (f(n, '(a,b,1)'::x))$$);

-- A whole row can also come from a function, or be given to one.
SELECT try('uuid', $$CREATE FUNCTION f() RETURNS SETOF x LANGUAGE sql AS 'TABLE x'; CREATE FUNCTION g() RETURNS x
	LANGUAGE sql AS 'TABLE x'; CREATE TABLE y (); $$ || use)
FROM (VALUES
	($$CREATE POLICY p ON y USING (to_jsonb(g()) ->> 'a' LIKE '%-%')$$),
	('CREATE VIEW v AS SELECT to_jsonb(r) FROM f() r'),
	('CREATE FUNCTION h(r x) RETURNS jsonb RETURN to_jsonb(r)'),
	('CREATE VIEW v AS SELECT n, (g()).n AS m FROM f()')) v (use);

-- The server records none of the columns that a MERGE sets.
SELECT try('text', $$CREATE FUNCTION f(t text) RETURNS void BEGIN ATOMIC
	MERGE INTO x USING (SELECT) s ON true WHEN MATCHED THEN UPDATE SET a = t; END$$);

-- These would stop a constraint from being dropped, or from being made again as it was.
SELECT try('text', 'ALTER TABLE x ADD c integer, ADD CONSTRAINT k PRIMARY KEY (n) INCLUDE (a);
	CREATE VIEW v AS SELECT n, c FROM x GROUP BY n');
SELECT CASE WHEN current_setting('server_version_num')::integer < 170000 THEN true
	ELSE try('text', 'DROP TABLE x; CREATE TABLE x (a text, b text, n integer,
		CONSTRAINT k EXCLUDE (n WITH =, a WITH =)) PARTITION BY LIST (n); CREATE TABLE x_1 PARTITION OF x DEFAULT')
	= 'index risky.k belongs to an exclusion constraint of a partitioned table' END;
SELECT try('uuid', 'CREATE DOMAIN d AS uuid; ALTER TABLE x ALTER a TYPE d, ADD CONSTRAINT c CHECK (a <> b)');
SELECT try('varchar', 'CREATE INDEX i ON x (a bpchar_ops)');

-- A partition keeps a check that its parent does not enforce, and its own NOT NULL.
SELECT CASE WHEN current_setting('server_version_num')::integer < 180000 THEN '23514'
	ELSE try('text', 'DROP TABLE x; CREATE TABLE x (a text, b text, n integer,
			CONSTRAINT c CHECK (a <> b) NOT ENFORCED) PARTITION BY LIST (n);
		CREATE TABLE x_1 (LIKE x); ALTER TABLE x_1 ADD CONSTRAINT c CHECK (a <> b) NOT VALID;
		ALTER TABLE x ATTACH PARTITION x_1 DEFAULT',
		$$SELECT sqlstate_of('INSERT INTO x SELECT id, id FROM gen_ulid() id')$$) END;
SELECT try('text', 'DROP TABLE x; CREATE TABLE x (a required, b text, n integer) PARTITION BY LIST (n);
	CREATE TABLE x_1 PARTITION OF x (a NOT NULL) DEFAULT', $$SELECT sqlstate_of('INSERT INTO x VALUES (NULL)')$$);

-- An array keeps the way in which it is stored.
SELECT try('text[]', 'ALTER TABLE x ALTER a SET STORAGE EXTERNAL, ALTER b SET COMPRESSION pglz',
	$$SELECT string_agg(concat(attname, ' ', attstorage, attcompression), ', ' ORDER BY attnum)
	FROM pg_attribute WHERE attrelid = 'x'::regclass AND attname IN ('a', 'b')$$);

-- Neither a hash nor an array makes a default less random.  The last two would give other text or bytes.
SELECT try(type, 'ALTER TABLE x ALTER a SET DEFAULT ' || expression) ~ finding
FROM (VALUES
	('uuid', 'md5(random()::text || clock_timestamp())::uuid', 'is random'),
	('uuid[]', 'ARRAY[gen_random_uuid()]', 'is random'),
	('text', 'gen_ordered_ulid()::uuid', 'its text would change'),
	('bytea', 'gen_ulid()::text::bytea', 'may be no id')) v (type, expression, finding);

-- A default must be an id.  One that is random may be a secret token's, so the user has to decide.
SELECT expression, try(type, 'ALTER TABLE x ALTER a SET DEFAULT ' || expression,
	'INSERT INTO x DEFAULT VALUES RETURNING pg_typeof(a)')
FROM (VALUES
	('varchar(26)', $$''::varchar(26)$$),
	('char(26)', $$CAST('system' AS char(26))$$),
	('text[]', $$ARRAY['none']$$),
	('varchar[]', $$ARRAY['none']::text[]$$),
	('text', $$''::required$$),
	('text', '0'),
	('text', 'current_user'),
	('text', $$'usr_' || gen_ulid()$$),
	('text', $$coalesce(current_setting('app.id', true), 'system')$$),
	('uuid', 'gen_random_uuid()'),
	('text', 'md5(random()::text)'),
	('bytea', 'uuid_send(gen_random_uuid())'),
	('varchar(26)', $$'01HTQW311N1KR5G0Y75M3EF00H'::varchar(26)$$),
	('varchar(26)', 'NULL'),
	('char(26)', 'gen_ulid()'),
	('text[]', 'ARRAY[gen_ulid()::text]'),
	('uuid', 'gen_ordered_ulid()')) v (type, expression);

-- What only a function knows is left to the user, with one warning.
RESET client_min_messages;
CREATE TABLE pages (id text DEFAULT concat('page_', gen_ulid()), words tsvector);
CREATE TABLE titles (id text, words tsvector);
CREATE TRIGGER t BEFORE INSERT ON titles
	FOR EACH ROW EXECUTE FUNCTION tsvector_update_trigger(words, 'pg_catalog.simple', id);
\set SHOW_CONTEXT never
DO $$ BEGIN EXECUTE ulid_migration_sql('{pages.id}'); END $$;
DO $$ BEGIN EXECUTE ulid_migration_sql('{titles.id}'); END $$;

SET client_min_messages = warning;
DROP SCHEMA risky CASCADE;
