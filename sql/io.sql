--
-- Text input and output
--
\pset format unaligned

-- Every spelling of one id
SELECT spelling, spelling::ulid = '018eafc1-8435-0cf0-5803-c72d06e78011'::uuid::ulid AS same
FROM unnest(ARRAY[
	'01HTQW311N1KR5G0Y75M3EF00H',
	'01htqw311n1kr5g0y75m3ef00h',
	'OIHTQW3iLNlKR5GoY75M3EFO0H',
	'018eafc1-8435-0cf0-5803-c72d06e78011',
	'{018EAFC1-8435-0CF0-5803-C72D06E78011}',
	'{018eafc184350cf05803c72d06e78011}',
	'018e-afc1-8435-0cf0-5803-c72d-06e7-8011',
	'018eafc184350cf05803c72d06e78011']) spelling;
SELECT E' \t\n\r\f\x0B01htqw311n1kr5g0y75m3ef00h \t\n\r\f\x0B'::ulid AS padded,
	' 018eafc184350cf05803c72d06e78011 '::ulid AS padded_uuid;

-- The limits, and one past
SELECT '00000000000000000000000000'::ulid::uuid, '7ZZZZZZZZZZZZZZZZZZZZZZZZZ'::ulid::uuid;
SELECT '80000000000000000000000000'::ulid;

-- Output equals base 32 worked out in SQL, and reads back.
SELECT count(*) AS tried,
	count(*) FILTER (WHERE id::text <> digits OR lower(digits)::ulid <> id) AS wrong
FROM samples, LATERAL (
	SELECT string_agg(substr('0123456789ABCDEFGHJKMNPQRSTVWXYZ',
		substring(B'00' || ('x' || encode(uuid_send(u), 'hex'))::bit(128)
			FROM 5 * i + 1 FOR 5)::integer + 1, 1), '' ORDER BY i) AS digits
	FROM generate_series(0, 25) i) d;

CREATE FUNCTION pg_temp.refusal(input text,
	OUT code text, OUT message text, OUT detail text, OUT hint text)
LANGUAGE plpgsql AS $$
BEGIN
	PERFORM input::ulid;
EXCEPTION WHEN OTHERS THEN
	GET STACKED DIAGNOSTICS code = RETURNED_SQLSTATE, message = MESSAGE_TEXT,
		detail = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT;
END $$;

CREATE TEMP TABLE bad (fault text, input text);
INSERT INTO bad VALUES
	('empty', ''),
	('blank', '   '),
	('25 characters', repeat('0', 25)),
	('27 characters', repeat('0', 27)),
	('U last', '01HTQW311N1KR5G0Y75M3EF00U'),
	('u after two spaces', '  u1HTQW311N1KR5G0Y75M3EF00H'),
	('hyphen after the time', '01HTQW311N-1KR5G0Y75M3EF00H'),
	('space after the time', '01HTQW311N 1KR5G0Y75M3EF00H'),
	('tab after the time', E'01HTQW311N\t1KR5G0Y75M3EF00H'),
	('accent third', U&'01\00C9TQW311N1KR5G0Y75M3EF00H'),
	('ulid in braces', '{01HTQW311N1KR5G0Y75M3EF00H}'),
	('uuid ending in g', '018eafc1-8435-0cf0-5803-c72d06e7801g'),
	('uuid ending in l', '018eafc184350cf05803c72d06e7801l'),
	('uuid one short', '018eafc1-8435-0cf0-5803-c72d06e7801'),
	('uuid one long', '018eafc1-8435-0cf0-5803-c72d06e780110'),
	('uuid without closing brace', '{018eafc1-8435-0cf0-5803-c72d06e78011'),
	('uuid without opening brace', '018eafc1-8435-0cf0-5803-c72d06e78011}'),
	('uuid short in its first group', '018eafc-8435-0cf0-5803-c72d06e78011'),
	('uuid with a hyphen moved', '018eafc1-843-50cf0-5803-c72d06e78011'),
	('uuid with two hyphens', '018eafc1--8435-0cf0-5803-c72d06e78011'),
	('ulid with six more digits', '01HTQW311N1KR5G0Y75M3EF00H012345'),
	('prefix', 'order_01HTQW311N1KR5G0Y75M3EF00H'),
	('prefix without separator', 'usr01htqw311n1kr5g0y75m3ef00h'),
	('prefix that ends in a space', 'id: 01HTQW311N1KR5G0Y75M3EF00H'),
	('prefix before a uuid', 'urn:uuid:018eafc1-8435-0cf0-5803-c72d06e78011'),
	('prefix before no id', 'order_01HTQW311N'),
	('bytea', '\x018eafc184350cf05803c72d06e78011'),
	('first character 8', '80000000000000000000000000'),
	('first character z', 'zzzzzzzzzzzzzzzzzzzzzzzzzz');
SELECT fault, code, detail, hint FROM bad, pg_temp.refusal(input);

-- ulid_or_null is never advised for an id with something added, wherever that stands.
SELECT count(*) AS refused, count(*) FILTER (WHERE hint ~ 'ulid_or_null') AS advised
FROM unnest(ARRAY['01HTQW311N1KR5G0Y75M3EF00H', '018eafc1-8435-0cf0-5803-c72d06e78011']) id,
	unnest(ARRAY['U', '7', '"', U&'\00A0', U&'\200B', '1_', U&'gr\00F6\00DFe:', repeat('long_', 40)]) extra,
	generate_series(1, length(id) + 1) place,
	pg_temp.refusal(overlay(id PLACING extra FROM place FOR 0))
WHERE code = '22P02';

-- Times get a hint.
SELECT '2026-01-01'::ulid;
SELECT input, code, hint ~ 'timestamptz' AS hinted
FROM unnest(ARRAY['2026-01-01 10:00:00.123456', '2026-01-01T10:00:00.000+02:00',
	'2026-01-01 10:00:00.123456+02:00', '1/31/2026', '31.1.2026', '20260131',
	'yesterday', '-infinity', '12345', 'never']) input, pg_temp.refusal(input);

-- So does a byte order mark.
SELECT code, detail LIKE '%(U+FEFF) at position 1 %' AS named, hint
FROM pg_temp.refusal(U&'\FEFF01HTQW311N1KR5G0Y75M3EF00H');

-- A message quotes up to 64 characters, however many bytes they take.
SELECT n, message = format('invalid input syntax for type ulid: "%s%s"',
	repeat(U&'\20AC', least(n, 64)), CASE WHEN n > 64 THEN '...' END) AS as_expected
FROM unnest(ARRAY[64, 65, 100000]) n, pg_temp.refusal(repeat(U&'\20AC', n));

SELECT bool_or(ulid_is_valid(input)) AS any_valid FROM bad;
SELECT bool_and(ulid_is_valid(id::text) AND ulid_is_valid(u::text)) AS all_valid,
	ulid_is_valid(NULL) IS NULL AS strict
FROM samples;

-- Soft errors, where the server has them, say what hard ones do.
DO $$
BEGIN
	IF current_setting('server_version_num')::integer >= 160000 THEN
		ASSERT pg_input_is_valid('01HTQW311N1KR5G0Y75M3EF00H', 'ulid');
		ASSERT NOT EXISTS (
			SELECT FROM bad, pg_temp.refusal(input) h, pg_input_error_info(input, 'ulid') s
			WHERE (h.code, h.message, h.detail) IS DISTINCT FROM (s.sql_error_code, s.message, s.detail));
	END IF;
END $$;
