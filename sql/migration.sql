--
-- A conversion keeps each value's text and meaning, or refuses
--
\pset format unaligned
\pset tuples_only on
CREATE SCHEMA app;
SET search_path = app, public;
CREATE ROLE regress_ulid_migrator;
GRANT ALL ON SCHEMA app TO regress_ulid_migrator;

CREATE FUNCTION migrate(columns text[], to_type regtype DEFAULT 'ulid',
	respell boolean DEFAULT false, timeless boolean DEFAULT false)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
	EXECUTE ulid_migration_sql(columns, to_type, respell, timeless);
END $$;

-- The value afterwards, or the error.  Either way the table goes again.
CREATE FUNCTION outcome(type text, value text, options text, more text DEFAULT '')
RETURNS text LANGUAGE plpgsql SET client_min_messages = error AS $$
DECLARE
	result text;
	detail text;
	hint text;
BEGIN
	EXECUTE format('CREATE TABLE x ("Id" %s); INSERT INTO x VALUES (%L), (NULL); %s', type, value, more);
	EXECUTE format($s$SELECT migrate(ARRAY['app.x."Id"'] %s)$s$, options);
	EXECUTE 'SELECT "Id"::text FROM x WHERE "Id" IS NOT NULL' INTO result;
	RAISE '%', result;
EXCEPTION WHEN OTHERS THEN
	GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT;
	RETURN CASE SQLSTATE WHEN 'P0001' THEN SQLERRM
		ELSE concat_ws(E'\n    ', SQLSTATE || ' ' || SQLERRM, detail, hint) END;
END $$;

