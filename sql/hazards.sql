--
-- Queries on which a planner that moved conditions about would leak, fail or err
--
SET timezone = 'UTC';
\pset format unaligned
\pset tuples_only on
CREATE SCHEMA hazards;
SET search_path = hazards, public;

-- One row in 2020, one in 2040, and 288 a day from 2021-01-01 to the midnight of 2021-01-20
CREATE TABLE posts (id ulid PRIMARY KEY, title text,
	created_at timestamptz GENERATED ALWAYS AS (id::timestamptz) STORED);
INSERT INTO posts VALUES (gen_ulid('2020-06-01'), '1'), (gen_ulid('2040-06-01'), 'hidden');
INSERT INTO posts SELECT gen_ulid(t), '2' FROM generate_series(timestamptz '2021-01-01', '2021-01-20', '5 min') t;
ANALYZE posts;

-- A condition never sees a row that a policy hides.  The server does not trust
-- the cast to date, so only a range uses the key.
BEGIN;
CREATE ROLE regress_ulid_visitor;
GRANT USAGE ON SCHEMA hazards TO regress_ulid_visitor;
GRANT SELECT ON posts TO regress_ulid_visitor;
ALTER TABLE posts ENABLE ROW LEVEL SECURITY;
CREATE POLICY shown ON posts USING (created_at < '2030-01-01');
SET ROLE regress_ulid_visitor;
SELECT count(*) FROM plan($$SELECT * FROM posts WHERE created_at::date = '2021-01-05'$$) p
WHERE p ~ 'Index Cond.*day_limit';
SELECT count(*) FROM plan($$SELECT * FROM posts WHERE created_at > '2021-01-19'$$) p WHERE p ~ 'Index Cond.*id >= ';
SET enable_hashjoin = off;
SET enable_mergejoin = off;
SET enable_seqscan = off;
SELECT count(*) FROM unnest('{no time}'::text[]) t JOIN posts ON created_at = t::timestamptz AND title = 'hidden';
RESET enable_seqscan;
SET enable_indexscan = off;
SET enable_bitmapscan = off;
SELECT count(*) FROM posts
WHERE (title::integer = 1 AND id < timestamptz '2030-01-01') OR id < timestamptz '1980-01-01';
ROLLBACK;

-- A value is not worked out where its guard is false: twice 1 + 2 * 288 rows.
CREATE TABLE filters (unit text, value text);
INSERT INTO filters VALUES ('date', '2021-01-03'), ('age', '2 days');
SELECT count(*) FROM filters JOIN posts ON unit = 'date' AND created_at < value::timestamptz
	OR unit = 'age' AND created_at < timestamptz '2021-01-01' + value::interval;

-- Such an OR is still tested where another condition searches the key: twice 288 rows.
ALTER TABLE filters ADD since timestamptz DEFAULT '2021-01-02';
ANALYZE filters;
SELECT count(*) FROM filters JOIN posts ON created_at >= since AND created_at < since + '3 days' AND
	(unit = 'date' AND created_at < value::timestamptz
		OR unit = 'age' AND created_at < timestamptz '2021-01-01' + value::interval);

-- And it can search the key itself.
PREPARE guarded AS SELECT count(*) FROM filters JOIN posts ON unit = 'date' AND created_at = value::timestamptz
	OR unit = 'age' AND created_at = timestamptz '2021-01-01' + value::interval;
EXECUTE guarded;
SELECT pages('EXECUTE guarded') < 20;

-- A function may plan a query of its own.
CREATE FUNCTION first_post() RETURNS timestamptz STABLE LANGUAGE plpgsql AS $$
DECLARE
	t timestamptz;
BEGIN
	EXECUTE 'SELECT min(created_at) FROM posts WHERE created_at <= now()' INTO t;
	RETURN t;
END $$;
SELECT count(*) FROM posts WHERE created_at IN (first_post(), now());

