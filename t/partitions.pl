# The partition functions beside other sessions, and with tablespaces and foreign tables.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use Test::More;
use UlidTest qw(start_node sql error_of wait_for);

my $node = start_node('partitions');
my $create = "SELECT count(*) FROM ulid_create_partitions('logs', 'day', '%s', '2024-01-01')";
my $drop = "SELECT count(*) FROM ulid_drop_partitions('logs', '2024-01-03')";
my $idle = "state = 'idle in transaction' AND query <> 'BEGIN;'";

# Runs the statements in another session, until it is in the given state.
sub start_session
{
	my ($name, $statements, $state) = @_;
	my %session = (input => "$statements;\n", output => '');

	$session{psql} = IPC::Run::start([ 'psql', '-XAtq', $node->connstr('postgres') . " application_name=$name" ],
		'<', \$session{input}, '>&', \$session{output});
	$session{psql}->pump while length $session{input};
	wait_for($node, "$state FROM pg_stat_activity WHERE application_name = '$name'");
	return \%session;
}

# Commits, and returns all that the session printed.
sub finish_session
{
	my ($session) = @_;

	$session->{input} = "COMMIT;\n";
	$session->{psql}->finish;
	return $session->{output};
}

sub two_callers
{
	my ($first, $second) = @_;
	my @sessions = (
		start_session('first', "BEGIN; $first", $idle),
		start_session('second', "BEGIN ISOLATION LEVEL REPEATABLE READ; $second", "wait_event_type = 'Lock'"));

	return join '', map { finish_session($_) } @sessions;
}

my $folder = PostgreSQL::Test::Utils::tempdir();
sql($node, "CREATE TABLESPACE elsewhere LOCATION '$folder';
	CREATE TABLE logs (id ulid PRIMARY KEY USING INDEX TABLESPACE elsewhere) PARTITION BY RANGE (id) TABLESPACE elsewhere");

is(two_callers(sprintf($create, '2024-01-04'), sprintf($create, '2024-01-06')),
	"3\n2\n", 'a second caller waits, and makes only what is still missing');
is(two_callers($drop, $drop), "2\n0\n", 'and so when dropping');
is( sql($node, "SELECT count(*) FROM pg_class JOIN pg_tablespace t ON t.oid = reltablespace
		WHERE relispartition AND spcname = 'elsewhere'"),
	6, 'three partitions and their indexes are in the tablespace');

# Any wait would end in an error.
my $reader = start_session('reader', 'BEGIN; TABLE logs', $idle);
is(error_of($node, 'SET lock_timeout = 1; ' . $drop), '', 'with nothing to drop, an open reader is no obstacle');
my $creator = start_session('creator', 'BEGIN; ' . sprintf($create, '2024-01-08'), $idle);
is(error_of($node, "SET lock_timeout = 1; INSERT INTO logs VALUES (gen_ulid('2024-01-04')); TABLE logs"),
	'', 'reads and writes go on while partitions are made behind an open reader');
is(finish_session($creator), "4\n", 'which are then there');
finish_session($reader);

is( sql($node, q{
		CREATE FOREIGN DATA WRAPPER dummy;
		CREATE SERVER nowhere FOREIGN DATA WRAPPER dummy;
		CREATE TABLE mixed (id ulid) PARTITION BY RANGE (id);
		CREATE FOREIGN TABLE far PARTITION OF mixed FOR VALUES FROM (MINVALUE) TO (ulid_min('2024-01-01')) SERVER nowhere;
		SELECT ulid_drop_partitions('mixed', '2024-01-01')}),
	'public.far', 'a foreign partition is dropped too');
is( sql($node, q{
		CREATE TEMP TABLE scratch (id ulid) PARTITION BY RANGE (id);
		SELECT partition FROM ulid_create_partitions('scratch', 'day', '2024-01-02', '2024-01-01')}),
	'scratch_p20240101', 'a temporary table gets temporary partitions');

done_testing();
