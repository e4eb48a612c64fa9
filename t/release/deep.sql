-- Indexes of several levels, whose inner keys matter.  Each column has one kind.
SET search_path = public, ext;
CREATE EXTENSION amcheck;

-- One row every five minutes, going back from now, in shuffled order within each day
CREATE TABLE deep AS
SELECT n, at, id AS btree, id AS hash, id AS gist, id AS grown, id AS gin,
	id AS minmax, id AS multi, id AS bloom
FROM generate_series(1, 20000) n,
	date_trunc('milliseconds', now() - n * interval '5 minutes') at,
	make_ulid(at, substr(sha256(int4send(n)), 1, 10)) id
ORDER BY n / 288, md5(n::text);

CREATE INDEX deep_btree ON deep (btree) WITH (fillfactor = 20);
CREATE INDEX ON deep USING hash (hash);
CREATE INDEX ON deep USING gist (gist);
CREATE INDEX ON deep USING gist (grown) WITH (buffering = on, fillfactor = 20);
CREATE INDEX ON deep USING gin (gin);
CREATE INDEX ON deep USING brin (minmax) WITH (pages_per_range = 2);
CREATE INDEX ON deep USING brin (multi ulid_minmax_multi_ops) WITH (pages_per_range = 2);
CREATE INDEX ON deep USING brin (bloom ulid_bloom_ops) WITH (pages_per_range = 2);

CREATE TABLE probes AS SELECT n, btree AS id FROM deep WHERE n % 100 = 0;
ANALYZE deep, probes;
