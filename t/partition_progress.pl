# The partition functions get their work done on tables that are never idle.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use Session;
use Test::More;
use UlidTest qw(start_node sql wait_for);

my $node = start_node('partition_progress', conf => [ 'deadlock_timeout = 500ms', 'autovacuum_naptime = 1s' ]);
my ($job, $copy, $reader) = map { Session->new($node) } 1 .. 3;

sql($node, q{
	CREATE TABLE users (id integer PRIMARY KEY, n integer);
	CREATE TABLE shops (id integer PRIMARY KEY, n integer);
	INSERT INTO users VALUES (0, 0);
	INSERT INTO shops VALUES (0, 0);
	CREATE TABLE visits (id ulid, visitor integer REFERENCES users, shop integer REFERENCES shops)
		PARTITION BY RANGE (id);
	CREATE TABLE settings AS SELECT 'visits'::regclass AS parent});

# Reading the settings gives the job a lock from before the call.
my $create = "SELECT count(*) FROM settings, ulid_create_partitions(parent, 'year', '2002-01-01', '2001-01-01')";
my $drop = "SELECT count(*) FROM settings, ulid_drop_partitions(parent, '2002-01-01')";
$job->ask("SET lock_timeout = '15s'");

# In each table, some writer is always waiting for another one's row.
my @loads;
for my $table (qw(users shops))
{
	my $file = $node->basedir . "/$table.sql";

	append_to_file($file, "BEGIN;\nUPDATE $table SET n = n + 1;\n\\sleep 10 ms\nCOMMIT;\n");
	push @loads,
	  IPC::Run::start([ 'pgbench', '-n', '--client=4', '--time=180', "--file=$file", $node->connstr('postgres') ],
		'>&', \my $report);
}
wait_for($node, "n > 10 FROM $_") for qw(users shops);
is($job->ask($create), 1, 'a partition is made while writers contend for rows of two linked tables');
unlike(slurp_file($node->logfile), qr/deadlock/, 'and none of them is aborted');
$_->kill_kill for @loads;
sql($node, $create);

# Readers that overlap are outlasted only by a wait that keeps its place.
$job->ask('SELECT pg_advisory_lock(1)');
$copy->block('SELECT pg_advisory_lock(1)');
$reader->ask('BEGIN; TABLE visits');
$job->block($drop);
is( sql($node, qq{
		DO 'BEGIN PERFORM pg_sleep(1.1); END';
		SELECT waitstart < now() - interval '1 s' FROM pg_locks WHERE pid = $job->{pid} AND NOT granted}),
	't', 'a job that holds other locks stays in the queue for its table');
$reader->ask('COMMIT');
is($job->result, 1, 'and succeeds, though a copy of it waits for its advisory lock');

# The job gets users, and has to let go of it and start again with shops.
$reader->ask('BEGIN; UPDATE shops SET n = 0');
$job->block($create);
$reader->ask(q{DO 'BEGIN PERFORM pg_sleep(0.6); END'; COMMIT});
is($job->result, 1, 'the copy does not keep it from a further attempt either');
$job->ask('SELECT pg_advisory_unlock(1)');
sql($node, $drop);

# At this pace, the vacuum would take minutes.
sql($node, q{
	ALTER TABLE users SET (autovacuum_vacuum_cost_delay = 100, autovacuum_vacuum_cost_limit = 1, fillfactor = 10);
	INSERT INTO users SELECT generate_series(1, 20000)});
wait_for($node, q{count(*) = 1 FROM pg_stat_progress_vacuum WHERE relid = 'users'::regclass});
is($job->ask($create), 1, 'autovacuum gives way to a job that holds other locks');

done_testing();