-- A cached plan follows an abbreviation's meaning.
PREPARE day AS SELECT count(*) FROM posts WHERE (created_at AT TIME ZONE 'CST')::date = '2021-01-05';
EXECUTE day;
SET timezone = 'Asia/Shanghai';
EXECUTE day;
SET timezone = 'UTC';

-- A day against a time: 2021-01-19 and the last midnight, or that midnight alone
SELECT value, count(*) FROM unnest('{2021-01-18 00:00:01, 2021-01-19, 2021-01-19 00:00:01}'::timestamp[]) value,
	LATERAL (SELECT FROM posts WHERE created_at::date >= value AND created_at < '2030-01-01' OFFSET 0) p
		GROUP BY 1 ORDER BY 1;
SELECT pages($$SELECT * FROM posts WHERE created_at::date >= timestamp '2021-01-19'$$) < 15;
SELECT sqlstate_of($$SELECT ulid_day_limit(1, false, false, '')$$);

-- A wider precision leaves no rounded value behind: it is worked out again, or refused.
CREATE TABLE coarse (id ulid PRIMARY KEY, at timestamptz(0) GENERATED ALWAYS AS (id::timestamptz) STORED)
PARTITION BY HASH (id);
CREATE TABLE coarse_0 PARTITION OF coarse FOR VALUES WITH (MODULUS 1, REMAINDER 0);
INSERT INTO coarse VALUES (gen_ulid('2021-01-01 00:00:00.6'));
SELECT sqlstate_of('ALTER TABLE coarse ALTER at TYPE timestamptz(3)') =
	CASE WHEN current_setting('server_version_num')::integer >= 170000 THEN 'none' ELSE '0A000' END;
SET enable_seqscan = off;
SELECT (SELECT count(*) FROM coarse WHERE at >= '2021-01-01 00:00:01')
	= (SELECT count(*) FROM coarse WHERE at + '0 s' >= '2021-01-01 00:00:01');
SELECT sqlstate_of('ALTER TABLE posts ALTER created_at TYPE timestamptz(3)');

-- An index with two expressions, of which the query fixes one
CREATE TABLE keys AS SELECT id::uuid, 1 AS n FROM posts;
CREATE INDEX ON keys ((id::ulid), (n < 9));
SELECT count(*) FROM (SELECT FROM keys WHERE n < 9 ORDER BY id::ulid::timestamptz, id::ulid, n) s;

-- The statistics of one expression in an index are not taken for another's.
CREATE TABLE tagged AS SELECT id, title, 1 AS n FROM posts;
CREATE INDEX ON tagged (id, lower(title), (n + 1));
ANALYZE tagged;
SELECT title FROM tagged WHERE lower(title) = '1' OR lower(title) = 'hidden' ORDER BY id::timestamptz;
SELECT count(*) FROM filters JOIN tagged ON id::timestamptz = since AND (unit = 'age' OR lower(title) = '1');

-- Lists: backwards, with repeats and NULL, from a parameter, and under a cursor that updates
SET enable_bitmapscan = off;
SET plan_cache_mode = force_generic_plan;
PREPARE listed (timestamptz[]) AS SELECT to_char(created_at, 'DD HH24:MI') FROM posts
WHERE created_at = ANY ($1) ORDER BY created_at DESC;
EXECUTE listed ('{2021-01-09, NULL, 2021-01-02 00:05, 2021-01-09, 2021-01-02, 2021-01-02 00:01, infinity}');
EXECUTE listed ('{}');
EXECUTE listed (NULL);
RESET enable_bitmapscan;
ANALYZE posts;
SELECT pages($$SELECT * FROM posts WHERE created_at IN ('2021-01-02', '2021-01-19')$$) < 10;
SET enable_bitmapscan = off;
BEGIN;
DECLARE walk CURSOR FOR SELECT title FROM posts WHERE created_at IN ('2021-01-02', '2021-01-19');
MOVE 2 FROM walk;
UPDATE posts SET title = '3' WHERE CURRENT OF walk RETURNING to_char(created_at, 'DD HH24:MI');
ROLLBACK;