-- 01HTQW311N1KR5G0Y75M3EF00H is 018eafc1-8435-0cf0-5803-c72d06e78011.
SELECT type, value, options, outcome(type, value, options) FROM (VALUES
	('char(26)', '01HTQW311N1KR5G0Y75M3EF00H', ''),
	('varchar', '01htqw311n1kr5g0y75m3ef00h', ', ''ulid_lower'''),
	('varchar', '01htqw311n1kr5g0y75m3ef00h', ''),
	('varchar', '01htqw311n1kr5g0y75m3ef00h', ', respell => true'),
	('text', '01HTQW311N1KR5G0Y75M3EF00H', ', ''ulid_lower'''),
	('text', 'OIHTQW311N1KR5G0Y75M3EF00H', ''),
	('text', '018eafc1-8435-0cf0-5803-c72d06e78011', ''),
	('char(30)', '01HTQW311N1KR5G0Y75M3EF00H', ''),
	('ulid', '01HTQW311N1KR5G0Y75M3EF00H', ', ''ulid_lower'''),
	('ulid', '01HTQW311N1KR5G0Y75M3EF00H', ', ''ulid_lower'', true'),
	('text', '3rdfloormeetingroomkitchen', ', respell => true'),
	('text', 'pending', ', respell => true, timeless => true'),
	('text', 'order_01htqw311n1kr5g0y75m3ef00h', ''),
	('text', '"01HTQW311N1KR5G0Y75M3EF00H"', ''),
	('text', '01HTQW311N1KR5G0Y75m3ef00h', ''),
	('text[]', '{01htqw311n1kr5g0y75m3ef00h,01HTQW311N1KR5G0Y75M3EF00J}', ''),
	('text[]', '{01htqw311n1kr5g0y75m3ef00h,01HTQW311N1KR5G0Y75M3EF00J}', ', ''ulid_lower'''),
	('text[]', '{01htqw311n1kr5g0y75m3ef00h,00000000000000000000000000}', ''),
	('bytea', '\x018e', ''),
	('uuid', 'c9a646d3-9c61-4cb7-bfcd-ee2522c8f633', ''),
	('uuid', 'c9a646d3-9c61-4cb7-bfcd-ee2522c8f633', ', timeless => true'),
	('uuid', '00000000-0000-0000-0000-000000000042', ''),
	('uuid', '00000000-0000-0000-0000-000000000000', ''),
	('varchar[]', '{01htqw311n1kr5g0y75m3ef00h,NULL}', ', ''ulid_lower'''),
	('text[]', '{01HTQW311N1KR5G0Y75M3EF00H,all}', ''),
	('text[] DEFAULT ''{}''', '{}', ''),
	('text DEFAULT ''''', '01HTQW311N1KR5G0Y75M3EF00H', '')) v (type, value, options);

-- The two cases may lie in different tables of a family.
SELECT outcome('text', '01htqw311n1kr5g0y75m3ef00h', '',
	$$CREATE TABLE x_1 () INHERITS (x); INSERT INTO x_1 VALUES ('01HTQW311N1KR5G0Y75M3EF00J')$$);

-- A token's default stays random.
CREATE TABLE tokens (id uuid PRIMARY KEY DEFAULT gen_random_uuid());
SELECT migrate('{tokens.id}', timeless => true);
SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE adrelid = 'tokens'::regclass;

-- The script belongs to its caller's transaction, and leaves its settings alone.
CREATE TABLE docs (id char(26), day integer, secret boolean, PRIMARY KEY (id, day)) PARTITION BY LIST (day);
CREATE TABLE docs_1 PARTITION OF docs DEFAULT;
CREATE POLICY hide ON docs AS RESTRICTIVE USING (NOT secret OR id LIKE '00%');
CREATE FUNCTION count_docs() RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM docs';
BEGIN;
SET LOCAL default_tablespace = pg_default;
SET LOCAL datestyle = 'German';
DROP POLICY hide ON docs;
\set ECHO none
SELECT ulid_migration_sql('{docs.id}') \gexec
\set ECHO all
SELECT pg_typeof((NULL::docs).id), current_setting(name)
FROM unnest('{default_tablespace, client_min_messages, datestyle, search_path}'::text[]) name;
ROLLBACK;
SELECT pg_typeof((NULL::docs).id), polname FROM pg_policy WHERE polrelid = 'docs'::regclass;

-- A saved script runs only on the schema that it was written for.
CREATE TABLE parents (id text PRIMARY KEY);
CREATE TABLE children (parent text CONSTRAINT link REFERENCES parents ON DELETE CASCADE);
CREATE FUNCTION run_after(script text, change text) RETURNS text LANGUAGE plpgsql
SET client_min_messages = error AS $$
BEGIN
	EXECUTE change;
	EXECUTE script;
	RAISE 'converted';
EXCEPTION WHEN OTHERS THEN
	RETURN SQLSTATE || ' ' || SQLERRM;
END $$;
SELECT name, run_after(script, change) FROM ulid_migration_sql('{parents.id}') script, (VALUES
	('another search_path', 'SET LOCAL search_path = pg_catalog'),
	('an unrelated column', 'ALTER TABLE parents ADD note text'),
	('a key with another action', 'ALTER TABLE children DROP CONSTRAINT link, '
		'ADD CONSTRAINT link FOREIGN KEY (parent) REFERENCES parents ON DELETE RESTRICT'),
	('a new key', 'CREATE TABLE newcomers (parent text REFERENCES parents)'),
	('a new default', 'ALTER TABLE parents ALTER id SET DEFAULT gen_ulid()'),
	('a new comment', $$COMMENT ON CONSTRAINT link ON children IS 'new'$$),
	('another type', 'ALTER TABLE children ALTER parent TYPE varchar'),
	('a new function', $$CREATE FUNCTION f() RETURNS text LANGUAGE sql AS 'TABLE children'$$)) v (name, change);

-- A subscriber gets the same text, or the table must leave the publication.
SET client_min_messages = error;
SELECT type, outcome(type, value, options, 'CREATE PUBLICATION regress_ulid_published FOR TABLE x') FROM (VALUES
	('text', '01HTQW311N1KR5G0Y75M3EF00H', ''),
	('text', '01htqw311n1kr5g0y75m3ef00h', ', respell => true'),
	('uuid', NULL, '')) v (type, value, options);
RESET client_min_messages;

-- A row that a policy hides is checked, and not shown.
SET ROLE regress_ulid_migrator;
SELECT outcome('text', '01htqw311n1kr5g0y75m3ef00h', '',
	'ALTER TABLE x ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY');
RESET ROLE;

-- Nor does holding the lock let anyone but the owner have rows checked.
CREATE TABLE secret (id text);
GRANT UPDATE ON secret TO regress_ulid_migrator;
BEGIN;
SET LOCAL ROLE regress_ulid_migrator;
LOCK secret;
SELECT sqlstate_of($$SELECT ulid_conversion_sql('secret', 'id')$$);
ROLLBACK;

-- Many columns, with a foreign key or without, and one rewrite of each table
CREATE TABLE accounts (id char(26) PRIMARY KEY, invited_by char(26),
	friends varchar[] CHECK (cardinality(friends) < 9), slug text UNIQUE);
CREATE TABLE "Statuses" (id char(26) PRIMARY KEY, account char(26) REFERENCES accounts);
CREATE INDEX ON accounts USING gin (friends);
INSERT INTO accounts
VALUES ('01HTQW311N1KR5G0Y75M3EF00H', '01HTQW311N1KR5G0Y75M3EF00J', '{01HTQW311N1KR5G0Y75M3EF00K}', 'ada');
INSERT INTO "Statuses" SELECT invited_by, id FROM accounts;
CREATE TABLE rewrites (name text);
CREATE FUNCTION note_rewrite() RETURNS event_trigger LANGUAGE plpgsql
AS 'BEGIN INSERT INTO app.rewrites VALUES (pg_event_trigger_table_rewrite_oid()::regclass); END';
BEGIN;
CREATE EVENT TRIGGER regress_ulid_rewrite ON table_rewrite EXECUTE FUNCTION note_rewrite();
SELECT migrate(ARRAY['app.accounts.id', 'APP.Accounts.Invited_By', ' accounts . friends ',
	'app."Statuses".id', 'app.accounts.id']);
DROP EVENT TRIGGER regress_ulid_rewrite;
COMMIT;
SELECT name FROM rewrites ORDER BY 1;
SELECT a, s, pg_typeof(friends), pg_typeof(account) FROM accounts a, "Statuses" s;

-- An id or a slug, on the two indexes
SET enable_seqscan = off;
SET plan_cache_mode = force_generic_plan;
PREPARE find (text) AS SELECT slug FROM accounts WHERE id = ulid_or_null($1) OR slug = $1;
SELECT trim(p) FROM plan($$EXECUTE find ('ada')$$) p WHERE p ~ 'Index Cond';
EXECUTE find ('ada');
EXECUTE find (' 01htqw311n1kr5g0y75m3ef00h');
SELECT count(ulid_or_null(v)) FROM unnest(ARRAY['', 'é', repeat('Z', 26), repeat('0', 27), NULL]) v;

SELECT call, sqlstate_of(format('SELECT ulid_migration_sql(%s)', call)) FROM unnest(ARRAY[
	$$'{}'$$, 'NULL', $$'{NULL}'$$, $$'{}', respell => NULL$$, $$'{}', 'uuid'$$, $$'{id}'$$, $$'{a.b.c.d}'$$,
	$$ARRAY['app."accounts.id']$$, $$'{app.absent.id}'$$, $$'{absent.id}'$$, $$'{absent.accounts.id}'$$,
	$$'{app.accounts.absent}'$$]) call;

SET client_min_messages = warning;
DROP SCHEMA app CASCADE;
DROP ROLE regress_ulid_migrator;
