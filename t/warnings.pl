# The two side effects of the implicit cast from strings: their warnings and cures.
use strict;
use warnings;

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

# The constraints that some statements warn of.  Each call is a new session.
sub warned_of
{
	my ($statements, $database) = @_;
	my $messages = error_of($node, $statements, $database);

	return $messages =~ /ERROR/ ? $messages : join ' ', $messages =~ /WARNING: .* foreign key "(\w+)"/g;
}

sub check_string_keys
{
	my $tables = 'CREATE TABLE orders (id char(26) PRIMARY KEY); CREATE TABLE lines (id char(26) CONSTRAINT old REFERENCES orders)';
	my $convert = 'ALTER TABLE orders ALTER id TYPE ulid';
	my ($find) = examples($page, 'sql', 'foreign key refers to a ulid from a string');

	is(warned_of($tables), '', 'a key between strings is fine');
	is(warned_of($convert), 'old', 'converting only the referenced side warns');
	is(warned_of('CREATE TABLE apart (id ulid PRIMARY KEY, parent ulid REFERENCES apart)'), '', 'other tables do not');
	is( warned_of('CREATE DOMAIN code AS varchar; CREATE DOMAIN key AS ulid;
			CREATE TABLE pairs (n integer, id key, PRIMARY KEY (n, id));
			CREATE TABLE coded (n integer, id code, CONSTRAINT made FOREIGN KEY (n, id) REFERENCES pairs)'),
		'made', 'CREATE TABLE warns, through domains and a composite key');
	is(warned_of('CREATE SCHEMA nested CREATE TABLE t (id text CONSTRAINT inside REFERENCES public.apart)'),
		'inside', 'so does CREATE SCHEMA');
	is(warned_of('CREATE TABLE later (id text); ALTER TABLE later ADD CONSTRAINT added FOREIGN KEY (id) REFERENCES apart'),
		'added', 'and adding the key');

	my ($cure) = error_of($node, 'ALTER TABLE lines ADD note text') =~ /HINT:  Run: (.*)/;
	is(warned_of("$cure; INSERT INTO orders VALUES (gen_ulid()); DELETE FROM orders"), '', 'the hint cures it');
	is(warned_of("SELECT ulid_conversion_sql('apart', 'id') \\gexec\nALTER TABLE apart ADD note text"),
		'', 'and so does a conversion');

	at_first_version('old_key', '');
	is(warned_of("$tables; $convert", 'old_key'), '', 'version 1.0 says nothing');
	is(sql($node, $find, 'old_key'), 'lines|old|id', "the manual's query finds the key");
	is(warned_of('ALTER EXTENSION ulid UPDATE', 'old_key'), 'old', 'and the update warns');
	return;
}

if ($node->pg_version < 18)
{
	check_string_keys();
}
else
{
	like(error_of($node, 'CREATE TABLE orders (id ulid PRIMARY KEY); CREATE TABLE lines (id text REFERENCES orders)'),
		qr/ERROR: .* not both collatable/, 'this server refuses a key from a string');
}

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
