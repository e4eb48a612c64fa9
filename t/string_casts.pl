# The two side effects of the implicit cast from strings: what is refused, and
# the cures.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use Test::More;
use UlidTest qw(start_node sql error_of examples);

my $page = 'docs/troubleshooting.md';
my $node = start_node('warnings');

sub at_first_version
{
	my ($database, $before) = @_;

	sql($node, "CREATE DATABASE $database");
	sql($node, "$before; CREATE EXTENSION ulid VERSION '1.0'", $database);
	return;
}

# The key that some statements are refused for.  Each call is a new session.
sub refused
{
	my ($statements, $database) = @_;
	my $messages = error_of($node, $statements, $database);

	return 'by the server' if $messages =~ /not both collatable/;
	return $1 if $messages =~ /ERROR:  42804: foreign key constraint "(\w+)"/;
	return $messages;
}

# From 18 the server refuses the key before the event trigger sees it.
sub check_refused
{
	my ($name, $key, $statements) = @_;

	$key = 'by the server' if $node->pg_version >= 18;
	is(refused($statements), $key, "refused: $name");
	return;
}

sub check_old_string_keys
{
	my ($find) =
	  examples($page, 'sql', 'foreign key constraint cannot be implemented');
	my $dump = PostgreSQL::Test::Utils::tempdir() . '/dump';

	at_first_version('old_key', '');
	is( refused('CREATE TABLE orders (id ulid PRIMARY KEY);
			CREATE TABLE lines (id char(26) CONSTRAINT old REFERENCES orders)',
			'old_key'),
		'', 'version 1.0 allows the key');
	is(sql($node, $find, 'old_key'),
		'lines|old|id', "the manual's query finds it");
	like(error_of($node, 'ALTER EXTENSION ulid UPDATE', 'old_key'),
		qr/WARNING: .* foreign key "old"/, 'the update warns');

	for my $change (
		'ALTER TABLE lines ADD note text',
		'ALTER TABLE orders ADD note text',
		'ALTER TABLE lines ALTER id TYPE varchar',
		'ALTER TABLE lines ALTER CONSTRAINT old DEFERRABLE')
	{
		is(refused($change, 'old_key'), '', "still allowed: $change");
	}
	is( refused('ALTER TABLE lines
			ADD other text CONSTRAINT new REFERENCES orders', 'old_key'),
		'new', 'but the table gets no second such key');

	sql($node, 'CREATE DATABASE restored');
	$node->command_ok([ 'pg_dump', '-f', $dump, 'old_key' ], 'it is dumped');
	$node->command_ok([ qw(psql -X -v ON_ERROR_STOP=1 -f), $dump, 'restored' ],
		'and restored');
	is( refused('ALTER TABLE lines ALTER id TYPE ulid;
			INSERT INTO orders VALUES (gen_ulid());
			DELETE FROM orders', 'restored'),
		'', 'converting the column cures it');
	return;
}

#
# A foreign key from a string to a ulid
#

sql($node, q{
	CREATE TABLE orders (id char(26) PRIMARY KEY);
	CREATE TABLE lines (id char(26) CONSTRAINT old REFERENCES orders);
	CREATE TABLE apart (id ulid PRIMARY KEY,
		parent ulid CONSTRAINT own REFERENCES apart)});

check_refused('converting only the referenced side', 'old',
	'ALTER TABLE orders ALTER id TYPE ulid');
check_refused('making the referring side a string', 'own',
	'ALTER TABLE apart ALTER parent TYPE text');
check_refused('CREATE TABLE, through domains and a composite key', 'made', q{
	CREATE DOMAIN code AS varchar;
	CREATE DOMAIN key AS ulid;
	CREATE TABLE pairs (n integer, id key, PRIMARY KEY (n, id));
	CREATE TABLE coded (n integer, id code,
		CONSTRAINT made FOREIGN KEY (n, id) REFERENCES pairs)});
check_refused('CREATE SCHEMA', 'inside', q{
	CREATE SCHEMA nested
		CREATE TABLE t (id text CONSTRAINT inside REFERENCES public.apart)});
check_refused('a temporary table', 'temporary', q{
	CREATE TEMP TABLE mine (id ulid PRIMARY KEY,
		ref text CONSTRAINT temporary REFERENCES mine)});
check_refused('adding the key', 'added', q{
	CREATE TABLE later (id text);
	DO $$BEGIN
		ALTER TABLE later
			ADD CONSTRAINT added FOREIGN KEY (id) REFERENCES apart;
	END$$});
check_refused('ALTER TYPE, through a typed table', 'cascaded', q{
	CREATE TYPE reference AS (id ulid);
	CREATE TABLE typed OF reference
		(CONSTRAINT cascaded FOREIGN KEY (id) REFERENCES apart);
	ALTER TYPE reference ALTER ATTRIBUTE id TYPE text CASCADE});

sub check_harmless
{
	my ($name, $statements) = @_;

	is(error_of($node, "SET client_min_messages = warning; $statements"),
		'', "no harm to $name");
	return;
}

sql($node, q{
	CREATE ROLE plain;
	CREATE SCHEMA closed;
	GRANT CREATE ON SCHEMA closed, public TO plain});

check_harmless('a role without USAGE on the schema', q{
	SET ROLE plain;
	CREATE TABLE closed.t (n integer)});
check_harmless("a user's triggers that look like a foreign key's", q{
	SET ROLE plain;
	CREATE TABLE odd (n integer);
	CREATE CONSTRAINT TRIGGER odd AFTER DELETE ON odd
		FOR EACH ROW EXECUTE FUNCTION "RI_FKey_noaction_del"();
	CREATE TRIGGER odder AFTER DELETE ON odd
		FOR EACH ROW EXECUTE FUNCTION "RI_FKey_noaction_del"();
	ALTER TABLE odd ADD m integer});
check_harmless('statements that do nothing', q{
	ALTER TABLE IF EXISTS absent ADD n integer;
	ALTER FOREIGN TABLE IF EXISTS absent ADD n integer;
	CREATE TABLE IF NOT EXISTS apart ()});
check_harmless('the other forms of ALTER TYPE', q{
	SET ROLE plain;
	CREATE TYPE mood AS ENUM ('glad');
	ALTER TYPE mood ADD VALUE 'sad';
	CREATE TYPE pair AS (a integer, b integer);
	ALTER TYPE pair ALTER ATTRIBUTE a TYPE bigint, DROP ATTRIBUTE b;
	ALTER TYPE pair RENAME ATTRIBUTE a TO b;
	ALTER TYPE pair RENAME TO single});
check_harmless('a transaction that drops the extension', q{
	BEGIN;
	CREATE TABLE used (id ulid PRIMARY KEY DEFAULT gen_ulid());
	INSERT INTO used DEFAULT VALUES;
	ALTER TABLE used ADD n integer;
	DROP EXTENSION ulid CASCADE;
	CREATE TABLE afterwards ();
	ROLLBACK});

check_old_string_keys() if $node->pg_version < 18;

check_harmless('a role that may not read the catalogs', q{
	REVOKE SELECT ON pg_constraint FROM PUBLIC;
	SET ROLE plain;
	CREATE TEMP TABLE t ()});

#
# A user's own implicit cast from a string to a time
#

my $rival = 'CREATE CAST (varchar AS timestamptz) WITH INOUT AS IMPLICIT';
my $warning = qr/WARNING: .* implicit cast from character varying to timestamp with time zone conflicts/;
my $string = "'2020-01-01'::varchar";
my $query = 'SELECT ' . join ', ',
  map { ("now() $_ $string", "$string $_ now()") } qw(< <= >= >);
my $as_times = 'f|t|f|t|t|f|t|f';

at_first_version('rival', $rival);
like(error_of($node, 'ALTER EXTENSION ulid UPDATE', 'rival'),
	$warning, 'the update warns of a rival cast');
is(sql($node, "DROP EXTENSION ulid; $query", 'rival'),
	$as_times, 'without the extension, strings compare as times');
like(error_of($node, 'CREATE EXTENSION ulid', 'rival'),
	$warning, 'installing warns too');
like(error_of($node, $query, 'rival'),
	qr/operator is not unique/, 'with reason');

sql($node, examples($page, 'sql', 'operator is not unique'), 'rival');
is(sql($node, $query, 'rival'),
	$as_times, "the manual's operators restore the results");
like(
	sql($node, "CREATE TABLE t (at timestamptz PRIMARY KEY);
		SET enable_seqscan = off;
		EXPLAIN SELECT * FROM t WHERE at >= $string", 'rival'),
	qr/Index Cond/, 'and the use of an index');

sql($node, 'CREATE DATABASE harmless');
is( error_of($node,
		'CREATE CAST (varchar AS timestamptz) WITH INOUT AS ASSIGNMENT;
		CREATE EXTENSION ulid', 'harmless'),
	'', 'an assignment cast is no rival');

done_testing();
