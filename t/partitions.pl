# The partition functions beside other sessions, and with tablespaces and foreign tables.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use Session;
use Test::More;
use UlidTest qw(start_node sql error_of);

my $node = start_node('partitions');
my ($one, $two) = map { Session->new($node) } 1, 2;
my $create = "SELECT count(*) FROM ulid_create_partitions('logs', 'day', '%s', '2024-01-01')";
my $drop = "SELECT count(*) FROM ulid_drop_partitions('logs', '2024-01-03')";

# The second waits for the first, which then does the rest and commits.
sub race
{
	my ($first, $second, $rest) = @_;
	my @results = $one->ask("BEGIN; $first");

	$two->block("$second; COMMIT");
	push @results, $one->ask(($rest // '') . '; COMMIT'), $two->result;
	return join ' ', grep { length } @results;
}

my $folder = PostgreSQL::Test::Utils::tempdir();
sql($node, "CREATE TABLESPACE elsewhere LOCATION '$folder';
	CREATE TABLE logs (id ulid PRIMARY KEY USING INDEX TABLESPACE elsewhere)
		PARTITION BY RANGE (id) TABLESPACE elsewhere");

my $old_snapshot = 'BEGIN ISOLATION LEVEL REPEATABLE READ;';
is(race(sprintf($create, '2024-01-04'), $old_snapshot . sprintf($create, '2024-01-06')),
	'3 2', 'a second caller waits, and makes only what is still missing');
is(race($drop, $old_snapshot . $drop), '2 0', 'and so when dropping');
is( sql($node, "SELECT count(*) FROM pg_class JOIN pg_tablespace t ON t.oid = reltablespace
		WHERE relispartition AND spcname = 'elsewhere'"),
	6, 'three partitions and their indexes are in the tablespace');

# Any wait would end in an error.
$one->ask('BEGIN; TABLE logs');
is( $two->ask("BEGIN; SET LOCAL lock_timeout = 1; $drop;
		SELECT count(*) FROM ulid_create_partitions('logs', 'day', '2024-01-06', '2024-01-03');
		SELECT count(*) FROM pg_locks WHERE pid = pg_backend_pid() AND relation = 'logs'::regclass; COMMIT"),
	"0\n0\n0", 'with nothing to do, a call waits for no reader and keeps no lock');
is($two->ask('BEGIN; ' . sprintf($create, '2024-01-08')), 4, 'partitions are made behind an open reader');
is(error_of($node, "SET lock_timeout = 1; INSERT INTO logs VALUES (gen_ulid('2024-01-04')); TABLE logs"),
	'', 'and reads and writes go on');
$_->ask('COMMIT') for $one, $two;

is(race("INSERT INTO logs VALUES (gen_ulid('2024-01-05'))", "BEGIN; $drop", sprintf($create, '2024-01-09')),
	'1 2', 'a writer that goes on to make a partition does not deadlock with a drop');

sql($node, q{
	CREATE TABLE r (id ulid) PARTITION BY RANGE (id);
	CREATE TABLE r_prev PARTITION OF r FOR VALUES FROM (MINVALUE) TO (ulid_min('2021-01-01'));
	CREATE TABLE r_cur PARTITION OF r FOR VALUES FROM (ulid_min('2021-01-01')) TO (MAXVALUE);
	INSERT INTO r VALUES (ulid_min('2020-01-01')), (ulid_min('2023-01-01'));
	CREATE TABLE s (LIKE r) PARTITION BY RANGE (id);
	CREATE TABLE s_prev PARTITION OF s FOR VALUES FROM (MINVALUE) TO (ulid_min('2021-01-01'));
	CREATE TABLE other ()});
is( race('SELECT FROM r WHERE false',
		"BEGIN; SELECT ulid_drop_partitions('r', '2022-01-01'); SELECT id::timestamp FROM r",
		'ALTER TABLE r_prev RENAME TO r_2020; ALTER TABLE r_cur RENAME TO r_prev'),
	"public.r_2020\n2023-01-01 00:00:00", 'names are read after the wait for the parent');
is( race('TABLE s_prev', "BEGIN; SELECT ulid_drop_partitions('s', '2022-01-01')",
		'ALTER TABLE s_prev RENAME TO s_2020; ALTER TABLE other RENAME TO s_prev'),
	'public.s_2020', 'and after the wait for a partition');

sql($node, 'CREATE TABLE e (id ulid) PARTITION BY RANGE (id); CREATE TABLE e_rest PARTITION OF e DEFAULT');
is( race("SELECT count(*) FROM ulid_create_partitions('e', 'day', '2024-01-02', '2024-01-01')",
		"BEGIN; INSERT INTO e VALUES (gen_ulid('2024-01-01')) RETURNING tableoid::regclass"),
	'1 e_p20240101', 'an insert waits for a partition that is made beside a default one');

sql($node, q{
	CREATE TABLE orders (id ulid PRIMARY KEY) PARTITION BY RANGE (id);
	SELECT ulid_create_partitions('orders', 'day', '2024-01-03', '2024-01-01');
	INSERT INTO orders VALUES (ulid_min('2024-01-01'));
	CREATE TABLE lines (id ulid REFERENCES orders);
	CREATE ROLE keeper;
	ALTER TABLE orders OWNER TO keeper;
	ALTER TABLE orders_p20240101 OWNER TO keeper;
	ALTER TABLE orders_p20240102 OWNER TO keeper;
	ALTER TABLE lines OWNER TO keeper, ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY});
like( race('INSERT INTO lines TABLE orders',
		"$old_snapshot SET LOCAL ROLE keeper; SELECT ulid_drop_partitions('orders', '2024-01-02')"),
	qr/23503/, 'a hidden referring row counts, though it is newer than the snapshot');
is( race('DELETE FROM lines; COMMIT; BEGIN; TABLE lines',
		"BEGIN; SELECT ulid_drop_partitions('orders', '2024-01-02')", 'DELETE FROM lines'),
	'public.orders_p20240101', 'a reader of the referring table may go on to write it');

# An interrupted DETACH ... CONCURRENTLY leaves its partition pending.
sub interrupt_detach
{
	my ($parent, $partition) = @_;

	$one->ask("BEGIN; TABLE $parent");
	$two->block("ALTER TABLE $parent DETACH PARTITION $partition CONCURRENTLY");
	sql($node, "SELECT pg_cancel_backend($two->{pid})");
	$two->result;
	$one->ask('COMMIT');
	return;
}

interrupt_detach('logs', 'logs_p20240103');
is(sql($node, "SELECT partition FROM ulid_partitions('logs') LIMIT 1"),
	'logs_p20240104', 'a pending partition is not listed');
is(sql($node, "SELECT count(*) FROM ulid_create_partitions('logs', 'day', '2024-01-10', '2024-01-04')"),
	1, 'other days are made');
like(error_of($node, "SELECT ulid_drop_partitions('logs', '2024-01-05')"), qr/55000/, 'it is not dropped');
my ($cure) = error_of($node, sprintf($create, '2024-01-04')) =~ /55000.*run: (.*?)\n/s;
is(sql($node, "$cure;" . sprintf($create, '2024-01-04')), 3, 'its day is an error, whose hint cures it');

# The job is held between DETACH and DROP, while its schema's name passes to another.
sql($node, "CREATE SCHEMA $_; CREATE TABLE $_.t (id ulid PRIMARY KEY) PARTITION BY RANGE (id);
	SELECT FROM ulid_create_partitions('$_.t', 'day', '2024-01-02', '2024-01-01')") for qw(live staging);
sql($node, q{CREATE TABLE live.lines (id ulid REFERENCES live.t);
	CREATE FUNCTION hold() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_xact_lock(1); END';
	CREATE EVENT TRIGGER hold ON ddl_command_end WHEN TAG IN ('ALTER TABLE') EXECUTE FUNCTION hold()});
like(
	race('SELECT FROM pg_advisory_xact_lock(1)', "BEGIN; SELECT ulid_drop_partitions('live.t', '2024-01-02')",
		'ALTER SCHEMA live RENAME TO retired; ALTER SCHEMA staging RENAME TO live'),
	qr/40001/, 'a job fails if its schema is renamed');
is(sql($node, "DROP EVENT TRIGGER hold; SELECT count(*) FROM ulid_partitions('live.t'), ulid_partitions('retired.t') r"),
	1, "and neither table has lost its partition");

# DROP TABLE would take a pending partition along, and DETACH would overlook its references.
sql($node, q{
	CREATE TABLE nested (id ulid, kind integer) PARTITION BY RANGE (id);
	CREATE TABLE nested_old PARTITION OF nested FOR VALUES FROM (MINVALUE) TO (ulid_min('2024-01-02'))
		PARTITION BY LIST (kind);
	CREATE TABLE nested_old_1 PARTITION OF nested_old FOR VALUES IN (1);
	CREATE TABLE referred (id ulid PRIMARY KEY) PARTITION BY RANGE (id);
	SELECT FROM ulid_create_partitions('referred', 'day', '2024-01-02', '2024-01-01');
	CREATE TABLE referring (id ulid REFERENCES referred, kind integer) PARTITION BY LIST (kind);
	CREATE TABLE referring_1 PARTITION OF referring FOR VALUES IN (1)});
for my $case ([qw(nested nested_old)], [qw(referred referring)])
{
	my ($table, $parent) = @$case;

	interrupt_detach($parent, "${parent}_1");
	like(error_of($node, "SELECT ulid_drop_partitions('$table', '2024-01-02')"),
		qr/55000: partition "${parent}_1" is being detached/, "$table: a pending partition of $parent stops a drop");
}

is( sql($node, q{
		CREATE FOREIGN DATA WRAPPER dummy;
		CREATE SERVER nowhere FOREIGN DATA WRAPPER dummy;
		CREATE TABLE mixed (id ulid) PARTITION BY RANGE (id);
		CREATE FOREIGN TABLE far PARTITION OF mixed
			FOR VALUES FROM (MINVALUE) TO (ulid_min('2024-01-01')) SERVER nowhere;
		SELECT ulid_drop_partitions('mixed', '2024-01-01')}),
	'public.far', 'a foreign partition is dropped too');
is( sql($node, q{
		CREATE TEMP TABLE scratch (id ulid) PARTITION BY RANGE (id);
		SELECT partition FROM ulid_create_partitions('scratch', 'day', '2024-01-02', '2024-01-01')}),
	'scratch_p20240101', 'a temporary table gets temporary partitions');

done_testing();
