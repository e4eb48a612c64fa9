# The parser inside a server: seeded properties, huge input and other encodings.
use strict;
use warnings;

use Test::More;
use UlidTest qw(start_node sql error_of);

my $node = start_node('parser');

# Each spelling of random ids, with up to two characters replaced, added or cut.
# Each major version draws others.
my $ids = 25000;
sql($node, qq{
	SELECT setseed(current_setting('server_version_num')::integer / 10000 / 100.0);
	CREATE TABLE ids AS SELECT n, md5(random()::text)::uuid AS u FROM generate_series(1, $ids) n;} . q{
	CREATE FUNCTION damage(s text) RETURNS text LANGUAGE sql RETURN overlay(s
		PLACING substr(U&'0189AFGILOUZafgilouz-{} \0009\00E9\20AC',
			(random() * 26)::integer + 1, (random() * 0.7)::integer)
		FROM (random() * length(s))::integer + 1 FOR (random() * 0.7)::integer);
	CREATE FUNCTION regroup(u uuid) RETURNS text LANGUAGE sql RETURN (
		SELECT format(CASE WHEN random() < 0.5 THEN '%s' ELSE '{%s}' END, string_agg(
			substr(replace(u::text, '-', ''), 4 * i + 1, 4)
				|| repeat('-', (i < 7 AND random() < 0.4)::integer), '' ORDER BY i))
		FROM generate_series(0, 7) i);
	CREATE TABLE inputs AS SELECT damage(damage(s)) AS s
	FROM ids, unnest(ARRAY[u::ulid::text, u::text, '{' || u || '}', regroup(u)]) s;

	CREATE FUNCTION hard_error(s text) RETURNS text LANGUAGE plpgsql AS $$
	BEGIN
		PERFORM s::ulid;
		RETURN NULL;
	EXCEPTION WHEN invalid_text_representation OR numeric_value_out_of_range THEN
		RETURN SQLSTATE || SQLERRM;
	END $$;
	CREATE FUNCTION as_uuid(s text) RETURNS uuid LANGUAGE plpgsql AS $$
	BEGIN
		RETURN s::uuid;
	EXCEPTION WHEN invalid_text_representation THEN
		RETURN NULL;
	END $$;
	CREATE FUNCTION blamed(s text) RETURNS integer LANGUAGE plpgsql AS $$
	DECLARE
		detail text;
	BEGIN
		PERFORM s::ulid;
		RETURN NULL;
	EXCEPTION WHEN data_exception THEN
		GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
		RETURN substring(detail FROM 'at position (\d+)');
	END $$;
	CREATE TABLE parsed AS
	SELECT s, hard_error(s) AS error, bare, as_uuid(bare) AS u FROM inputs, btrim(s, E' \t') bare});

is(sql($node, 'SELECT count(*) FROM ids WHERE u::ulid::text::ulid::uuid <> u'), 0, 'text reads back');
is( sql($node, q{SELECT ARRAY(SELECT n FROM ids ORDER BY u::ulid::text COLLATE "C")
		= ARRAY(SELECT n FROM ids ORDER BY u)}),
	't', 'text keeps the order');
is(sql($node, 'SELECT count(*), count(error) BETWEEN 0.2 * count(*) AND 0.8 * count(*) FROM parsed'),
	4 * $ids . '|t', 'the inputs are a mix of good and bad');
is( sql($node, q{SELECT count(*) FROM parsed
		WHERE (error IS NULL) <> (u IS NOT NULL OR bare ~* '^[0-7ilo][0-9a-tv-z]{25}$')}),
	0, 'exactly ULIDs and what uuid reads are accepted');

# The text up to and with the blamed character must start neither kind of id.
is( sql($node, q{
		SELECT count(*) > (SELECT count(*) / 20 FROM parsed),
			count(*) FILTER (WHERE head ~* '^([0-9a-tv-z]{1,26}|\x7b?([0-9a-f]{4}-?){0,7}[0-9a-f]{0,4})$')
		FROM parsed, ltrim(left(s, blamed(s)), E' \t') head WHERE head <> '' AND bare !~* '^(\x7b)[0-9a-tv-z]{26}'}),
	't|0', 'no error blames a legal character');
is( sql($node, q{
		SELECT count(*) FROM parsed WHERE CASE WHEN error IS NOT NULL THEN false
			WHEN length(bare) = 26 THEN s::ulid::text <> translate(upper(bare), 'ILO', '110')
			ELSE s::ulid::uuid <> u END}),
	0, 'with the right value');
is(sql($node, 'SELECT count(*) FROM parsed WHERE ulid_is_valid(s) <> (error IS NULL)'), 0, 'ulid_is_valid agrees');

if ($node->pg_version >= 16)
{
	is( sql($node, q{SELECT count(*) FROM parsed, pg_input_error_info(s, 'ulid')
			WHERE sql_error_code || message IS DISTINCT FROM error}),
		0, 'soft errors agree');
}
if ($node->pg_version >= 17)
{
	is( sql($node, "CREATE TABLE loaded (id ulid); COPY loaded FROM stdin (ON_ERROR ignore);\n"
			  . "bad\n01HTQW311N1KR5G0Y75M3EF00H\n80000000000000000000000000\n\\.\nTABLE loaded"),
		'01HTQW311N1KR5G0Y75M3EF00H', 'COPY can skip bad ids');
}

for my $filler ('0', 'a', ' ', '-', '\\303\\251')
{
	my $error = error_of($node, "SELECT repeat(repeat(E'$filler', 10000), 10000 / octet_length(E'$filler'))::ulid");

	ok($error =~ /22P02/ && length($error) < 500, "100 MB of '$filler' gets a short message");
}

# A split character would fail the conversion to the client's encoding.
my %letters = (EUC_JP => "\xe3\x81\x82", LATIN1 => "\xc3\xa9", WIN1251 => "\xd0\xaf", UTF8 => "\xf0\x9f\x95\x90");
for my $encoding (sort keys %letters)
{
	my $letter = $letters{$encoding};

	sql($node, "CREATE DATABASE \"$encoding\" ENCODING '$encoding' TEMPLATE template0");
	like(
		error_of($node,
			"CREATE EXTENSION ulid; SET client_encoding = UTF8;\nSELECT ('0' || repeat('$letter', 100))::ulid",
			$encoding),
		qr/22P02: .* "0(?:$letter){63}\.\.\."\nDETAIL:  Character "$letter".* at position 2 /,
		"the message is whole in $encoding");
}

# A database that says nothing of its bytes
sql($node, "CREATE DATABASE bytes ENCODING 'SQL_ASCII' TEMPLATE template0");
{
	local $ENV{PGCLIENTENCODING} = 'UTF8';
	my $name = 'x' . "\xC3\xA4" x 22;

	sql($node, "CREATE EXTENSION ulid; CREATE TABLE $name (id ulid) PARTITION BY RANGE (id)", 'bytes');
	like(error_of($node, "SELECT '$_'::ulid", 'bytes'), qr/22P02/, 'SQL_ASCII: no character is split in an error')
	  for "\xC3\xA9", 'x' . "\xC3\xA9" x 1000;
	is(sql($node, "SELECT partition FROM ulid_create_partitions('$name', 'day', '2024-01-02', '2024-01-01')", 'bytes'),
		'"x' . "\xC3\xA4" x 19 . '_p20240101"', "nor in a partition's name");
}

done_testing();