-- A condition never sees the rows between close values of a policy's list.
BEGIN;
UPDATE posts SET title = 'hidden' WHERE created_at = '2021-01-02 00:05';
ANALYZE posts;
CREATE ROLE regress_ulid_visitor;
GRANT USAGE ON SCHEMA hazards TO regress_ulid_visitor;
GRANT SELECT ON posts TO regress_ulid_visitor;
ALTER TABLE posts ENABLE ROW LEVEL SECURITY;
CREATE POLICY listed ON posts USING (created_at IN ('2021-01-02 00:00', '2021-01-02 00:10'));
SET ROLE regress_ulid_visitor;
SELECT count(*) FROM posts WHERE title::integer = 2;
SELECT count(*) > 0 FROM plan('SELECT title FROM posts') p WHERE p ~ 'Index Cond';
ROLLBACK;

-- One value after another is out of order where an earlier column of the index varies.
CREATE TABLE shared AS SELECT tenant, id FROM posts, generate_series(1, 3) tenant;
CREATE INDEX ON shared (tenant, id);
ANALYZE shared;
BEGIN;
SET LOCAL enable_sort = off;
SET LOCAL enable_seqscan = off;
SELECT tenant, to_char(id::timestamptz, 'DD') FROM shared
WHERE tenant < 3 AND id::timestamptz IN ('2021-01-02', '2021-01-19')
ORDER BY tenant, id::timestamptz;
COMMIT;

-- A join that is unique by another table's conditions still sees both rows of a time.
CREATE TABLE pairs (id ulid, k integer, PRIMARY KEY (k, id)) PARTITION BY RANGE (id);
CREATE TABLE pairs_1 PARTITION OF pairs FOR VALUES FROM (MINVALUE) TO (ulid_min(to_timestamp(5000)));
CREATE TABLE pairs_2 PARTITION OF pairs DEFAULT;
CREATE INDEX ON pairs (id);
INSERT INTO pairs SELECT gen_ulid(to_timestamp(k / 2)), k FROM generate_series(1, 20000) k;
CREATE TABLE by_time AS SELECT k, to_timestamp(7) AS t FROM generate_series(1, 500) k;
CREATE TABLE by_key AS SELECT * FROM pairs WHERE k <= 500;
ANALYZE pairs, by_time, by_key;
BEGIN;
SET LOCAL join_collapse_limit = 1;
SELECT count(p.k) FROM by_time a JOIN by_key b USING (k)
LEFT JOIN pairs p ON (p.id::timestamptz, p.id, p.k) = (a.t, b.id, b.k);
COMMIT;

-- The id's bounds prove a partial index's predicate, and rule out a child by its CHECK.
CREATE INDEX late_titles ON posts (title) WHERE id >= ulid_min('2021-01-10');
SELECT count(*) FROM plan($$SELECT * FROM posts WHERE title = '1' AND created_at >= '2021-01-10'$$) p
WHERE p ~ 'late_titles';
CREATE TABLE old_posts (PRIMARY KEY (id), CHECK (id < ulid_min('2000-01-01'))) INHERITS (posts);
SELECT count(*) FROM plan($$SELECT * FROM posts WHERE created_at >= '2021-01-10'$$) p WHERE p ~ 'old_posts';

-- Rows that came after ANALYZE are counted: a day of them, where there would be none.
CREATE TABLE grown (LIKE posts INCLUDING GENERATED, PRIMARY KEY (id)) WITH (autovacuum_enabled = off);
INSERT INTO grown SELECT id FROM posts WHERE created_at BETWEEN '2021-01-01' AND '2021-01-19';
ANALYZE grown;
INSERT INTO grown SELECT id FROM posts WHERE created_at > '2021-01-19' AND created_at < '2030-01-01';
SELECT estimate($$SELECT FROM grown WHERE created_at > '2021-01-19'$$) > 20,
	estimate($$SELECT FROM grown WHERE id::timestamptz > '2021-01-19'$$) > 20;

SET client_min_messages = warning;
DROP SCHEMA hazards CASCADE;
