# A feed misses no row when its partitions change, or its rows move between them.
use strict;
use warnings;

use Session;
use Test::More;
use UlidTest qw(start_node sql error_of);

my $node = start_node('feed_partitions',
	conf => [ 'fsync = off', 'autovacuum = off' ]);

sql($node, 'CREATE SEQUENCE ulid_feed_lease MINVALUE 0;
	CREATE FUNCTION wrapped() RETURNS ulid STABLE LANGUAGE plpgsql
		AS $$BEGIN RETURN ulid_feed_horizon(); END$$');

my $writer = Session->new($node);
my $other = Session->new($node);

sub create_topics
{
	my ($type) = @_;

	sql($node, "SET client_min_messages = warning; DROP TABLE IF EXISTS topics;
		CREATE TABLE topics (id $type DEFAULT gen_feed_ulid(), topic text,
			PRIMARY KEY (topic, id)) PARTITION BY LIST (topic);
		CREATE TABLE topics_a PARTITION OF topics FOR VALUES IN ('a')");
	return;
}

sub poll
{
	my ($horizon) = @_;

	$horizon //= 'ulid_feed_horizon()';
	return "SELECT coalesce(string_agg(topic, '' ORDER BY id), 'none')
		FROM topics WHERE id < ${horizon}::uuid";
}

my $attach_b = "CREATE TABLE topics_b (LIKE topics);
	ALTER TABLE topics ATTACH PARTITION topics_b FOR VALUES IN ('b');
	INSERT INTO topics (topic) VALUES ('b')";

# With a uuid key, the library is not loaded until the plan has its partitions.
for my $horizon ('ulid_feed_horizon()', '(SELECT wrapped())')
{
	create_topics('uuid');
	my $reader = Session->new($node);

	$writer->ask('BEGIN; LOCK topics_a');
	$reader->block(poll($horizon));
	$other->ask($attach_b);
	$writer->ask("INSERT INTO topics_a (topic) VALUES ('a'); COMMIT");
	is($reader->result, 'none', "$horizon: an attach during the first poll");
	is($reader->ask(poll($horizon)), 'ba', "$horizon: the next finds both");
}
is(sql($node, poll()), 'ba', 'an undisturbed first poll finds the rows');

# A rewritten table looks empty to an older snapshot.
my $begin = 'BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT';
my $rewrite = 'ALTER TABLE topics_b SET UNLOGGED; ALTER TABLE topics_b SET LOGGED';
my $reader = Session->new($node);

for my $case (
	[ 'a rewrite before the library is loaded', $rewrite, 'none' ],
	[ 'a rewrite', $rewrite, 'none' ],
	[   'a rewrite among many changes',
		'CREATE TEMP TABLE t (); DROP TABLE t;' x 100 . $rewrite, 'none'
	],
	[   'a partition that is replaced by a copy',
		"CREATE TABLE copied AS TABLE topics_b; DROP TABLE topics_b;
		CREATE TABLE topics_b PARTITION OF topics FOR VALUES IN ('b');
		INSERT INTO topics TABLE copied", 'none'
	],
	[ 'a grant', 'GRANT SELECT ON topics_b TO PUBLIC', 'ba' ],
	[ 'a rewrite of another table', 'ALTER TABLE copied SET UNLOGGED', 'ba' ])
{
	my ($name, $change, $expected) = @$case;

	$reader->ask($begin);
	sql($node, $change);
	is($reader->ask(poll() . '; COMMIT;' . poll()), "$expected\nba", $name);
}

my $snapshot = $other->ask("$begin pg_export_snapshot()");
sql($node, $rewrite);
is( $reader->ask('BEGIN ISOLATION LEVEL REPEATABLE READ;'
		  . "SET TRANSACTION SNAPSHOT '$snapshot';" . poll() . '; COMMIT'),
	'none', 'a rewrite before the snapshot is imported');
$other->ask('COMMIT');

$reader->ask("$begin ulid_feed_horizon()");
sql($node, $rewrite);
like($reader->ask(poll() . '; ROLLBACK'),
	qr/40001/, 'a rewrite after the snapshot has got its horizon');

# The function is called for each row, and waits at the second.
sql($node, q{CREATE FUNCTION waiting(topic text) RETURNS ulid LANGUAGE plpgsql
	AS $$BEGIN
		PERFORM pg_advisory_xact_lock(1) WHERE topic = 'b';
		RETURN ulid_feed_horizon();
	END$$});
$other->ask('SELECT pg_advisory_lock(1)');
$reader->block(poll('waiting(topic)'));
$other->ask($attach_b =~ s/(?<=[_'])b\b/c/gr);
$other->ask('SELECT pg_advisory_unlock(1)');
like($reader->result, qr/40001/, 'a horizon never turns NULL within a scan');

# The guard.  One partition has its columns in another order.
my $guard = q{CREATE TRIGGER guard AFTER INSERT OR UPDATE OF id ON outbox
	FOR EACH ROW EXECUTE FUNCTION ulid_feed_guard('id')};
my $first = '(SELECT id FROM outbox ORDER BY id LIMIT 1)';
my $attach = 'CREATE TABLE outbox_3 (LIKE outbox);
	ALTER TABLE outbox ATTACH PARTITION outbox_3 FOR VALUES IN (3)';

sql($node, 'CREATE ROLE worker');
for my $case (
	[ 'ulid', '' ],
	[ 'ulid', 'CREATE INDEX ON outbox (id)' ],
	[ 'ulid_lower', 'CREATE INDEX ON outbox (id DESC, state)' ],
	[ 'uuid', 'CREATE INDEX ON outbox (id)' ],
	[ 'uuid', 'CREATE INDEX ON outbox (id) WHERE n < 0' ])
{
	my ($type, $index) = @$case;
	my $name = "$type, " . ($index || 'no index');

	sql($node, "CREATE TABLE outbox (id $type DEFAULT gen_feed_ulid(),
			state integer DEFAULT 0, n integer) PARTITION BY LIST (state);
		CREATE TABLE outbox_0 (n integer, state integer, id $type);
		ALTER TABLE outbox ATTACH PARTITION outbox_0 FOR VALUES IN (0);
		CREATE TABLE outbox_12 PARTITION OF outbox FOR VALUES IN (1, 2)
			PARTITION BY LIST (state);
		CREATE TABLE outbox_1 PARTITION OF outbox_12 FOR VALUES IN (1);
		CREATE TABLE outbox_2 PARTITION OF outbox_12 FOR VALUES IN (2);
		GRANT UPDATE (state) ON outbox TO worker; $index; $guard;
		INSERT INTO outbox (n) SELECT generate_series(1, 3)");

	is(error_of($node, "BEGIN; $_"), '', "$name: allows $_") for (
		'SET ROLE worker; UPDATE outbox SET state = 1',
		'UPDATE outbox SET state = n % 3; UPDATE outbox SET state = 2 - state',
		'UPDATE outbox SET n = -n; SAVEPOINT s; UPDATE outbox SET state = 1',
		'SELECT FROM outbox FOR KEY SHARE; UPDATE outbox SET state = 1',
		'UPDATE outbox SET state = 1, id = DEFAULT',
		'MERGE INTO outbox USING (SELECT) s ON true '
		. 'WHEN MATCHED THEN UPDATE SET state = 1',
		'CREATE TABLE outbox_3 PARTITION OF outbox FOR VALUES IN (3); '
		. 'UPDATE outbox SET state = 3');

	like(error_of($node, "BEGIN; $_"), qr/23514: .*gen_feed_ulid|23514: .*attached/,
		"$name: refuses $_") for (
		'UPDATE outbox SET state = 1, id = gen_ordered_ulid()',
		"UPDATE outbox SET state = 1, id = $first",
		"UPDATE outbox SET state = 1, id = $first WHERE n = 2",
		"UPDATE outbox SET state = 1; INSERT INTO outbox VALUES ($first, 2)",
		'WITH d AS (DELETE FROM outbox RETURNING id) INSERT INTO outbox TABLE d',
		'DROP TRIGGER guard ON outbox; '
		. $guard =~ s/outbox\s+/outbox_12 /r . '; UPDATE outbox SET state = 1',
		$attach =~ s/\s+/ /gr . '; UPDATE outbox SET state = 3');

	# The move starts from a newer version than its snapshot sees.
	$other->ask('BEGIN; UPDATE outbox SET n = n + 10');
	$writer->block('UPDATE outbox SET state = 1');
	$other->ask('COMMIT');
	is( $writer->result
		  . sql($node, 'SELECT sum(n) FROM outbox_1; DROP TABLE outbox'),
		11 + 12 + 13, "$name: a move that waits for another update");
}

like(
	error_of($node, "CREATE TABLE outbox (id ulid) PARTITION BY RANGE (id);
		$guard; BEGIN; CREATE TABLE outbox_all PARTITION OF outbox DEFAULT;
		COPY outbox_all FROM STDIN (FREEZE);\n" . '0' x 26 . "\n\\.\n"),
	qr/23514/, 'the guard refuses an old id from COPY FREEZE');

done_testing();
