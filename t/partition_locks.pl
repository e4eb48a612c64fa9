# In a deadlock with another transaction, the partition functions give way.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use Session;
use Test::More;
use UlidTest qw(start_node sql error_of wait_for);

my $node = start_node('partition_locks', conf => [ 'deadlock_timeout = 500ms', 'autovacuum = off' ]);
my ($job, $one, $two, $three) = map { Session->new($node) } 1 .. 4;

# Clicks refer to visits, which refer to users.
sql($node, q{
	CREATE TABLE users (id ulid PRIMARY KEY DEFAULT gen_ulid()) PARTITION BY RANGE (id);
	CREATE TABLE users_default PARTITION OF users DEFAULT;
	CREATE TABLE visits (id ulid PRIMARY KEY DEFAULT gen_ulid(), visitor ulid REFERENCES users)
		PARTITION BY RANGE (id);
	CREATE TABLE visits_default PARTITION OF visits DEFAULT;
	CREATE TABLE clicks (visit ulid REFERENCES visits);
	CREATE TABLE counter AS SELECT 0 AS n});

# The statement that creates a table's partition for 2001, and prints 1
sub create
{
	my ($table) = @_;

	return "SELECT count(*) FROM ulid_create_partitions('$table', 'year', '2002-01-01', '2001-01-01');";
}

# The statement that drops it again
sub drop
{
	my ($table) = @_;

	return "SELECT count(*) FROM ulid_drop_partitions('$table', '2002-01-01');";
}

sub insert
{
	my ($table) = @_;

	return "INSERT INTO $table DEFAULT VALUES;";
}

# Leaves the function something to do in each of these tables.
sub prepare
{
	my ($function, @tables) = @_;
	my $opposite = $function == \&create ? \&drop : \&create;

	$job->ask($opposite->($_)) for @tables;
	return;
}

my %functions = (creating => \&create, dropping => \&drop);
for my $name (sort keys %functions)
{
	my $function = $functions{$name};

	for my $order ([qw(users visits)], [qw(visits users)], [qw(clicks visits)], [qw(visits clicks)])
	{
		my ($early, $late) = @$order;

		prepare($function, 'visits');
		$one->ask('BEGIN;' . insert($early));
		$job->block($function->('visits'));
		is($one->ask(insert($late) . 'COMMIT') . $job->result, 1, "$name beside a writer of $early, then $late");
	}

	# The jobs queue up behind a writer of both tables, and are let go together.
	prepare($function, 'users', 'visits');
	$one->ask('BEGIN;' . insert('users') . insert('visits'));
	$job->block($function->('visits'));
	$two->block($function->('users'));
	$one->ask('COMMIT');
	is($job->result . $two->result, '11', "$name in two linked tables at once");
}

# $two queues up behind the job, which gets users and then waits for $one.  Just
# before $two looks for a deadlock, $one closes the cycle by waiting for its row.
prepare(\&create, 'visits');
$_->ask("BEGIN; SET LOCAL deadlock_timeout = '1s'") for $job, $one, $two, $three;
$one->ask(insert('clicks'));
$two->ask('UPDATE counter SET n = n + 1');
$three->ask(insert('users'));
$job->block(create('visits') . 'COMMIT');
$two->block(insert('users') . 'COMMIT');
$three->ask('COMMIT');
$one->start(qq{
	SELECT pg_sleep_until(waitstart + '900 ms') FROM pg_locks WHERE pid = $two->{pid} AND NOT granted;
	UPDATE counter SET n = n + 1;
	COMMIT});
