-- Everything that has been known to trouble a restore, with the extension off
-- the default search_path.
CREATE SCHEMA ext;
CREATE EXTENSION ulid SCHEMA ext;
SET search_path = public, ext;

CREATE DOMAIN event_id AS ulid CHECK (VALUE >= timestamptz '2020-01-01');

CREATE TABLE events (
	id ulid PRIMARY KEY DEFAULT gen_ulid(),
	parent event_id REFERENCES events,
	related ulid[],
	created_at timestamptz GENERATED ALWAYS AS (id::timestamptz) STORED,
	is_early boolean GENERATED ALWAYS AS (id < timestamptz '2024-01-02') STORED,
	expires timestamptz CHECK (id < expires),
	CHECK (parent IS DISTINCT FROM id),
	CHECK (id BETWEEN timestamptz '2020-01-01' AND timestamptz '2200-01-01'));
INSERT INTO events (id, related, expires)
SELECT gen_ulid(t), ARRAY[gen_ulid(), NULL], t + '1 day'
FROM generate_series(timestamptz '2024-01-01', '2024-01-03 23:59', '1 minute') t;
UPDATE events SET parent = (SELECT min(id) FROM events) WHERE NOT is_early;

CREATE INDEX events_early ON events (expires) WHERE id < timestamptz '2024-01-02';
CREATE INDEX events_expiring ON events ((id < expires));

CREATE TABLE by_hash AS SELECT id FROM events;
CREATE TABLE by_gist AS TABLE by_hash;
CREATE TABLE by_gin AS TABLE by_hash;
CREATE TABLE by_minmax AS TABLE by_hash;
CREATE TABLE by_multi AS TABLE by_hash;
CREATE TABLE by_bloom AS TABLE by_hash;
CREATE INDEX ON by_hash USING hash (id);
CREATE INDEX ON by_gist USING gist (id);
CREATE INDEX ON by_gin USING gin (id);
CREATE INDEX ON by_minmax USING brin (id) WITH (pages_per_range = 1);
CREATE INDEX ON by_multi USING brin (id ulid_minmax_multi_ops) WITH (pages_per_range = 1);
-- A filter of the default size would fill up, and then match any hash.
CREATE INDEX ON by_bloom USING brin (id ulid_bloom_ops (n_distinct_per_range = 200)) WITH (pages_per_range = 1);

CREATE TABLE bookings (tenant ulid, during int4range, EXCLUDE USING gist (tenant WITH =, during WITH &&));
INSERT INTO bookings SELECT id, '[1,2)' FROM events WHERE is_early;

CREATE TABLE parts (id ulid PRIMARY KEY) PARTITION BY RANGE (id);
CREATE TABLE parts_early PARTITION OF parts FOR VALUES FROM (MINVALUE) TO (ulid_min('2024-01-02'));
CREATE TABLE parts_late PARTITION OF parts DEFAULT PARTITION BY HASH (id);
CREATE TABLE parts_0 PARTITION OF parts_late FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE parts_1 PARTITION OF parts_late FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO parts SELECT id FROM events;

CREATE VIEW awkward AS
SELECT id, NULLIF(id, parent), CASE id WHEN parent THEN 1 ELSE 2 END AS kind,
	id IS DISTINCT FROM parent AS differs, (id, expires) < (parent, created_at) AS ordered,
	id IN (parent, '01HTQW311N1KR5G0Y75M3EF00H') AS listed, greatest(id, parent),
	id = id::text AS as_text
FROM events JOIN parts USING (id) WHERE id < now();
CREATE MATERIALIZED VIEW newest AS SELECT max(id) FROM events WHERE id < date '2024-01-03';

CREATE TRIGGER on_change BEFORE UPDATE ON events FOR EACH ROW
WHEN (OLD.id IS DISTINCT FROM NEW.id OR NULLIF(OLD.parent, NEW.parent) IS NULL)
EXECUTE FUNCTION suppress_redundant_updates_trigger();

CREATE POLICY recent ON events USING (id >= now() - interval '1 day');

-- The rows of every relation, and where each partitioned row lies
CREATE VIEW fingerprint AS
SELECT count(*), md5(string_agg(line, ',' ORDER BY line COLLATE "C")) FROM (
	SELECT e::text FROM events e UNION ALL SELECT a::text FROM awkward a
	UNION ALL SELECT n::text FROM newest n UNION ALL SELECT b::text FROM bookings b
	UNION ALL SELECT tableoid::regclass::text || id FROM parts) s (line);
