--
-- gen_ordered_ulid(): increasing, unguessable, and a version 7 UUID
--
CREATE TEMP TABLE made AS
SELECT n, gen_ordered_ulid() AS id FROM (SELECT generate_series(1, 20000)) s (n);

-- The fields, read from the UUID's text.  A tick is 1/4096 of a millisecond.
CREATE FUNCTION pg_temp.tick(id ulid) RETURNS bigint LANGUAGE sql
RETURN ulid_epoch_ms(id) * 4096 + ('x' || substr(id::uuid::text, 16, 3))::bit(12)::integer;
CREATE FUNCTION pg_temp.tick(t timestamptz) RETURNS bigint LANGUAGE sql
RETURN floor(extract(epoch FROM t) * 4096000);
CREATE FUNCTION pg_temp.tail(id ulid) RETURNS bigint LANGUAGE sql
RETURN substring(('x' || right(encode(id::bytea, 'hex'), 16))::bit(64) FROM 3)::bit(62)::bigint;

SELECT bool_and(id::uuid::text ~ '^.{14}7.{4}[89ab]') AS version_and_variant FROM made;

-- In a tight loop, where most ids are steps.  A step of under 2^30 has a chance
-- of 1 in 2^30, so one may occur, but not two.
CREATE TEMP TABLE burst AS
SELECT n, id, lag(id) OVER (ORDER BY n) AS previous
FROM unnest(ARRAY(SELECT gen_ordered_ulid() FROM generate_series(1, 20000))) WITH ORDINALITY u (id, n);
SELECT bool_and(id > previous) AS rising,
	count(*) FILTER (WHERE abs(pg_temp.tail(id) - pg_temp.tail(previous)) < 2 ^ 30) <= 1 AS far_apart
FROM burst;

-- For a given time: the exact tick, and each of the 62 bits set about half the
-- time.  The tolerance is 9 standard deviations.
CREATE TEMP TABLE given AS
SELECT t, id, pg_temp.tail(id) AS tail FROM (
	SELECT t, gen_ordered_ulid(t) AS id FROM generate_series(0, 1999) n,
		CAST(timestamptz '2024-01-01 00:00+00' - n * interval '1 microsecond' AS timestamptz) t) s;
SELECT bool_and(id::uuid::text ~ '^.{14}7.{4}[89ab]' AND pg_temp.tick(id) = pg_temp.tick(t)) AS exact FROM given;
SELECT count(*) AS fair_bits FROM generate_series(0, 61) b
WHERE (SELECT sum(tail >> b & 1) FROM given) BETWEEN 800 AND 1200;

-- It has no state, so a time in the future does not move the clock's ids.
SELECT gen_ordered_ulid(now() + '1 year') > gen_ordered_ulid() AS undisturbed;

-- The ends of the range, and one past
SELECT left(gen_ordered_ulid(t)::uuid::text, 18)
FROM unnest('{1970-01-01+00, 10889-08-02 05:31:50.655999+00}'::timestamptz[]) t;
SELECT t, sqlstate_of(format('SELECT gen_ordered_ulid(%L)', t))
FROM unnest('{1969-12-31 23:59:59.999999+00, 10889-08-02 05:31:50.656+00, infinity}'::text[]) t;

-- As the default of a uuid column, and as the server itself reads it
CREATE TEMP TABLE plain (id uuid PRIMARY KEY DEFAULT gen_ordered_ulid());
INSERT INTO plain DEFAULT VALUES RETURNING substr(id::text, 15, 1) AS version;
DO $$
BEGIN
	IF current_setting('server_version_num')::integer >= 180000 THEN
		ASSERT (SELECT bool_and(uuid_extract_version(id::uuid) = 7 AND
			uuid_extract_timestamp(id::uuid) = date_trunc('milliseconds', t)) FROM given);
		ASSERT (SELECT bool_and(uuid_extract_version(id::uuid) = 7 AND
			uuid_extract_timestamp(id::uuid) = id::timestamptz) FROM burst);
	END IF;
END $$;
