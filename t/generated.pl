# A stored generated column: a session's first query, children that differ, and
# hidden ids.
use strict;
use warnings;

use Session;
use Test::More;
use UlidTest qw(start_node sql run_pgbench);

my $node = start_node('generated',
	conf => [ 'enable_seqscan = off', 'enable_bitmapscan = off' ]);
my $made =
  'made timestamptz GENERATED ALWAYS AS (id::ulid::timestamptz) STORED';

# Whether a new session's first query uses the key, and whether it does once
# the library is loaded
sub served
{
	my ($table, $before) = @_;
	my $explain = "EXPLAIN SELECT made FROM $table WHERE made >= now()";
	my @answers;

	$before //= '';
	for my $load ('', "LOAD 'ulid'")
	{
		my $plan = sql($node, "$load; $before; $explain");

		push @answers, $plan =~ /Index Cond: .*\bid\b/ ? 'yes' : 'no';
	}
	return "@answers";
}

sql($node, qq{
	CREATE TABLE keyed (id ulid PRIMARY KEY, $made);
	CREATE TABLE uuids (id uuid PRIMARY KEY, $made);
	CREATE TABLE tenants (tenant integer, id ulid, $made,
		PRIMARY KEY (id, tenant)) PARTITION BY LIST (tenant);
	CREATE TABLE tenants_1 PARTITION OF tenants DEFAULT;
	CREATE TABLE parent (id ulid PRIMARY KEY, $made);
	CREATE TABLE child (PRIMARY KEY (id)) INHERITS (parent);
	CREATE TABLE gist (id ulid, $made); CREATE INDEX ON gist USING gist (id);
	CREATE VIEW recent AS
		SELECT * FROM uuids WHERE id::ulid >= '01HK3QGM000000000000000000'});
is(served($_), 'yes yes', "$_: from the first query")
  for qw(keyed tenants parent);
is(served($_), 'no no', "$_: never, since nothing loads the library")
  for qw(uuids gist);
like(sql($node, 'EXPLAIN TABLE recent'), qr/Index Cond/,
	'a uuid that is cast to ulid, from the first query');
sql($node,
	'CREATE STATISTICS uuids_time ON (id::ulid::timestamptz) FROM uuids');
is(served('uuids'), 'yes yes', 'uuids: with the statistics object');

sql($node, q{
	CREATE ROLE reader;
	CREATE ROLE blind;
	GRANT SELECT (id, made) ON keyed, tenants TO reader;
	GRANT SELECT (made) ON keyed, tenants TO blind});
