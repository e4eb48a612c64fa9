# No two processes hand out the same random bytes.  The postmaster makes an id,
# so that they all inherit its unused bytes, and the clock is frozen, so that the
# time cannot tell their ids apart.
use strict;
use warnings;

use FakeClock qw(frozen_at);
use Test::More;
use UlidTest qw(start_node sql run_pgbench build_library);

my $library = build_library('early_id');
my $node = start_node(
	'unique',
	env => frozen_at('2024-01-01 12:00:00'),
	conf => ["shared_preload_libraries = 'ulid, $library'"]);

sql($node, 'CREATE TABLE ids (pid integer DEFAULT pg_backend_pid(), id ulid)');

my $connections = 5 * 200;
my $first_ids = 7 * $connections;

run_pgbench(
	$node,
	'INSERT INTO ids (id) VALUES (gen_ulid()), (gen_ulid(now())), (gen_monotonic_ulid()),
		(gen_monotonic_ulid(now())), (gen_shared_monotonic_ulid()), (gen_ordered_ulid()), (gen_ordered_ulid(now()))',
	'--connect', '--client=5', '--transactions=' . $connections / 5);
is(sql($node, 'SELECT count(*), count(DISTINCT id), count(DISTINCT id::timestamptz) FROM ids'),
	"$first_ids|$first_ids|1", "the first ids of $connections connections differ");

# The leader has half-used randomness when the workers start.
sql($node, q{
	CREATE TABLE source AS SELECT generate_series(1, 300000);
	CREATE FUNCTION process() RETURNS integer PARALLEL SAFE LANGUAGE internal AS 'pg_backend_pid';
	ALTER TABLE source SET (parallel_workers = 3);
	SET max_parallel_workers_per_gather = 3;
	SET parallel_leader_participation = off;
	SET parallel_setup_cost = 0;
	SET parallel_tuple_cost = 0;
	INSERT INTO ids (id) VALUES (gen_ulid()), (gen_ordered_ulid());
	CREATE TABLE parallel AS SELECT process() AS pid, gen_ulid() AS id, gen_ordered_ulid() AS ordered FROM source;
	INSERT INTO ids SELECT pid, unnest(ARRAY[id, ordered]) FROM parallel});
cmp_ok(sql($node, 'SELECT count(DISTINCT pid) FROM parallel'), '>', 1, 'workers took part');

$node->stop('immediate');
$node->start;
sql($node, 'INSERT INTO ids (id) SELECT gen_ulid() FROM generate_series(1, 2998)');

my $all_ids = $first_ids + 2 + 2 * 300000 + 2998;
is(sql($node, 'SELECT count(*), count(DISTINCT ulid_randomness(id)) FROM ids'),
	"$all_ids|$all_ids", 'no random part repeats, across workers and a restart');

done_testing();
