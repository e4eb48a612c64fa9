--
-- Order and hashes, with uuid as the oracle
--
SELECT count(*) AS pairs, count(*) FILTER (WHERE
	(a.id < b.id, a.id <= b.id, a.id = b.id, a.id <> b.id, a.id >= b.id, a.id > b.id,
		ulid_cmp(a.id, b.id) < 0, ulid_cmp(a.id, b.id) > 0) IS DISTINCT FROM
	(a.u < b.u, a.u <= b.u, a.u = b.u, a.u <> b.u, a.u >= b.u, a.u > b.u, a.u < b.u, a.u > b.u)) AS wrong
FROM samples a, probes b;

-- Text sorts as the ids do.
SELECT ARRAY(SELECT n FROM samples ORDER BY id::text COLLATE "C", n) =
	ARRAY(SELECT n FROM samples ORDER BY u, n) AS same;

-- Sorts in memory and on disk, where abbreviated keys help and where all tie
CREATE TEMP TABLE tied AS
SELECT n, u, u::ulid AS id FROM generate_series(1, 40000) n,
	CAST(repeat('ab', 8) || left(md5(n::text), 16) AS uuid) u;
CREATE TEMP VIEW sorts AS SELECT
	ARRAY(SELECT id FROM samples ORDER BY 1)::uuid[] = ARRAY(SELECT u FROM samples ORDER BY 1) AS up,
	ARRAY(SELECT n FROM samples ORDER BY id DESC, n) = ARRAY(SELECT n FROM samples ORDER BY u DESC, n) AS down,
	ARRAY(SELECT n FROM tied ORDER BY id) = ARRAY(SELECT n FROM tied ORDER BY u) AS tied;
SET work_mem = '32MB';
TABLE sorts;
SET work_mem = '64kB';
TABLE sorts;
RESET work_mem;

SELECT count(*) AS wrong FROM samples
WHERE ulid_hash(id) <> uuid_hash(u) OR ulid_hash_extended(id, n) <> uuid_hash_extended(u, n);

-- Hashes are stored on disk, so these can never change.  The server's hash
-- depends on byte order; the figures are uuid's on a little-endian machine.
SELECT ulid_hash(id) = -1665325850 AND ulid_hash_extended(id, 1) = -5457704772935299324
	OR uuid_hash(id::uuid) <> -1665325850 AS pinned
FROM CAST('01HTQW311N1KR5G0Y75M3EF00H' AS ulid) id;

SELECT min(id), max(id) FROM samples;
SELECT min(id) IS NULL AND max(id) IS NULL AS no_input FROM samples WHERE id IS NULL;

SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SELECT plan('SELECT min(id), max(id) FROM samples WHERE n > 0');
SELECT ARRAY[min(id), max(id)]::uuid[] = ARRAY[
	(SELECT u FROM samples WHERE n > 0 ORDER BY u LIMIT 1),
	(SELECT u FROM samples WHERE n > 0 ORDER BY u DESC LIMIT 1)] AS same
FROM samples WHERE n > 0;
