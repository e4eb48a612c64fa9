--
-- The generators
--
CREATE FUNCTION pg_temp.as_number(id ulid) RETURNS numeric LANGUAGE sql
RETURN (ulid_epoch_ms(id) * 1099511627776::numeric
	+ ('x' || substr(encode(id::bytea, 'hex'), 13, 10))::bit(40)::bigint) * 1099511627776::numeric
	+ ('x' || right(encode(id::bytea, 'hex'), 10))::bit(40)::bigint;

-- Ids carry the wall clock, not the start of the transaction or statement.
CREATE TEMP TABLE made AS
SELECT n, date_trunc('milliseconds', clock_timestamp()) AS before,
	gen_ulid() AS random, gen_monotonic_ulid() AS monotonic,
	gen_shared_monotonic_ulid() AS shared, clock_timestamp() AS after
FROM generate_series(1, 50000) n;
SELECT count(*) AS off_the_clock
FROM made, unnest(ARRAY[random, monotonic, shared]) id
WHERE id::timestamptz NOT BETWEEN before AND after;

-- No random part repeats, and each of the 80 bits is set about half the time.
-- The tolerance is 9 standard deviations.
SELECT count(DISTINCT ulid_randomness(random)) AS distinct_parts FROM made;
WITH bytes AS MATERIALIZED (
	SELECT i, get_byte(ulid_randomness(random), i) AS byte, count(*) FROM made, generate_series(0, 9) i GROUP BY 1, 2)
SELECT count(*) AS fair_bits FROM generate_series(0, 79) b
WHERE (SELECT sum(count) FROM bytes WHERE i = b / 8 AND byte >> b % 8 & 1 = 1) BETWEEN 24000 AND 26000;

-- Monotonic ids rise: by 1 within a millisecond, from a fresh start in the next.
SELECT generator, bool_and(id > previous) AS rising,
	bool_and((pg_temp.as_number(id) - pg_temp.as_number(previous) = 1) =
		(ulid_epoch_ms(id) = ulid_epoch_ms(previous))) AS by_the_rule
FROM (SELECT generator, id, lag(id) OVER (PARTITION BY generator ORDER BY n) AS previous
	FROM made, LATERAL (VALUES ('monotonic', monotonic), ('shared', shared)) g (generator, id)
	WHERE n <= 10000) s
GROUP BY generator ORDER BY generator;

-- For a given time: 1670837655000 ms is 01GM2TYNER.
\set t '''2022-12-12 09:34:15+00''::timestamptz'
SELECT left(id::text, 10) AS time_part, count(DISTINCT id) AS ids
FROM (SELECT gen_ulid(:t + n * interval '1 microsecond') FROM generate_series(0, 999) n) s (id)
GROUP BY 1;

CREATE TEMP TABLE backfill (n serial, id ulid);
INSERT INTO backfill (id) SELECT gen_monotonic_ulid(:t);
INSERT INTO backfill (id) SELECT gen_monotonic_ulid(:t + '999 microseconds');
-- The two forms leave each other alone.
SELECT gen_monotonic_ulid(now() + '1 year') > gen_monotonic_ulid() AS clock_undisturbed;
INSERT INTO backfill (id) SELECT gen_monotonic_ulid(:t - '1 millisecond'::interval);
SELECT gen_monotonic_ulid() > max(monotonic) AS still_rising FROM made;
INSERT INTO backfill (id) SELECT gen_monotonic_ulid(:t - '1 millisecond'::interval);
-- Coming back to a millisecond starts afresh, and so repeats nothing.
INSERT INTO backfill (id) SELECT gen_monotonic_ulid(:t);
SELECT n, ulid_epoch_ms(id), count(*) OVER (PARTITION BY id) AS copies,
	pg_temp.as_number(id) - pg_temp.as_number(lag(id) OVER (ORDER BY n)) = 1 AS plus_one
FROM backfill ORDER BY n;

SELECT gen_ulid(NULL) IS NULL AND gen_monotonic_ulid(NULL) IS NULL AS strict;

-- A new backend's first id is random, even at millisecond 0.
\connect
SELECT gen_monotonic_ulid('epoch') BETWEEN '00000000000000000000ZZZZZZ' AND ulid_max('epoch') AS random;
