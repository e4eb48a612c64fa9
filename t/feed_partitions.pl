# A feed misses no row when its partitions change.
use strict;
use warnings;

use Session;
use Test::More;
use UlidTest qw(start_node sql);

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

# The row is in topics_a for the snapshot, and the plan has no topics_a.
my $move = "UPDATE topics SET topic = 'b' WHERE topic = 'a'";

for my $case (
	[ $other, 'DROP TABLE topics_a' ],
	[ $other, 'ALTER TABLE topics DETACH PARTITION topics_a' ],
	[ $other, 'ALTER TABLE topics DETACH PARTITION topics_a CONCURRENTLY' ],
	[ $reader, 'DROP TABLE topics_a' ])
{
	my ($session, $removal) = @$case;

	sql($node, 'SET client_min_messages = warning; DROP TABLE IF EXISTS topics_a');
	create_topics('uuid');
	sql($node, "INSERT INTO topics (topic) VALUES ('a'); $attach_b");
	$reader->ask($begin);
	sql($node, $move);
	is($session->ask($removal) . $reader->ask(poll() . '; COMMIT;' . poll()),
		"none\nbb", "a move, and then $removal");
}

# The detach waits for the writer, but already hides topics_a from new polls.
create_topics('uuid');
sql($node, "INSERT INTO topics (topic) VALUES ('a'); $attach_b");
$writer->ask("BEGIN; $move");
$other->block('ALTER TABLE topics DETACH PARTITION topics_a CONCURRENTLY');
is($reader->ask(poll() . ';' . poll()),
	"none\nnone", 'an open move out of a partition whose detach is pending');
$writer->ask('COMMIT');
is($other->result . $reader->ask(poll()), 'bb', 'and after both have ended');

# A detach's commit is visible a moment before other sessions hear of it.  They
# never hear of a plain UPDATE of the catalog, so that makes the moment last.
sql($node, 'DROP TABLE topics_a');
create_topics('uuid');
sql($node, "INSERT INTO topics (topic) VALUES ('a'); $attach_b");
my $newcomer = Session->new($node);
my $set_pending = "UPDATE pg_inherits SET inhdetachpending = NOT inhdetachpending
	WHERE inhrelid = 'topics_a'::regclass";

$newcomer->ask('SELECT ulid_feed_horizon()');
sql($node, $set_pending);
is($newcomer->ask(poll()), 'none', 'a pending detach that the reader has not heard of');
sql($node, $set_pending);

# PL/pgSQL evaluates wrapped() from one place for both polls.
sql($node, 'CREATE TABLE other_feed AS SELECT gen_feed_ulid() AS id;
	CREATE FUNCTION both_polls() RETURNS text LANGUAGE plpgsql AS $$BEGIN
		PERFORM FROM other_feed WHERE id < wrapped();
		RETURN (' . poll('wrapped()') . ');
	END$$');
$reader->ask($begin);
sql($node, "$move; ALTER TABLE topics DETACH PARTITION topics_a");
like($reader->ask('SELECT both_polls(); ROLLBACK'),
	qr/40001/, 'the second of two polls in one statement');

# The snapshot and the catalog agree in the end, but the plan has no topics_a.
sql($node, 'DROP TABLE topics_a');
create_topics('uuid');
sql($node, "INSERT INTO topics (topic) VALUES ('a'); $attach_b");
$reader->ask("$begin ulid_feed_horizon()");
sql($node, 'ALTER TABLE topics DETACH PARTITION topics_a');
$writer->ask('BEGIN; LOCK topics_b');
$reader->block(poll());
sql($node, "ALTER TABLE topics ATTACH PARTITION topics_a FOR VALUES IN ('a')");
$writer->ask('COMMIT');
like($reader->result . $reader->ask('ROLLBACK'),
	qr/40001/, 'a partition that returns while the poll is planned');

# For the snapshot the row is in the default partition, which the plan skips.
sql($node, "CREATE TABLE topics_rest PARTITION OF topics DEFAULT;
	CREATE TABLE topics_c (LIKE topics);
	INSERT INTO topics (topic) VALUES ('c'), ('b')");
$reader->ask($begin);
sql($node, "WITH d AS (DELETE FROM topics_rest RETURNING *) INSERT INTO topics_c TABLE d;
	ALTER TABLE topics ATTACH PARTITION topics_c FOR VALUES IN ('c')");
my $poll_b_c = poll() . " AND topic IN ('b', 'c')";
is($reader->ask("$poll_b_c; COMMIT; $poll_b_c"),
	"none\nbcb", 'a row that leaves the default partition for a new one');

# A plan would skip the partition in which the snapshot sees the moved row.
sql($node, "INSERT INTO topics (topic) VALUES ('d'), ('b')");
$reader->ask($begin);
sql($node, "UPDATE topics SET topic = 'c' WHERE topic = 'd'; ALTER TABLE topics_rest ADD CHECK (topic < 'b')");
my $poll_b_d = poll() . " AND topic IN ('b', 'c', 'd')";
is($reader->ask("$poll_b_d; COMMIT; $poll_b_d"),
	"none\nbcbcb", 'a check that the moved row would not have passed');

sql($node, 'DROP TABLE topics_rest');
$reader->ask($begin);
sql($node, "UPDATE topics SET topic = 'b' WHERE topic = 'c'; ALTER TABLE topics DETACH PARTITION topics_c;
	ALTER TABLE topics ATTACH PARTITION topics_c FOR VALUES IN ('e')");
is($reader->ask("$poll_b_c; COMMIT; $poll_b_c"),
	"none\nbbbbb", 'a partition that comes back with other bounds');

is($reader->ask("BEGIN; $poll_b_c; ANALYZE topics; $poll_b_c; COMMIT"),
	"bbbbb\nbbbbb", "the reader's own ANALYZE does not take back its horizon");
sql($node, 'DROP TABLE topics_c; ALTER TABLE topics DETACH PARTITION topics_a');

# A wrong horizon would let a poll find this row, and not those before it.
sql($node, "ALTER TABLE topics ATTACH PARTITION topics_a FOR VALUES IN ('a');
	INSERT INTO topics (topic) VALUES ('a')");

$snapshot = $other->ask("$begin pg_export_snapshot()");
sql($node, $rewrite);
$reader->ask("BEGIN ISOLATION LEVEL REPEATABLE READ;
	SET TRANSACTION SNAPSHOT '$snapshot'; SELECT ulid_feed_horizon()");
like($reader->ask(poll() . '; ROLLBACK'),
	qr/40001/, 'a rewrite before the import, and a horizon before the poll');
$other->ask('COMMIT');

# So many changes make an idle session read the news at once.
sql($node, 'CREATE FUNCTION late_poll() RETURNS text STABLE LANGUAGE plpgsql
	AS $$BEGIN RETURN (' . poll() . '); END$$');
$reader->ask('BEGIN; DECLARE c CURSOR FOR SELECT late_poll();
	SAVEPOINT s; SELECT 1 / 0');
sql($node, "$rewrite;" . 'ALTER TABLE copied SET (fillfactor = 90);' x 1500);
is($reader->ask('ROLLBACK TO s; FETCH c; COMMIT'),
	'none', 'a rewrite while the reader is in a failed savepoint');

done_testing();
