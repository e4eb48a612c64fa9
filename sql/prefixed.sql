--
-- Ids with a prefix
--
\pset format unaligned
\pset tuples_only on

-- The bytes of the id, or else the error
CREATE FUNCTION pg_temp.outcome(value text, prefix text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
	detail text;
BEGIN
	RETURN ulid_from_prefixed(value => value, prefix => prefix)::uuid;
EXCEPTION WHEN OTHERS THEN
	GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
	RETURN SQLSTATE || ' ' || detail;
END $$;

-- @ is 01HTQW311N1KR5G0Y75M3EF00H, which is 018eafc1-8435-0cf0-5803-c72d06e78011.
SELECT name, pg_temp.outcome(replace(value, '@', '01HTQW311N1KR5G0Y75M3EF00H'), prefix) FROM (VALUES
	('plain', 'order_@', 'order_'),
	('lower case and look-alikes', 'order_oihtqw3LlnIkr5g0y75m3ef00h', 'order_'),
	('white space around', E' \torder_@\r\n', 'order_'),
	('no separator', 'usr@', 'usr'),
	('no prefix', '@', ''),
	('multibyte', 'größe:@', 'größe:'),
	('NULL value', NULL, 'order_'),
	('NULL prefix', 'order_@', NULL),
	('another prefix', 'user_@', 'order_'),
	('prefix in another case', 'ORDER_@', 'order_'),
	('prefix missing', '@', 'order_'),
	('byte order mark', U&'\FEFForder_@', 'order_'),
	('no-break space', U&' \00A0order_@', 'order_'),
	('empty', '', 'order_'),
	('prefix alone', 'order_ ', 'order_'),
	('prefix twice', 'order_order_@', 'order_'),
	('separator left out', 'order_@', 'order'),
	('doubled last character', 'order_@H', 'order_'),
	('white space inside', 'order_ @', 'order_'),
	('a UUID', 'order_018eafc1-8435-0cf0-5803-c72d06e78011', 'order_'),
	('a UUID without hyphens', 'order_018eafc184350cf05803c72d06e78011', 'order_'),
	('bad character after multibyte', 'größe:U1HTQW311N1KR5G0Y75M3EF00H', 'größe:'),
	('too large', 'order_81HTQW311N1KR5G0Y75M3EF00H', 'order_')) v (name, value, prefix);
