# A conversion keeps all that it does not refuse, and is all or nothing.
#
# $ULID_SCHEMAS says how many schemas to generate, and $ULID_SEED is the seed of the first.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use Schemas qw(generate);
use Session;
use Test::More;
use UlidTest qw(start_node sql schema_of);

my $node = start_node('conversion');
my $folder = PostgreSQL::Test::Utils::tempdir();
my $convert = "SELECT ulid_migration_sql(ARRAY[current_schema || '.orders.id'], respell => true) \\gexec\n";
my $first = $ENV{ULID_SEED} // 1;
my @seeds = $first .. $first + ($ENV{ULID_SCHEMAS} // 30) - 1;
my (%type, @create, @convert);

sql($node, "CREATE TABLESPACE elsewhere LOCATION '$folder'; CREATE ROLE owner; CREATE ROLE reader;
	GRANT CREATE ON TABLESPACE elsewhere TO owner; CREATE DOMAIN old_id AS text");

# A plain owner makes them all, and converts every other one.
for my $seed (@seeds)
{
	my $enter = "RESET ALL; SET client_min_messages = warning; SET search_path = s$seed, public;";

	($type{$seed}, my $statements) = generate($seed);
	push @create, "RESET ROLE; CREATE SCHEMA s$seed AUTHORIZATION owner; $enter SET ROLE owner; $statements";
	my $role = $seed % 2 ? 'owner' : 'NONE';
	push @convert, "$enter SET ROLE $role; SET default_tablespace = elsewhere; $convert";
}
sql($node, join "\n", @create);
my $before = schema_of($node);
sql($node, join "\n", @convert);
my $after = schema_of($node);

for my $seed (@seeds)
{
	my ($old, $new) = map { [ grep { /\bs$seed\./ } split /;\n/ ] } $before, $after;

	s/\b(id|Order") \Q$type{$seed}\E/$1 public.ulid/g for @$old;
	is_deeply([ sort @$new ], [ sort @$old ], "seed $seed: only the types differ");
}
my $all_rows = join ' UNION ALL ', map { "TABLE s$_.orders UNION ALL SELECT \"Order\", day FROM s$_.lines" } @seeds;
is(sql($node, "SELECT count(*) FROM ($all_rows) s WHERE id = '01HTQW311N1KR5G0Y75M3EF00H'"),
	4 * @seeds, 'every row is kept');

# A saved script runs on a twin that was built in another order, and in a session that prints constants otherwise.
my @parts = (
	'CREATE TABLE a (id text REFERENCES keys)',
	'CREATE TABLE b (id text REFERENCES keys)',
	q{CREATE TABLE c (id text REFERENCES keys, at timestamptz, span interval, size float8, bytes bytea,
		CONSTRAINT constants CHECK (id IS NULL OR at > '2026-01-02' AND span > '1 day'
			AND size > '0.123456789012345678' AND bytes > 'a')) PARTITION BY LIST (at)},
	'CREATE TABLE c_1 PARTITION OF c DEFAULT');
my %order = (written => [ 0, 1, 2, 3 ], twin => [ 2, 3, 1, 0 ]);
for my $database (keys %order)
{
	sql($node, "CREATE DATABASE $database");
	sql($node, 'CREATE EXTENSION ulid; CREATE TABLE keys (id text PRIMARY KEY)', $database);
	sql($node, join(';', @parts[ @{ $order{$database} } ]), $database);
}
my $saved = sql($node, q{
	SET datestyle = 'SQL, DMY'; SET intervalstyle = sql_standard; SET timezone = 'Asia/Tokyo';
	SET extra_float_digits = -5; SET bytea_output = escape; SET quote_all_identifiers = on;
	SELECT ulid_migration_sql('{keys.id}')}, 'written');
my $constants = "SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conname = 'constants'";
is(sql($node, "$saved SELECT pg_typeof((NULL::a).id)", 'twin'), 'ulid', 'a saved script runs on a twin');
is(sql($node, $constants, 'twin'), sql($node, $constants, 'written'), 'and keeps the constants of a check');

sql($node, "CREATE TABLE orders (id text PRIMARY KEY); CREATE TABLE lines (id text REFERENCES orders)");
my ($writer, $converter) = map { Session->new($node) } 1, 2;
$before = schema_of($node, '--schema=public');
$writer->ask("BEGIN; INSERT INTO orders VALUES ('legacy')");
$converter->block("\\set ON_ERROR_ROLLBACK on\n$convert");
$writer->ask('COMMIT');
like($converter->result, qr/22P02/, "it waits for a writer, whose row is no id");
is(schema_of($node, '--schema=public'), $before, 'nothing changes, even under ON_ERROR_ROLLBACK');

# The schema can also change while the script waits for its locks.
sql($node, 'DELETE FROM orders');
$writer->ask('BEGIN; ALTER TABLE lines ALTER CONSTRAINT lines_id_fkey DEFERRABLE');
$converter->block($convert);
$writer->ask('COMMIT');
like($converter->result, qr/55000/, 'it waits for a change to a foreign key, and does not undo it');

# The script is written without locks, so what it describes can vanish meanwhile.
sql($node, 'CREATE TABLE days (id text, day integer) PARTITION BY LIST (day);
	CREATE TABLE days_1 PARTITION OF days DEFAULT; CREATE INDEX ON days (id); CREATE INDEX doomed ON days (day, id)');
$writer->ask('BEGIN; DROP INDEX doomed');
$converter->block("SELECT ulid_migration_sql('{days.id}')");
$writer->ask('COMMIT');
like($converter->result, qr/ERROR/, 'an index that is dropped meanwhile is an error, and no crash');

my $for_days = sql($node, "ALTER TABLE days ALTER id TYPE varchar(26); SELECT ulid_migration_sql('{days.id}')");
like($converter->ask("ALTER TABLE days ALTER id TYPE varchar(40); $for_days"),
	qr/55000/, 'a saved script notices another length');

# The survey locks a table but reads it by name, and the name can come to mean another.
sql($node, 'CREATE SCHEMA blue; CREATE TABLE blue.t AS SELECT gen_ulid()::text AS id;
	CREATE SCHEMA green; CREATE TABLE green.t AS SELECT 42::bigint AS id');
my $blue = sql($node, "SELECT 'blue'::regnamespace::oid");
$writer->start('DO $$BEGIN FOR i IN 1 .. 1000 LOOP
	ALTER SCHEMA blue RENAME TO spare; ALTER SCHEMA green RENAME TO blue; ALTER SCHEMA spare RENAME TO green;
	COMMIT; END LOOP; END$$');
is( sql($node, "DO \$\$BEGIN FOR i IN 1 .. 2000 LOOP
		BEGIN PERFORM ulid_survey($blue); EXCEPTION WHEN serialization_failure THEN NULL; END;
		END LOOP; END\$\$") . $writer->result,
	'', 'a survey outlives schemas that swap their names');

# The server prints a constraint as the transaction's snapshot sees it, also one that it rebuilds itself.
sql($node, 'ALTER TABLE orders ADD CONSTRAINT present CHECK (id IS NOT NULL) NOT VALID');
for my $change ('lines ALTER CONSTRAINT lines_id_fkey NOT DEFERRABLE', 'orders VALIDATE CONSTRAINT present')
{
	my $script = sql($node, "SELECT ulid_migration_sql('{orders.id}')");

	$converter->ask('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
	sql($node, "ALTER TABLE $change");
	like($converter->ask("$script ROLLBACK"), qr/40001/, "an old snapshot does not undo: $change");
}
like(
	$converter->ask("BEGIN ISOLATION LEVEL REPEATABLE READ; ALTER TABLE lines ALTER CONSTRAINT lines_id_fkey DEFERRABLE;
		$convert SELECT pg_typeof((NULL::lines).id); ROLLBACK"),
	qr/^ulid$/m, "the transaction's own change is no obstacle");

# ALTER TABLE passes over a partition whose detach is pending, but DROP CONSTRAINT does not.
sql($node, q{
	CREATE TABLE keyed (day integer, id text, PRIMARY KEY (day, id)) PARTITION BY LIST (day);
	CREATE TABLE referring (day integer, id text REFERENCES orders) PARTITION BY LIST (day);
	CREATE TABLE covered (id text, n integer, UNIQUE (n) INCLUDE (id));
	CREATE TABLE unconverted (day integer REFERENCES covered (n)) PARTITION BY LIST (day);
	CREATE TABLE finished (day integer, id ulid, PRIMARY KEY (day, id)) PARTITION BY LIST (day);
	CREATE TABLE lagging (day integer, id ulid_lower, FOREIGN KEY (day, id) REFERENCES finished)});
my %named = (keyed => 'keyed.id', referring => 'orders.id', unconverted => 'covered.id', finished => 'lagging.id');
for my $table (sort keys %named)
{
	my $column = $named{$table};

	sql($node, "CREATE TABLE ${table}_1 PARTITION OF $table FOR VALUES IN (1)");
	$writer->ask("BEGIN; TABLE $table");
	$converter->block("ALTER TABLE $table DETACH PARTITION ${table}_1 CONCURRENTLY");
	sql($node, "SELECT pg_cancel_backend($converter->{pid})");
	$converter->result;
	$writer->ask('COMMIT');
	like($converter->ask("SELECT ulid_migration_sql('{$column}')"),
		qr/2BP01.*table public.${table}_1 is being detached/s, "$table: a pending detach is an obstacle");
}

done_testing();
