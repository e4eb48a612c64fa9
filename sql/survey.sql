--
-- ulid_survey() says which columns can be converted
--
\pset format unaligned
\pset tuples_only on
CREATE SCHEMA surveyed;
CREATE SCHEMA "Next Door";
SET search_path = surveyed, public;
CREATE ROLE regress_ulid_surveyor;
GRANT USAGE ON SCHEMA surveyed TO regress_ulid_surveyor;
\set upper '''01HTQW311N1KR5G0Y75M3EF00H'''
\set lower '''01htqw311n1kr5g0y75m3ef00h'''

-- Each column is named for what the survey should make of it.
CREATE DOMAIN old_id AS varchar(26);
CREATE TABLE kinds (as_ulid char(26), as_lower varchar, "as ulid, a domain" old_id, as_lower_array text[],
	no_id text, long_text text, prefix text, stray text, both_cases text, both_in_one text,
	look_alike text, padded char(30), uuid_string text, no_time text, uuid_v7 uuid, uuid_v4 uuid,
	unlisted_words text, unlisted_empty text, unlisted_ulid ulid, unlisted_bytea bytea);
INSERT INTO kinds VALUES
	(:upper, :lower, :upper, ARRAY[:lower, NULL, :lower], :upper, :upper, 'order_' || :lower, :upper, :upper,
		'01HTQW311N1KR5G0Y75m3ef00h', 'OIHTQW311N1KR5G0Y75M3EF00H', :upper, '018eafc1-8435-0cf0-5803-c72d06e78011',
		'7ZZZZZZZZZZZZZZZZZZZZZZZZZ', '018eafc1-8435-7cf0-9803-c72d06e78011', 'c9a646d3-9c61-4cb7-bfcd-ee2522c8f633',
		'pending', NULL, :upper, ulid :upper::bytea),
	(NULL, repeat('0', 26), NULL, '{}', 'system', repeat('word ', 100000), NULL, :upper || ',', :lower,
		NULL, NULL, NULL, NULL, NULL, NULL, NULL, '', NULL, NULL, NULL);
SELECT * FROM ulid_survey('surveyed');

-- The conversion takes what the survey approves, and refuses each other string column.
SELECT count(*), count(*) FILTER (WHERE (to_type IS NOT NULL) <> (outcome = 'none')) AS disagree
FROM ulid_survey('surveyed'), sqlstate_of(format('DO $$ BEGIN EXECUTE ulid_migration_sql(%L, %L); END $$',
	ARRAY[name], coalesce(to_type, 'ulid'))) outcome
WHERE name !~ 'uuid_v';
DROP TABLE kinds;

-- Linked columns share one verdict, even if they are empty or in another schema.
CREATE TABLE users (id text PRIMARY KEY);
CREATE TABLE profiles (id text PRIMARY KEY REFERENCES users);
CREATE TABLE "Next Door".photos (profile text REFERENCES profiles, unlisted text);
INSERT INTO users VALUES (:lower);
INSERT INTO "Next Door".photos VALUES (NULL, :upper);
CREATE TABLE "Next Door".teams (id text PRIMARY KEY);
CREATE TABLE members (team text REFERENCES "Next Door".teams);
INSERT INTO "Next Door".teams VALUES (:upper), ('admins');
INSERT INTO members VALUES (:upper);
CREATE TABLE loud (id text PRIMARY KEY);
CREATE TABLE quiet AS SELECT :lower AS id;
INSERT INTO loud VALUES (:upper);
ALTER TABLE quiet ADD FOREIGN KEY (id) REFERENCES loud NOT VALID;
SELECT * FROM ulid_survey('surveyed');
DROP TABLE users, profiles, members, loud, quiet, "Next Door".photos, "Next Door".teams;

-- A family is listed by its parent, with the keys of its partitions.  Views are not listed.
CREATE TABLE owners (id text PRIMARY KEY);
CREATE TABLE parted (day integer, id text) PARTITION BY LIST (day);
CREATE TABLE parted_1 (id text REFERENCES owners, day integer);
ALTER TABLE parted ATTACH PARTITION parted_1 FOR VALUES IN (1);
CREATE TABLE parted_2 PARTITION OF parted DEFAULT;
INSERT INTO parted VALUES (2, :upper);
CREATE TABLE base (id text);
CREATE TABLE derived (own text) INHERITS (base);
INSERT INTO derived VALUES (:upper, :lower);
CREATE VIEW unlisted AS SELECT :upper AS id;
SELECT * FROM ulid_survey('surveyed');
DROP TABLE owners, parted, base, derived;

-- It reads what its caller may read, and keeps no lock.
CREATE TABLE closed AS SELECT :upper AS id;
CREATE TABLE half AS SELECT :upper AS granted, :upper AS withheld;
CREATE TABLE guarded AS SELECT unnest(ARRAY[:upper, 'a secret']) AS id;
CREATE TABLE "Next Door".granted AS SELECT :upper AS id;
ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
CREATE POLICY no_secrets ON guarded USING (id <> 'a secret');
GRANT SELECT (granted) ON half TO regress_ulid_surveyor;
GRANT SELECT ON guarded, "Next Door".granted TO regress_ulid_surveyor;
BEGIN;
SET LOCAL ROLE regress_ulid_surveyor;
SELECT * FROM ulid_survey('surveyed');
SELECT count(*) FROM ulid_survey('"Next Door"');
SELECT count(*) FROM pg_locks JOIN pg_class ON oid = relation WHERE relnamespace = 'surveyed'::regnamespace
	AND pid = pg_backend_pid();
ROLLBACK;

-- A table whose policy fails is skipped, but a cancelled survey stops.
ALTER POLICY no_secrets ON guarded USING (id = current_setting('app.customer'));
SET ROLE regress_ulid_surveyor;
SELECT * FROM ulid_survey('surveyed');
RESET ROLE;
CREATE FUNCTION cancel() RETURNS boolean LANGUAGE plpgsql AS 'BEGIN RAISE query_canceled; END';
ALTER POLICY no_secrets ON guarded USING (cancel());
SET ROLE regress_ulid_surveyor;
\set VERBOSITY sqlstate
SELECT * FROM ulid_survey('surveyed');
\set VERBOSITY default
RESET ROLE;
DROP TABLE guarded;

-- A key is not approved if a column that refers to it could not be read.
ALTER TABLE half ADD UNIQUE (granted);
ALTER TABLE closed ADD FOREIGN KEY (id) REFERENCES half (granted);
SET ROLE regress_ulid_surveyor;
SELECT * FROM ulid_survey('surveyed');
RESET ROLE;
DROP TABLE closed, half;

-- A generated column cannot be converted, so it is not listed.
CREATE TABLE copied (id text, copy text GENERATED ALWAYS AS (id) STORED);
INSERT INTO copied VALUES (:upper);
SELECT name FROM ulid_survey('surveyed');
DROP TABLE copied;

-- A table of 1,000 pages with one row each is read in part, from both its halves, though it was never analyzed.
CREATE TABLE large (id text, filler char(500)) WITH (fillfactor = 10, autovacuum_enabled = false);
INSERT INTO large SELECT CASE WHEN n <= 500 THEN :upper ELSE 'newer' END, '' FROM generate_series(1, 1000) n;
SELECT name, sampled BETWEEN 10 AND 120, ids > 0, finding FROM ulid_survey('surveyed');

SELECT sqlstate_of(format('SELECT ulid_survey(%s)', argument)) FROM unnest(ARRAY['NULL', '1::oid']) argument;

SET client_min_messages = warning;
DROP SCHEMA surveyed, "Next Door" CASCADE;
DROP ROLE regress_ulid_surveyor;
