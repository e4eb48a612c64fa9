--
-- Each kind of index finds what a table scan of the equal uuids finds.
--
CREATE TABLE indexed AS SELECT * FROM samples ORDER BY u;

CREATE FUNCTION pg_temp.try_index(definition text, operators text[], refill boolean DEFAULT false)
RETURNS TABLE (op text, indexed boolean, wrong bigint) LANGUAGE plpgsql AS $$
DECLARE
	query text;
BEGIN
	EXECUTE 'CREATE INDEX under_test ON indexed USING ' || definition;
	IF refill THEN
		TRUNCATE indexed;
		INSERT INTO indexed SELECT * FROM samples;
	END IF;
	FOREACH op IN ARRAY operators LOOP
		query := format('SELECT count(*) FROM probes p WHERE p.n <= 4000 AND
			(SELECT ARRAY[count(*), sum(n)] FROM indexed WHERE id %1$s p.id) <>
			(SELECT ARRAY[count(*), sum(n)] FROM samples WHERE u %1$s p.u)', op);
		indexed := EXISTS (SELECT FROM plan(query) line WHERE line ~ 'Index Cond: \(id ');
		EXECUTE query INTO wrong;
		RETURN NEXT;
	END LOOP;
	DROP INDEX under_test;
END $$;

SET enable_seqscan = off;
SELECT * FROM pg_temp.try_index('btree (id)', '{<, <=, =, >=, >}');
SELECT * FROM pg_temp.try_index('hash (id)', '{=}');
SELECT * FROM pg_temp.try_index('brin (id) WITH (pages_per_range = 2)', '{<, <=, =, >=, >}');
SELECT * FROM pg_temp.try_index('brin (id ulid_minmax_multi_ops) WITH (pages_per_range = 2)',
	'{<, <=, =, >=, >}');
SELECT * FROM pg_temp.try_index('brin (id ulid_bloom_ops) WITH (pages_per_range = 2)', '{=}');
SELECT * FROM pg_temp.try_index('gist (id)', '{<, <=, =, <>, >=, >}');
SELECT * FROM pg_temp.try_index('gin (id)', '{<, <=, =, >=, >}');

-- Filled row by row: GiST splits pages, and GIN uses its pending list.
SELECT * FROM pg_temp.try_index('gist (id)', '{<, <=, =, <>, >=, >}', refill => true);
SELECT * FROM pg_temp.try_index('gin (id)', '{<, <=, =, >=, >}', refill => true);

-- GiST can return the ids, and its sorted build packs tighter than insertion.
CREATE INDEX sorted ON indexed USING gist (id);
VACUUM ANALYZE indexed;
SET enable_bitmapscan = off;
SELECT plan($$SELECT id FROM indexed WHERE id <> '00000000000000000000000000'$$);
SELECT ARRAY(SELECT id FROM indexed WHERE id <> '00000000000000000000000000' ORDER BY 1)::uuid[] =
	ARRAY(SELECT u FROM samples WHERE n <> -1 AND u IS NOT NULL ORDER BY 1) AS same;
CREATE INDEX unsorted ON indexed USING gist (id) WITH (buffering = on);
SELECT pg_relation_size('sorted') < pg_relation_size('unsorted') AS tighter;
DROP INDEX sorted, unsorted;
RESET ALL;

-- A btree that grew row by row is sound, and answers min and max.
CREATE EXTENSION amcheck;
TRUNCATE indexed;
CREATE INDEX grown ON indexed (id);
INSERT INTO indexed SELECT * FROM samples;
VACUUM ANALYZE indexed;
SELECT bt_index_parent_check('grown', heapallindexed => true, rootdescend => true);
SELECT plan('SELECT min(id) FROM indexed');
SELECT min(id), max(id) FROM indexed;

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

DROP TABLE indexed;
