# The two side effects of the implicit cast from strings: what is refused, and the cures.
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
	return $messages =~ /ERROR:  42804: foreign key constraint "(\w+)"/ ? $1 : $messages;
}

sub key { my ($name) = @_; return $node->pg_version < 18 ? $name : 'by the server'; }

sub check_old_string_keys
{
	my ($find) = examples($page, 'sql', 'foreign key constraint cannot be implemented');
	my $key = 'CREATE TABLE orders (id ulid PRIMARY KEY); CREATE TABLE lines (id char(26) CONSTRAINT old REFERENCES orders)';

	at_first_version('old_key', '');
	is(refused($key, 'old_key'), '', 'version 1.0 allows the key');
	is(sql($node, $find, 'old_key'), 'lines|old|id', "the manual's query finds it");
	like(error_of($node, 'ALTER EXTENSION ulid UPDATE', 'old_key'), qr/WARNING: .* foreign key "old"/, 'the update warns');
	is(refused($_, 'old_key'), '', "such a table can be altered: $_")
	  for 'ALTER TABLE lines ADD note text', 'ALTER TABLE orders ADD note text', 'ALTER TABLE lines ALTER id TYPE varchar',
	  'ALTER TABLE lines ALTER CONSTRAINT old DEFERRABLE';
	is(refused('ALTER TABLE lines ADD other text CONSTRAINT new REFERENCES orders', 'old_key'), 'new', 'but gets no second one');

	my $dump = PostgreSQL::Test::Utils::tempdir() . '/dump';
	sql($node, 'CREATE DATABASE restored');
	$node->command_ok([ 'pg_dump', '-f', $dump, 'old_key' ], 'it is dumped');
	$node->command_ok([ qw(psql -X -v ON_ERROR_STOP=1 -f), $dump, 'restored' ], 'and restored');
	is(refused('ALTER TABLE lines ALTER id TYPE ulid; INSERT INTO orders VALUES (gen_ulid()); DELETE FROM orders', 'restored'),
		'', 'converting the column cures it');
	return;
}

sql($node, 'CREATE TABLE orders (id char(26) PRIMARY KEY); CREATE TABLE lines (id char(26) CONSTRAINT old REFERENCES orders);
	CREATE TABLE apart (id ulid PRIMARY KEY, parent ulid CONSTRAINT own REFERENCES apart)');
is(refused('ALTER TABLE orders ALTER id TYPE ulid'), key('old'), 'converting only the referenced side is refused');
is(refused('ALTER TABLE apart ALTER parent TYPE text'), key('own'), 'and so is making the referring side a string');
is( refused('CREATE DOMAIN code AS varchar; CREATE DOMAIN key AS ulid;
		CREATE TABLE pairs (n integer, id key, PRIMARY KEY (n, id));
		CREATE TABLE coded (n integer, id code, CONSTRAINT made FOREIGN KEY (n, id) REFERENCES pairs)'),
	key('made'), 'CREATE TABLE, through domains and a composite key');
is(refused('CREATE SCHEMA nested CREATE TABLE t (id text CONSTRAINT inside REFERENCES public.apart)'), key('inside'), 'CREATE SCHEMA');
is( refused('CREATE TEMP TABLE mine (id ulid PRIMARY KEY, ref text CONSTRAINT temporary REFERENCES mine)'),
	key('temporary'), 'a temporary table');
is(refused('CREATE TABLE later (id text); DO $$BEGIN ALTER TABLE later ADD CONSTRAINT added FOREIGN KEY (id) REFERENCES apart; END$$'),
	key('added'), 'adding the key');
is( refused('CREATE TYPE reference AS (id ulid);
		CREATE TABLE typed OF reference
			(CONSTRAINT cascaded FOREIGN KEY (id) REFERENCES apart);
		ALTER TYPE reference ALTER ATTRIBUTE id TYPE text CASCADE'),
	key('cascaded'), 'ALTER TYPE, through a typed table');

sql($node, 'CREATE ROLE plain; CREATE SCHEMA closed; GRANT CREATE ON SCHEMA closed, public TO plain');
is(error_of($node, $_), '', "no harm to: $_")
  for 'SET ROLE plain; CREATE TABLE closed.t (n integer)',
  'SET ROLE plain; CREATE TABLE odd (n integer);
	CREATE CONSTRAINT TRIGGER odd AFTER DELETE ON odd FOR EACH ROW EXECUTE FUNCTION "RI_FKey_noaction_del"();
	CREATE TRIGGER odder AFTER DELETE ON odd FOR EACH ROW EXECUTE FUNCTION "RI_FKey_noaction_del"(); ALTER TABLE odd ADD m integer',
  'SET client_min_messages = warning; ALTER TABLE IF EXISTS absent ADD n integer; CREATE TABLE IF NOT EXISTS apart ()',
  'SET client_min_messages = warning; BEGIN; CREATE TABLE used (id ulid PRIMARY KEY DEFAULT gen_ulid()); INSERT INTO used DEFAULT VALUES;
	ALTER TABLE used ADD n integer; DROP EXTENSION ulid CASCADE; CREATE TABLE afterwards (); ROLLBACK';

check_old_string_keys() if $node->pg_version < 18;

is( error_of($node, 'REVOKE SELECT ON pg_constraint FROM PUBLIC; CREATE ROLE blind; SET ROLE blind; CREATE TEMP TABLE t ()'),
	'', 'the event trigger needs no right to read the catalogs');

my $rival = 'CREATE CAST (varchar AS timestamptz) WITH INOUT AS IMPLICIT';
my $warning = qr/WARNING: .* implicit cast from character varying to timestamp with time zone conflicts/;
my $query = 'SELECT ' . join ', ', map { ("now() $_ '2020-01-01'::varchar", "'2020-01-01'::varchar $_ now()") } qw(< <= >= >);

at_first_version('rival', $rival);
like(error_of($node, 'ALTER EXTENSION ulid UPDATE', 'rival'), $warning, 'the update warns of a rival cast');
is(sql($node, "DROP EXTENSION ulid; $query", 'rival'), 'f|t|f|t|t|f|t|f', 'without the extension, strings compare as times');
like(error_of($node, 'CREATE EXTENSION ulid', 'rival'), $warning, 'installing warns too');
like(error_of($node, $query, 'rival'), qr/operator is not unique/, 'with reason');

sql($node, examples($page, 'sql', 'operator is not unique'), 'rival');
is(sql($node, $query, 'rival'), 'f|t|f|t|t|f|t|f', "the manual's operators restore the results");
like(
	sql($node, "CREATE TABLE t (at timestamptz PRIMARY KEY); SET enable_seqscan = off;
		EXPLAIN SELECT * FROM t WHERE at >= '2020-01-01'::varchar", 'rival'),
	qr/Index Cond/, 'and the use of an index');

sql($node, 'CREATE DATABASE harmless');
is(error_of($node, $rival =~ s/IMPLICIT/ASSIGNMENT/r . '; CREATE EXTENSION ulid', 'harmless'), '', 'an assignment cast is no rival');

done_testing();
