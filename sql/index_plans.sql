--
-- What each kind of index saves: pages, sorts and space
--
CREATE TABLE copied AS SELECT * FROM samples WHERE n <= 5000 ORDER BY u;
SET enable_seqscan = off;

-- A narrow search reads a few of the index's hundred pages or more.  GiST's two
-- levels would be 2 pages a lookup if no ranges overlapped.
CREATE TABLE spread (id ulid);
CREATE INDEX spread_gist ON spread USING gist (id);
INSERT INTO spread SELECT md5(n::text)::ulid FROM generate_series(1, 20000) n;
SELECT avg(pages(format('SELECT FROM spread WHERE id = %L', md5(n::text)))) < 5 AS gist_is_selective
FROM generate_series(1, 100) n;
DROP INDEX spread_gist;
CREATE INDEX ON spread USING gin (id);
SELECT op, pages(format('SELECT FROM spread WHERE id %s %L', op, '00100000000000000000000000')) < 30 AS gin_stops
FROM unnest('{<, <=}'::text[]) op;
DROP TABLE spread;

-- GiST can return the ids, and its sorted build packs tighter than insertion.
CREATE INDEX sorted ON copied USING gist (id);
VACUUM ANALYZE copied;
SET enable_bitmapscan = off;
SELECT plan($$SELECT id FROM copied WHERE id <> '00000000000000000000000000'$$);
SELECT ARRAY(SELECT id FROM copied WHERE id <> '00000000000000000000000000' ORDER BY 1)::uuid[] =
	ARRAY(SELECT u FROM samples WHERE n <= 5000 AND n <> -1 AND u IS NOT NULL ORDER BY 1) AS same;
CREATE INDEX unsorted ON copied USING gist (id) WITH (buffering = on);
SELECT pg_relation_size('sorted') < pg_relation_size('unsorted') AS tighter;
DROP INDEX sorted, unsorted;
RESET ALL;

-- A btree that grew row by row is sound, and answers min and max.
CREATE EXTENSION amcheck;
TRUNCATE copied;
CREATE INDEX grown ON copied (id);
INSERT INTO copied SELECT * FROM samples;
VACUUM ANALYZE copied;
SELECT bt_index_parent_check('grown', heapallindexed => true, rootdescend => true);
SELECT plan('SELECT min(id) FROM copied');
SELECT min(id), max(id) FROM copied;

-- Searching the second column; newer servers skip from id to id for that.
CREATE TEMP TABLE pairs AS SELECT id, k FROM probes, generate_series(1, 500) k;
CREATE INDEX ON pairs (id, k);
VACUUM ANALYZE pairs;
SET enable_seqscan = off;
SELECT ARRAY(SELECT id FROM pairs WHERE k = 7 ORDER BY 1)::uuid[] = ARRAY(SELECT u FROM probes ORDER BY 1) AS same;
RESET enable_seqscan;

-- Repeated keys are stored once.
CREATE TEMP TABLE repeats AS SELECT id FROM probes, generate_series(1, 200);
CREATE INDEX packed ON repeats (id);
CREATE INDEX unpacked ON repeats (id) WITH (deduplicate_items = off);
SELECT pg_relation_size('packed') * 3 < pg_relation_size('unpacked') AS deduplicated;

DROP TABLE copied;