is($one->result =~ tr/\n//dr . $two->result . $job->result, 1, 'a cycle that closes late aborts nobody');

# The first call's lock on users cannot be given up, so the job must fail.
sql($node, 'CREATE TABLE notes (id ulid DEFAULT gen_ulid(), author ulid REFERENCES users) PARTITION BY RANGE (id);
	CREATE TABLE notes_now PARTITION OF notes FOR VALUES FROM (ulid_min(now())) TO (MAXVALUE)');
$job->ask('BEGIN;' . create('notes'));
$one->ask('BEGIN;' . insert('notes'));
$one->block(insert('users') . 'COMMIT');
like($job->ask(drop('notes') . 'COMMIT'), qr/55P03.*before the call/s, 'a job that cannot step back fails');
is($one->result, '', 'and the application goes on');

$job->ask('BEGIN;' . create('notes'));
$one->ask('BEGIN; TABLE notes');
$job->block(drop('notes') . 'COMMIT');
is($one->ask('COMMIT') . $job->result, 1, 'a second call outlasts a reader');

# The first call keeps writers out of clicks.  If the second queued up to keep
# readers out too, the server would abort a reader as soon as it wrote.
prepare(\&create, 'visits');
$job->ask('BEGIN;' . create('visits'));
$one->ask('BEGIN; SELECT FROM clicks');
$job->start(drop('visits') . 'COMMIT');
is($one->ask('DO $$ BEGIN PERFORM pg_sleep(0.15); END $$;' . insert('clicks') . 'COMMIT'),
	'', 'a reader may write to a table that a second call needs for itself');
like($job->result, qr/55P03.*before the call/s, 'and the job fails');

prepare(\&create, 'visits');
$job->ask('BEGIN;' . create('visits'));
$one->ask('BEGIN; SELECT FROM clicks');
$two->block(insert('clicks'));
like($job->ask("SET LOCAL lock_timeout = '5s';" . drop('visits') . 'COMMIT'),
	qr/55P03.*before the call/s, 'such a call does not keep writers out for as long as there are readers');
$one->ask('COMMIT');
$two->result;

# These close the cycle only after the job's own deadlock_timeout has passed.
my $linger = 'DO $$ BEGIN PERFORM pg_sleep(0.6); END $$;';

# The last stage of the build waits for the job's snapshot.
prepare(\&create, 'visits');
$one->ask('BEGIN;' . insert('clicks'));
$two->block('CREATE INDEX CONCURRENTLY ON clicks (visit)');
$job->block(create('visits'));
$one->ask($linger . 'COMMIT');
is($two->result, '', 'CREATE INDEX CONCURRENTLY ends beside a job');
like($job->result, qr/55P03.*before the call/s, 'and the job fails');

# This GRANT locks no table, so it is DROP TABLE that waits, for a row of pg_class.
prepare(\&drop, 'visits');
$one->ask('BEGIN; GRANT SELECT ON ALL TABLES IN SCHEMA public TO PUBLIC');
$job->block(drop('visits'));
is($one->ask($linger . insert('visits') . 'COMMIT'), '', 'a transaction that grants and then writes goes on');
like($job->result, qr/40P01/, 'and the job fails');

prepare(\&create, 'visits');
$one->ask('BEGIN;' . insert('clicks'));
like(error_of($node, 'SET lock_timeout = 20;' . create('visits')), qr/55P03.*due to lock timeout/,
	'lock_timeout ends a wait');
like(error_of($node, 'SET statement_timeout = 50;' . create('visits')), qr/57014/, 'so does statement_timeout');
$two->ask('BEGIN;' . insert('users'));
$job->block("BEGIN; SET LOCAL lock_timeout = '1h';" . create('visits') . 'SHOW lock_timeout; COMMIT');
$two->ask('COMMIT');
is($one->ask('COMMIT') . $job->result, "1\n1h", "the caller's lock_timeout is as it was");

$one->ask('BEGIN; SELECT FROM clicks');
like(error_of($node, 'SET lock_timeout = 20; BEGIN; LOCK clicks IN SHARE MODE;' . drop('visits')),
	qr/55P03.*"clicks".*stayed in use/s, 'lock_timeout ends the attempts');
$one->ask('COMMIT');

# After a failed call, the session's own waits look for a deadlock only once.
$job->ask('BEGIN; UPDATE counter SET n = 0');
$one->ask('BEGIN;' . insert('visits'));
$job->ask(q{
	SET LOCAL lock_timeout = 20;
	DO $$ BEGIN
		PERFORM ulid_drop_partitions('visits', '2002-01-01');
	EXCEPTION WHEN lock_not_available THEN
	END $$;
	SET LOCAL lock_timeout = 0});
$job->block('LOCK visits; COMMIT');
like($one->ask($linger . 'UPDATE counter SET n = 0; COMMIT'), qr/40P01/, 'a call leaves no timer running');
$job->result;

# A statement of the job that had to wait for a lock could still deadlock.  So
# by its first statement, the job must hold all that it ever takes on tables.
sql($node, q{
	CREATE VIEW held AS
		SELECT relation, max(array_position('{AccessShareLock, RowShareLock, RowExclusiveLock,
			ShareUpdateExclusiveLock, ShareLock, ShareRowExclusiveLock, ExclusiveLock, AccessExclusiveLock}', mode))
		FROM pg_locks WHERE pid = pg_backend_pid() GROUP BY relation;
	CREATE TABLE held_early AS TABLE held WITH NO DATA;
	CREATE FUNCTION note_locks() RETURNS event_trigger LANGUAGE plpgsql AS $$
	BEGIN
		INSERT INTO held_early SELECT * FROM held WHERE NOT EXISTS (TABLE held_early);
	END $$;

	CREATE SCHEMA web;
	SET search_path = web, public;
	CREATE TABLE kinds (kind integer PRIMARY KEY) PARTITION BY LIST (kind);
	CREATE TABLE kinds_all PARTITION OF kinds DEFAULT;
	CREATE TABLE tags (tag integer PRIMARY KEY);
	CREATE TABLE shops (shop integer, id ulid, kind integer REFERENCES kinds, PRIMARY KEY (shop, id))
		PARTITION BY LIST (shop);
	CREATE TABLE nested PARTITION OF shops FOR VALUES IN (1) PARTITION BY RANGE (id);
	CREATE TABLE nested_default PARTITION OF nested DEFAULT PARTITION BY HASH (id);
	CREATE TABLE nested_default_0 PARTITION OF nested_default FOR VALUES WITH (MODULUS 1, REMAINDER 0);
	CREATE TABLE sales (shop integer, id ulid, FOREIGN KEY (shop, id) REFERENCES shops) PARTITION BY LIST (shop);
	CREATE TABLE sales_all PARTITION OF sales DEFAULT;

	CREATE TABLE threads (id ulid PRIMARY KEY, reply_to ulid REFERENCES threads) PARTITION BY RANGE (id);
	CREATE TABLE threads_late PARTITION OF threads FOR VALUES FROM (ulid_min('2020-01-01')) TO (MAXVALUE);

	CREATE TABLE plain (id ulid, kind integer REFERENCES kinds, tag integer) PARTITION BY RANGE (id);
	CREATE TABLE plain_late PARTITION OF plain FOR VALUES FROM (ulid_min('2020-01-01')) TO (MAXVALUE);
	CREATE TABLE plain_old PARTITION OF plain FOR VALUES FROM (ulid_min('1999-01-01')) TO (ulid_min('2000-01-01'))
		PARTITION BY LIST (tag);
	CREATE TABLE plain_old_all PARTITION OF plain_old DEFAULT;
	ALTER TABLE plain_old_all ADD FOREIGN KEY (tag) REFERENCES tags;

	CREATE EVENT TRIGGER note_locks ON ddl_command_start EXECUTE FUNCTION public.note_locks()});

for my $table (qw(nested threads plain))
{
	for my $name (sort keys %functions)
	{
		my $late_locks = sql($node, q{
			DELETE FROM held_early;
			SELECT array_agg(oid) AS tables FROM pg_class
			WHERE relnamespace = 'web'::regnamespace AND relkind IN ('r', 'p') \gset
			BEGIN;} . $functions{$name}->("web.$table") . q{
			SELECT relation::regclass, max FROM (TABLE held EXCEPT TABLE held_early) late
			WHERE relation = ANY (:'tables');
			COMMIT});

		like($late_locks, qr/\A[12]\z/, "$name in $table takes no lock late");
	}
}
sql($node, 'DROP EVENT TRIGGER note_locks');

# The search for ids with no time comes before the first statement.
prepare(\&drop, 'web.plain');
$one->ask('BEGIN; LOCK web.plain_late');
$job->block(drop('web.plain'));
is($one->ask('INSERT INTO web.plain VALUES (gen_ulid()); COMMIT') . $job->result,
	1, 'dropping beside the holder of a partition that it must read');

# Writers in both orders, beside a job for each table.
my %scripts = (
	forwards => 'BEGIN;' . insert('users') . insert('visits') . insert('clicks') . 'COMMIT;',
	backwards => 'BEGIN;' . insert('clicks') . insert('visits') . insert('users') . 'COMMIT;');
my @files;
for my $name (sort keys %scripts)
{
	my $file = $node->basedir . "/$name.sql";

	append_to_file($file, $scripts{$name} =~ s/;/;\n/gr . "\\sleep 2 ms\n");
	push @files, "--file=$file";
}

prepare(\&create, 'users', 'visits');
my $rounds = 10;
my $load = IPC::Run::start([ 'pgbench', '-n', '--client=3', '--time=180', @files, $node->connstr('postgres') ],
	'>&', \my $report);
wait_for($node, 'count(*) > 100 FROM clicks');
my $written = sql($node, 'SELECT count(*) FROM clicks');
my $log_start = -s $node->logfile;

$job->start(join '', (create('visits'), drop('visits')) x $rounds);
$two->start(join '', (create('users'), drop('users')) x $rounds);
is($_->result =~ tr/\n//dr, '11' x $rounds, 'under load, a job does all its work') for $job, $two;
cmp_ok(sql($node, 'SELECT count(*) FROM clicks'), '>', $written, 'the application wrote meanwhile');
unlike(slurp_file($node->logfile, $log_start), qr/ERROR/, 'and no transaction failed');
$load->kill_kill;

# The stopped job wakes to find that its own timeout and the statement's have both run out.
sql($node, q{CREATE TABLE stalled (id ulid) PARTITION BY RANGE (id);} . create('stalled'));
$one->ask('BEGIN; TABLE stalled_p20010101');
$job->ask("SET deadlock_timeout = '1min'; SET statement_timeout = '1s'");
$job->block(drop('stalled'));
kill 'STOP', $job->{pid};
sleep 2;
kill 'CONT', $job->{pid};
sql($node, 'SELECT pg_sleep(0.2)');
$one->ask('COMMIT');
like($job->result, qr/57014/, 'a statement timeout is not taken for the end of a short wait');

done_testing();
