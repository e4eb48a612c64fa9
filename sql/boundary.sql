--
-- The boundary type: a millisecond that equals its lowest id, or 2^48
--
SELECT '0'::ulid_boundary AS first, '281474976710656'::ulid_boundary AS last,
	ulid_boundary_send('1') AS binary;
SELECT input, sqlstate_of(format('SELECT %L::ulid_boundary', input))
FROM unnest('{-1, 281474976710657, soon}'::text[]) input;

-- 2024-01-01 is 1704067200000.
SELECT t, ulid_boundary(t::timestamptz, false) AS from_then, ulid_boundary(t::timestamptz, true) AS after
FROM unnest('{-infinity, 1969-12-31 23:59:59.999999+00, 1970-01-01+00, 2024-01-01+00, 2024-01-01 00:00:00.000001+00,
	10889-08-02 05:31:50.655+00, 10889-08-02 05:31:50.655001+00, infinity}'::text[]) t;

-- The other kinds of time, far past either end too.  Kathmandu is at +05:45.
SET timezone = 'Asia/Kathmandu';
SELECT d, ulid_boundary(d::date, false) AS local, ulid_boundary_utc(d::date, true) AS utc_after
FROM unnest('{-infinity, 4713-01-01 BC, 2024-01-01, 5874897-12-31, infinity}'::text[]) d;
SELECT t, ulid_boundary(t::timestamp, false) AS local, ulid_boundary_utc(t::timestamp, true) AS utc_after
FROM unnest('{-infinity, 4714-11-24 BC, 2024-01-01 05:45, 294276-12-31 23:59, infinity}'::text[]) t;
SELECT ms, ulid_boundary(ms, false) AS from_then, ulid_boundary(ms, true) AS after
FROM unnest('{-1, 0, 281474976710655, 281474976710656, 9223372036854775807}'::bigint[]) ms;

-- The oracle is the order of hexadecimal strings, with a 33rd digit for 2^48.
CREATE TEMP TABLE edges AS
SELECT ms::text::ulid_boundary AS b, lpad(to_hex(ms), 13, '0') || repeat('0', 20) COLLATE "C" AS hex
FROM unnest('{0, 1, 140737488355328, 281474976710655, 281474976710656}'::bigint[]) ms;
CREATE TEMP TABLE ids AS
SELECT hex::ulid AS id, '0' || hex COLLATE "C" AS hex
FROM (SELECT substr(hex, 2, 12) || tail
	FROM edges, unnest(ARRAY[repeat('0', 20), lpad('1', 20, '0'), repeat('f', 20)]) tail) s (hex);

SELECT count(*) AS pairs, count(*) FILTER (WHERE
	ARRAY[id < b, id <= b, id = b, id >= b, id > b, ulid_cmp_boundary(id, b) < 0,
		ulid_cmp_boundary(id, b) > 0] <> want OR
	ARRAY[b > id, b >= id, b = id, b <= id, b < id, ulid_boundary_cmp_ulid(b, id) > 0,
		ulid_boundary_cmp_ulid(b, id) < 0] <> want) AS wrong
FROM ids i, edges e, LATERAL (SELECT ARRAY[i.hex < e.hex, i.hex <= e.hex, i.hex = e.hex, i.hex >= e.hex, i.hex > e.hex,
	i.hex < e.hex, i.hex > e.hex]) w (want);
SELECT count(*) AS pairs, count(*) FILTER (WHERE
	ARRAY[x.b < y.b, x.b <= y.b, x.b = y.b, x.b >= y.b, x.b > y.b, ulid_boundary_cmp(x.b, y.b) < 0] <>
	ARRAY[x.hex < y.hex, x.hex <= y.hex, x.hex = y.hex, x.hex >= y.hex, x.hex > y.hex, x.hex < y.hex]) AS wrong
FROM edges x, edges y;

-- All five operators through each kind of index
CREATE FUNCTION pg_temp.try_index(definition text, OUT indexed boolean, OUT wrong bigint)
LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
	query text;
BEGIN
	EXECUTE 'CREATE INDEX ids_index ON ids USING ' || definition;
	SELECT 'SELECT count(*) FROM edges e WHERE ' || string_agg(format(
		'(SELECT count(*) FROM ids WHERE id %1$s b) <> (SELECT count(*) FROM ids WHERE hex %1$s e.hex)', op), ' OR ')
	INTO query FROM unnest('{<, <=, =, >=, >}'::text[]) op;
	indexed := (SELECT count(*) = 5 FROM plan(query) p WHERE p ~ 'Index Cond');
	EXECUTE query INTO wrong;
	DROP INDEX ids_index;
END $$;
SELECT definition, r.* FROM unnest(ARRAY['btree (id)', 'gist (id)', 'gin (id)', 'brin (id)',
	'brin (id ulid_minmax_multi_ops)']) definition, pg_temp.try_index(definition) r;

-- A constant boundary becomes a plain id, whichever way round it is written.
CREATE FUNCTION pg_temp.as_constant(form text, b ulid_boundary, hex text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
	query text := 'SELECT count(*) FROM ids WHERE ' || format(form, 'id', quote_literal(b) || '::ulid_boundary');
	same boolean;
BEGIN
	EXECUTE format('SELECT (%s) = count(*) FROM ids WHERE %s', query,
		format(form, 'hex', quote_literal(hex))) INTO same;
	RETURN same AND NOT EXISTS (SELECT FROM plan(query) p WHERE p ~ 'boundary');
END $$;
SELECT count(*) AS tried, bool_and(pg_temp.as_constant(replace(form, '?', op), b, hex)) AS plain_and_right
FROM edges, unnest('{<, <=, =, >=, >}'::text[]) op, unnest('{%1$s ? %2$s, %2$s ? %1$s}'::text[]) form;

-- A time is not in the family, so it cannot be a foreign key to an id.
CREATE TEMP TABLE keyed (id ulid PRIMARY KEY);
SELECT sqlstate_of('CREATE TEMP TABLE timed (at timestamptz REFERENCES keyed)');
