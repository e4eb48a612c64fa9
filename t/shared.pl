# gen_shared_monotonic_ulid() gives one order to all sessions, without preloading.
use strict;
use warnings;

use Test::More;
use UlidTest qw(start_node sql error_of run_pgbench build_library);

my $node = start_node('shared');

sql($node, 'CREATE SEQUENCE ulid_feed_lease MINVALUE 0');
sql($node, 'CREATE SEQUENCE ticks; CREATE TABLE ids (started bigint, id ulid PRIMARY KEY, ended bigint)');

# The ticks show which calls ended before which others started.
sub check_order
{
	my ($name, $expected) = @_;

	run_pgbench(
		$node,
		q{INSERT INTO ids SELECT nextval('ticks'), gen_shared_monotonic_ulid(), nextval('ticks')
			FROM generate_series(1, 50)},
		'--client=8', '--jobs=2', '--transactions=250');
	is( sql($node, q{
			SELECT count(*), count(*) FILTER (WHERE ended < latest_start)
			FROM (SELECT ended, max(started) OVER (ORDER BY id) AS latest_start FROM ids) s}),
		"$expected|0",
		$name);
	return;
}

check_order('8 sessions: a later call gets a higher id', 100000);

$node->stop('immediate');
$node->start;
check_order('and so after a crash', 200000);

# Before 17 the sequence and the feed lie in memory that the lock table can use up.
if ($node->pg_version < 17)
{
	my @calls = qw[gen_shared_monotonic_ulid() gen_feed_ulid() ulid_feed_horizon()];
	my $starved = "LOAD '" . build_library('no_spare_memory') . "'; SELECT ";

	$node->restart;
	like(error_of($node, $starved . $_), qr/53200.*HINT: .*shared_preload_libraries/s,
		"$_: without spare memory, the error says what to do")
	  for @calls;

	$node->append_conf('postgresql.conf', 'shared_preload_libraries = ulid');
	$node->restart;
	is(error_of($node, $starved . join ', ', @calls), '', 'preloaded, they need none');
	check_order('and keeps the order', 300000);
}

done_testing();