for my $table (qw(keyed tenants))
{
	is(served($table, 'SET ROLE reader'), 'yes yes',
		"$table: for a user who may read the id");
	is(served($table, 'SET ROLE blind'), 'no no',
		"$table: not for one who may not");
}
unlike(
	sql($node, 'PREPARE q AS SELECT made FROM keyed ORDER BY made;
		EXECUTE q; SET ROLE blind; EXPLAIN EXECUTE q'),
	qr/keyed_pkey/, "nor does that one get the ids' order from another's plan");

sql($node, 'CREATE TABLE late (n integer)');
like( sql($node, "LOAD 'ulid'; SELECT FROM late;
		ALTER TABLE late ADD id ulid PRIMARY KEY; SELECT FROM late;
		ALTER TABLE late ADD $made;
		EXPLAIN SELECT made FROM late WHERE made >= now(); DROP TABLE late"),
	qr/Index Cond/, 'columns that are added after the table was first planned');

# The library first loads while a parallel query runs.  It cannot define the
# setting then, and does so when a table is next planned.
sql($node, 'CREATE TABLE plain AS SELECT gen_ulid() AS id');
my (undef, $shown, $messages) = $node->psql('postgres', q{
	SET ulid.enable_time_rewrite = off;
	SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0;
	SET min_parallel_table_scan_size = 0; SET enable_seqscan = on;
	SELECT id FROM plain \g /dev/null
	SHOW ulid.enable_time_rewrite;
	SELECT setting FROM pg_settings WHERE name = 'ulid.enable_time_rewrite'});
is("$shown$messages", "off\noff", 'the setting outlives a parallel query');

# Under a cached plan that has pruned the old partition
sql($node, qq{
	CREATE TABLE days (id ulid, other timestamptz DEFAULT '2030-01-01', $made)
		PARTITION BY RANGE (id);
	CREATE TABLE old PARTITION OF days
		FOR VALUES FROM (MINVALUE) TO (ulid_min('2024-01-01'))
		PARTITION BY RANGE (id);
	CREATE TABLE old_1 PARTITION OF old
		FOR VALUES FROM (ulid_min('2020-01-01')) TO (MAXVALUE);
	CREATE TABLE new PARTITION OF days
		FOR VALUES FROM (ulid_min('2024-01-01')) TO (MAXVALUE);
	INSERT INTO days VALUES (gen_ulid('2020-01-01')), (gen_ulid('2025-01-01'));
	INSERT INTO keyed VALUES (gen_ulid('2020-01-01'));
	CREATE EXTENSION postgres_fdw;
	CREATE TABLE remote AS
		SELECT gen_ulid('2010-01-01') AS id, now() AS other, now() AS made;
	CREATE SERVER self FOREIGN DATA WRAPPER postgres_fdw OPTIONS (
		host '${\ $node->host}', port '${\ $node->port}', dbname 'postgres');
	CREATE USER MAPPING FOR CURRENT_USER SERVER self});
my ($reader, $changer) = map { Session->new($node) } 1, 2;
my $count = "SELECT count(*) FROM days WHERE made >= '2024-06-01'";
my $early = "FOR VALUES FROM (MINVALUE) TO (ulid_min('2020-01-01'))";

sub changed
{
	my ($name, $change, $undo) = @_;

	unlike($reader->ask("DEALLOCATE ALL; PREPARE q AS $count;
			EXPLAIN EXECUTE q"),
		qr/old/, "$name: pruned before");
	sql($node, $change);
	is($reader->ask('EXECUTE q'), 2, "$name: its row is found");
	sql($node, $undo);
	return;
}

changed(
	'a foreign partition',
	"CREATE FOREIGN TABLE far PARTITION OF old $early
		SERVER self OPTIONS (table_name 'remote')",
	'DROP FOREIGN TABLE far');
changed(
	'one attached with another expression',
	"CREATE TABLE late (id ulid, other timestamptz,
		made timestamptz GENERATED ALWAYS AS (other) STORED);
	INSERT INTO late SELECT id, other FROM remote;
	ALTER TABLE old ATTACH PARTITION late $early",
	'DROP TABLE late') if $node->pg_version >= 16;

if ($node->pg_version >= 17)
{
	my ($change, $undo) =
	  map { "ALTER TABLE %s ALTER made SET EXPRESSION AS ($_)" }
	  'other', 'id::timestamptz';

	changed('a changed expression',
		sprintf($change, 'old_1'), sprintf($undo, 'old_1'));

	$reader->ask("BEGIN; $count");
	sql($node, sprintf $change, 'old_1');
	is($reader->ask("$count; COMMIT"), 2,
		'also in the middle of a transaction');
	sql($node, sprintf $undo, 'old_1');

	$changer->ask('BEGIN;' . sprintf $change, 'new');
	$reader->block("SELECT count(*) FROM days WHERE made >= '2029-01-01'");
	$changer->ask('COMMIT');
	like($reader->result, qr/40001/,
		'a query that waited for the change is to be run again');
	is($reader->ask("SELECT count(*) FROM days WHERE made >= '2029-01-01'"),
		1, 'and is then right');
	sql($node, sprintf $undo, 'new');
}

# Some minor releases cannot drop an expression through two levels.
sql($node, "DROP TABLE old;
	CREATE TABLE old PARTITION OF days
		FOR VALUES FROM (MINVALUE) TO (ulid_min('2024-01-01'));
	INSERT INTO days VALUES (gen_ulid('2020-01-01'))");
changed(
	'a dropped expression',
	"ALTER TABLE days ALTER made DROP EXPRESSION; UPDATE old SET made = other",
	'SELECT');

is( $reader->ask("
		PREPARE k AS SELECT count(*) FROM keyed WHERE made > '2024-01-01';
		EXECUTE k;
		ALTER TABLE keyed ALTER made DROP EXPRESSION;
		UPDATE keyed SET made = now();
		EXECUTE k"),
	"0\n1", 'and so on a plain table');

# A row is moved between two values of a list, or onto one, while a query waits
# for it.
sql($node, qq{
	CREATE TABLE listed (id ulid PRIMARY KEY, n integer, $made);
	INSERT INTO listed
		SELECT gen_ulid(to_timestamp(n)), n FROM generate_series(1, 1000) n;
	ANALYZE listed});
$changer->ask('BEGIN;
	UPDATE listed SET id = gen_ulid(to_timestamp(n + 1)) WHERE n IN (10, 12)');
$reader->block('SELECT n FROM listed
	WHERE made IN (to_timestamp(10), to_timestamp(12), to_timestamp(13))
	FOR UPDATE');
$changer->ask('COMMIT');
is($reader->result, "12\n13", 'a list is checked again on an updated row');

# The planner looks at partitions that it has not locked, and they come and go.
sql($node, qq{
	CREATE TABLE tree (id ulid, n integer, $made) PARTITION BY RANGE (id);
	CREATE TABLE busy PARTITION OF tree
		FOR VALUES FROM (MINVALUE) TO (ulid_min('2024-01-01'))
		PARTITION BY LIST (n);
	CREATE TABLE quiet PARTITION OF tree
		FOR VALUES FROM (ulid_min('2024-01-01')) TO (MAXVALUE);
	INSERT INTO tree VALUES (gen_ulid('2025-01-01'))});
run_pgbench($node, q{
	\if :client_id = 0
		CREATE TABLE leaf PARTITION OF busy DEFAULT;
		DROP TABLE leaf;
	\else
		SELECT 1 / count(*) FROM tree WHERE made >= '2024-06-01';
	\endif}, '--client=2', '--jobs=2', '--time=2');
is(sql($node, "SELECT count(*) FROM tree WHERE made >= '2024-06-01'"),
	1, 'no query failed on the drops in another branch');

done_testing();
