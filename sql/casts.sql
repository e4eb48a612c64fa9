--
-- Casts, and the functions that take an id apart and put it together
--
SET timezone = 'UTC';
SET datestyle = 'ISO';
\set known '''01HTQW311N1KR5G0Y75M3EF00H''::ulid'
\x on

-- 1712345678901 ms is 19818 days, 19:34:38.901 after 1970.
SELECT make_ulid('2024-04-05 19:34:38.901+00', '\x0cf05803c72d06e78011'),
	ulid_epoch_ms(:known), ulid_randomness(:known),
	:known::uuid AS uuid, :known::bytea AS bytea, :known::timestamptz AS timestamptz,
	ulid_min('2024-04-05 19:34:38.901999+00'), ulid_max('2024-04-05 19:34:38.901+00');
SELECT id, ulid_epoch_ms(id), id::timestamptz AS time
FROM unnest('{01GM2TYNER7TMDSJCJRARCHP6A, 7ZZZZZZZZZZZZZZZZZZZZZZZZZ}'::ulid[]) id;
\x off

-- The parts, against the bytes of the uuid
SELECT count(*) AS wrong
FROM samples, LATERAL (SELECT uuid_send(u)) b (bytes),
	LATERAL (SELECT ('x' || encode(substr(bytes, 1, 6), 'hex'))::bit(48)::bigint) m (ms)
WHERE ulid_epoch_ms(id) <> ms OR extract(epoch FROM id::timestamptz) * 1000 <> ms
	OR ulid_randomness(id) <> substr(bytes, 7)
	OR make_ulid(id::timestamptz, substr(bytes, 7)) <> id
	OR id::bytea <> bytes OR bytes::ulid <> id;

-- The casts by name.  No time zone has a say: timestamp is UTC.
SET timezone = 'Asia/Kathmandu';
SELECT count(*) AS wrong FROM samples, LATERAL (SELECT id::timestamptz) x (t)
WHERE ulid_to_uuid(id) <> u OR ulid_from_uuid(u) <> id
	OR ulid_to_bytea(id) <> uuid_send(u) OR ulid_from_bytea(uuid_send(u)) <> id
	OR ulid_to_timestamptz(id) <> t
	OR t::ulid <> ulid_min(t) OR timestamptz_to_ulid(t) <> ulid_min(t)
	OR id::timestamp <> t AT TIME ZONE 'UTC' OR ulid_to_timestamp(id) <> t AT TIME ZONE 'UTC'
	OR (t AT TIME ZONE 'UTC')::ulid <> ulid_min(t)
	OR timestamp_to_ulid(t AT TIME ZONE 'UTC') <> ulid_min(t);
SET timezone = 'UTC';

-- Times round down, on both sides of the server's epoch: 946684800000 ms.
SELECT t, ulid_epoch_ms(ulid_min(t))
FROM unnest('{1970-01-01, 1970-01-01 00:00:00.000999, 1999-12-31 23:59:59.999999,
	2000-01-01, 10889-08-02 05:31:50.655999}'::timestamptz[]) t;

-- One past each limit is refused by everything that makes an id from a time.
SELECT ulid_min('1969-12-31 23:59:59.999999');
SELECT call, array_agg(sqlstate_of(format('SELECT ' || call, t))) AS sqlstates
FROM unnest(ARRAY['ulid_min(%L)', 'ulid_max(%L)', 'gen_ulid(%L)', 'gen_monotonic_ulid(%L)',
		'make_ulid(%L, ''0123456789'')', '%L::timestamptz::ulid', '%L::timestamp::ulid']) call,
	unnest(ARRAY['-infinity', '1969-12-31 23:59:59.999999',
		'10889-08-02 05:31:50.656', 'infinity']) t
GROUP BY call ORDER BY call;

SELECT make_ulid('2024-01-01', '012345678');
SELECT make_ulid('2024-01-01', '0123456789A');
\echo :LAST_ERROR_SQLSTATE
SELECT repeat('x', 15)::bytea::ulid;
SELECT repeat('x', 17)::bytea::ulid;
\echo :LAST_ERROR_SQLSTATE

-- Strings come in implicitly, and go out on assignment.
SELECT :known = :known::text AS text, :known = :known::varchar AS varchar,
	:known = :known::char(30) AS char, :known = ANY (ARRAY[:known::text]) AS list;
CREATE TEMP TABLE assigned (t text, c char(26), u uuid, id ulid, at timestamptz, b bytea);
INSERT INTO assigned (t, c, u, id) VALUES (:known, :known, :known, :known::uuid)
RETURNING t, c, u, id;

-- Nothing else happens unasked: 42883 no such operator or function, 42804 wrong type.
SELECT statement, sqlstate_of(statement) FROM unnest(ARRAY[
	'SELECT id = u FROM assigned',
	'SELECT id = at FROM assigned',
	'SELECT id = b FROM assigned',
	'SELECT length(id) FROM assigned',
	'UPDATE assigned SET at = id',
	'UPDATE assigned SET id = at',
	'UPDATE assigned SET b = id',
	'UPDATE assigned SET id = b']) statement;
