# A feed under eight writers, through crashes, a failover, a restore and steps of the clock.
#
# $ULID_SEED chooses the moments and the steps.
use strict;
use warnings;

use FakeClock qw(movable_from move_clock);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;
use Time::HiRes qw(sleep);
use UlidTest qw(start_node sql error_of examples wait_for);

srand($ENV{ULID_SEED} // 1);
my $offset = 0;
my $faked = movable_from('+0');
my $node = start_node('primary', env => $faked, init => [ allows_streaming => 1 ],
	conf => [ 'max_prepared_transactions = 2', 'max_connections = 30', 'client_min_messages = error' ]);
my ($tables, $read, $reset) = examples('docs/feeds.md', 'sql');
my $folder = PostgreSQL::Test::Utils::tempdir();
my $write = "INSERT INTO outbox (topic) VALUES ('paid')";

$read =~ s/^SELECT \* FROM batch ORDER BY id/INSERT INTO seen (id) SELECT id FROM batch ORDER BY id/m;
append_to_file("$folder/write", "BEGIN; $write; \\sleep 1 ms\nCOMMIT;" =~ s/; /;\n/gr);
append_to_file("$folder/read", $read);
sql($node, "CREATE ROLE plain LOGIN; GRANT CREATE ON SCHEMA public TO plain; SET ROLE plain;
	$tables CREATE TABLE seen (n bigserial, id ulid)");

sub step_clock
{
	my ($seconds) = @_;

	$offset += $seconds;
	move_clock(sprintf '%+d', $offset);
	return;
}

sub start
{
	my ($server) = @_;

	local %ENV = (%ENV, %$faked);
	$server->start;
	return;
}

# Writes and reads, with a step of the clock each way, until the given end breaks the connections.
sub under_load
{
	my ($end) = @_;
	my $rows = sql($node, 'SELECT count(*) FROM outbox');
	my $output;
	my @runs = map {
		IPC::Run::start([ 'pgbench', '-n', '-T60', "-c$_->[1]", "-f$folder/$_->[0]", $node->connstr('postgres') . ' user=plain' ],
			'>&', \$output)
	} [ 'write', 8 ], [ 'read', 1 ];

	for my $way (1, -1, 0)
	{
		wait_for($node, 'count(*) > ' . ($rows += 50 + int rand 100) . ' FROM outbox');
		sleep rand 0.05;
		step_clock($way * (1 + int rand 100));
	}
	$end->();
	$_->finish for @runs;

	# The next server's clock is behind every id.
	step_clock(-3600);
	return;
}

sub check_all_read
{
	my ($when, $database) = @_;
	my $unread = 'SELECT count(*) FROM outbox WHERE id > (SELECT last FROM positions)';

	sql($node, "SET ROLE plain; $write", $database);
	sql($node, $read x (1 + sql($node, $unread, $database) / 100), $database);
	is(sql($node, 'SELECT ARRAY(SELECT id FROM seen ORDER BY n) = ARRAY(SELECT id FROM outbox ORDER BY id)', $database),
		't', "$when: every row is read once, in order");
	return;
}

under_load(sub { $node->stop('immediate') });
start($node);
check_all_read('a crash');

under_load(sub { sql($node, "BEGIN; $write; PREPARE TRANSACTION 'held'; $write"); $node->stop('immediate') });
start($node);
sql($node, "$write; $read $read COMMIT PREPARED 'held'");
check_all_read('a crash with a prepared transaction');

$node->backup('files');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($node, 'files', has_streaming => 1);
start($standby);
under_load(sub { $node->stop('immediate') });
$node = $standby;
$node->promote;
under_load(sub { $node->stop('fast') });
start($node);
check_all_read('a failover');

# A plain role dumps, and a database's plain owner restores.
sql($node, 'CREATE DATABASE restored OWNER plain');
$node->command_ok([ qw(pg_dump -U plain -f), "$folder/dump", 'postgres' ], 'a plain role dumps');
step_clock(-3600);
$node->command_ok([ qw(psql -X -U plain -v ON_ERROR_STOP=1 -f), "$folder/dump", 'restored' ], 'and restores');
check_all_read('a restore', 'restored');

# No id is made between the horizon and the crash.
step_clock(86400);
my $horizon = sql($node, 'SET ROLE plain; BEGIN READ ONLY; SELECT ulid_feed_horizon(); ROLLBACK');
$node->stop('immediate');
step_clock(-86400);
start($node);
is(sql($node, "SELECT gen_feed_ulid() > '$horizon'"), 't', "a read-only transaction's horizon holds too");

my $on_time = "SELECT gen_feed_ulid() < clock_timestamp() + interval '1 minute'";
like(error_of($node, "CREATE ROLE other; SET ROLE other; $reset"),
	qr/42501/, 'another role cannot reset the lease');
is(sql($node, $on_time), 'f', 'ids stay ahead');
sql($node, $reset);
is(sql($node, $on_time), 't', 'until it is reset');
sql($node, "SET ROLE plain; SELECT setval('ulid_feed_lease', 200000000000000)", 'restored');
is(sql($node, $on_time, 'restored') . sql($node, $on_time), 'ft', "one database's lease moves no other's ids");

done_testing();
