# ulid_feed_horizon() lets no row through while one with a lower id may yet appear.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use Session;
use Test::More;
use UlidTest qw(start_node sql error_of examples build_library);

my $node = start_node('feed', conf => [ 'fsync = off', 'autovacuum = off' ], init => [ allows_streaming => 1 ]);
my ($writer, $reader, $other);

# The rows that a poll finds, in order; "?" if the horizon is NULL
my $poll = q{SELECT CASE WHEN ulid_feed_horizon() IS NULL THEN '?'
	ELSE coalesce(string_agg(name, '' ORDER BY id), '') END
	FROM outbox WHERE id < ulid_feed_horizon()};

# Three times round the ring
my $churn = 'DO $$BEGIN FOR i IN 1 .. 3500 LOOP PERFORM gen_feed_ulid(); COMMIT; END LOOP; END$$';

sub add { my ($name) = @_; return "INSERT INTO outbox (name) VALUES ('$name')"; }
sub connect_all { ($writer, $reader, $other) = map { Session->new($node) } 1 .. 3; return; }

# Leaves "a" committed, "b" open in the writer, and "c" committed.
sub overtake
{
	my ($before) = @_;

	$other->ask('DELETE FROM outbox;' . add('a'));
	$writer->ask('BEGIN;' . ($before // '') . ';' . add('b'));
	$other->ask(add('c'));
	return;
}

sql($node, 'CREATE TABLE outbox (id ulid PRIMARY KEY DEFAULT gen_feed_ulid(), name text); CREATE DATABASE elsewhere');
sql($node, 'CREATE EXTENSION ulid', 'elsewhere');
sql($node, 'CREATE SEQUENCE ulid_feed_lease MINVALUE 0', $_)
  for qw(postgres elsewhere);
connect_all();

overtake();
is($reader->ask($poll), 'a', 'an open writer holds back later rows');
$writer->ask('COMMIT');
is($reader->ask($poll), 'abc', 'until it commits');

overtake();
$other->ask('SELECT pg_advisory_lock(1)');
$reader->ask("CREATE FUNCTION late_poll() RETURNS text STABLE LANGUAGE plpgsql
	AS \$\$BEGIN PERFORM pg_advisory_xact_lock(1); RETURN ($poll); END\$\$");
$reader->block('SELECT late_poll()');
$writer->ask('COMMIT');
$other->ask('SELECT pg_advisory_unlock(1)');
is($reader->result, 'a', "a commit between the reader's snapshot and its call");

overtake();
my $exported = $reader->ask('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT pg_export_snapshot()');
$writer->ask('COMMIT');
is($other->ask("BEGIN ISOLATION LEVEL REPEATABLE READ; SET TRANSACTION SNAPSHOT '$exported'; $poll; COMMIT"),
	'a', 'an imported snapshot');
is($reader->ask("$poll; COMMIT"), 'a', 'REPEATABLE READ');

overtake();
$reader->ask("BEGIN; DECLARE c CURSOR FOR $poll");
$writer->ask('COMMIT');
is($reader->ask("$poll; FETCH c; $poll; COMMIT"), "a\na\na", 'an open cursor holds it to its snapshot');

# The outer query's snapshot is older than the commit, and the function's own is newer.
overtake();
$other->ask('SELECT pg_advisory_lock(1)');
$reader->ask('CREATE FUNCTION wrapped() RETURNS ulid LANGUAGE plpgsql
	AS $$BEGIN PERFORM pg_advisory_xact_lock(1); RETURN (SELECT ulid_feed_horizon() FROM outbox LIMIT 1); END$$');
$reader->block("SELECT string_agg(name, '' ORDER BY id) FROM outbox WHERE id < wrapped()");
$writer->ask('COMMIT');
$other->ask('SELECT pg_advisory_unlock(1)');
is($reader->result, 'a', 'a call through a volatile function');

overtake();
$reader->start("DO \$\$BEGIN WHILE ($poll) <> 'abc' LOOP PERFORM pg_sleep(0.01); END LOOP; END\$\$");
$writer->ask('COMMIT');
is($reader->result, '', 'a loop in a procedure sees it move');

$other->ask("CREATE TABLE parted (id ulid DEFAULT gen_feed_ulid(), name text) PARTITION BY LIST (name);
	CREATE TABLE parted_ac PARTITION OF parted FOR VALUES IN ('a', 'c'); CREATE TABLE parted_b (LIKE parted);
	INSERT INTO parted (name) VALUES ('a')");
is($reader->ask('PREPARE p AS ' . $poll =~ s/outbox/parted/r . '; BEGIN; EXECUTE p'), 'a', 'a cached plan');
$other->ask("ALTER TABLE parted ATTACH PARTITION parted_b FOR VALUES IN ('b');
	INSERT INTO parted (name) VALUES ('b'), ('c')");
is($reader->ask('EXECUTE p; COMMIT; EXECUTE p'), "?\nabc", 'gets NULL once a partition is attached under it');

my $slow = Session->new($node);
$slow->ask("CREATE TABLE parted_d (LIKE parted); LOAD '@{[ build_library('slow_commit') ]}'");
$other->ask('SELECT pg_advisory_lock(1)');
$slow->block("BEGIN; ALTER TABLE parted ATTACH PARTITION parted_d FOR VALUES IN ('d');
	INSERT INTO parted (name) VALUES ('d'), ('a'); COMMIT");
is($reader->ask('EXECUTE p'), 'abc', 'a commit holds back its rows until it has told of its partition');
$other->ask('SELECT pg_advisory_unlock(1)');
is($slow->result . $reader->ask('EXECUTE p'), 'abcda', 'and no longer');

my ($stalled) = examples('docs/feeds.md', 'sql', 'When a feed stalls');
$writer->ask('BEGIN; SAVEPOINT s; SELECT gen_feed_ulid(); ROLLBACK TO s');
$other->ask('BEGIN; SELECT ulid_feed_horizon(), pg_current_xact_id()');
is(sql($node, $stalled) =~ s/\|.*//r, $writer->ask('SELECT pg_backend_pid()'),
	"the manual's query finds the writer alone");
$_->ask('COMMIT') for $writer, $other;

for my $type (qw(ulid ulid_lower uuid))
{
	my $earlier = sql($node, "CREATE TABLE guarded (n integer, id $type DEFAULT gen_feed_ulid());
		CREATE TRIGGER guard AFTER INSERT OR UPDATE OF id ON guarded
			FOR EACH ROW EXECUTE FUNCTION ulid_feed_guard('id');
		INSERT INTO guarded SELECT generate_series(1, 3); UPDATE guarded SET id = id; UPDATE guarded SET id = DEFAULT;
		SELECT gen_feed_ulid()::uuid");

	like(error_of($node, $_), qr/23514/, "$type: the guard refuses $_")
	  for map { ("INSERT INTO guarded VALUES (0, $_)",
		"BEGIN; SELECT gen_feed_ulid(), pg_sleep(0.002); UPDATE guarded SET id = $_") }
	  "'$earlier'", 'gen_ordered_ulid()', "gen_ulid(now() + '1 day')", 'NULL';
	sql($node, 'DROP TABLE guarded');
}

my ($outbox) = examples('docs/feeds.md', 'sql');
like(
	error_of($node, "BEGIN; DROP TABLE outbox CASCADE; $outbox" . q{
		CREATE FUNCTION change_id() RETURNS trigger LANGUAGE plpgsql
			AS $$BEGIN NEW.id := gen_ulid('2020-01-01Z'); RETURN NEW; END$$;
		CREATE TRIGGER change_id BEFORE UPDATE ON outbox FOR EACH ROW EXECUTE FUNCTION change_id();
		INSERT INTO outbox DEFAULT VALUES; UPDATE outbox SET topic = 'paid'}),
	qr/23514/, "the manual's guard sees an id that a trigger has changed");

like(error_of($node, "BEGIN; CREATE TRIGGER t $_->[0] INSERT ON outbox
	FOR EACH ROW EXECUTE FUNCTION ulid_feed_guard($_->[1]);" . add('x')),
	qr/$_->[2]/, "a guard that is set up wrongly: @$_")
  for [qw(BEFORE id 39P01)], [ 'AFTER', '', '39P01' ], [qw(AFTER absent 42703)], [qw(AFTER name 42804)];

overtake('SAVEPOINT s');
is($reader->ask($poll), 'a', 'a writer in a savepoint');
$writer->ask('ROLLBACK TO s;' . add('d'));
$other->ask(add('e'));
is($reader->ask($poll), 'a', 'still holds after rolling back to it');
$writer->ask('COMMIT');
is($reader->ask($poll), 'acde', 'and then commits');

overtake();
$writer->ask('ROLLBACK');
is($reader->ask($poll), 'ac', 'a rollback frees the horizon');

my $pid = $writer->ask('SELECT pg_backend_pid()');
overtake();
is($reader->ask("SELECT pg_terminate_backend($pid, 60000); $poll"), "t\nac", 'so does a terminated writer');
connect_all();

overtake();
is($writer->ask("$poll; COMMIT; $poll"), "a\nabc", 'a reader that also writes waits for itself');

$writer->ask('BEGIN; CREATE TABLE unrelated ()');
my $stranger = Session->new($node, 'elsewhere');
$stranger->ask('BEGIN; SELECT gen_feed_ulid()');
is($reader->ask(add('d') . "; $poll"), 'abcd', 'neither an unrelated writer nor a feed in another database holds it');
is($reader->ask("$churn;" . add('e') . "; $poll"), 'abcde', 'however often the ring turns');
$_->ask('ROLLBACK') for $writer, $stranger;

overtake();
is($reader->ask("$churn; $poll"), 'a', "a long writer's note outlasts the turns");
$other->ask('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT');
$reader->ask('BEGIN; DECLARE c CURSOR FOR SELECT ulid_feed_horizon() FROM generate_series(1, 2)');
my $horizon = $reader->ask('FETCH c');
$writer->ask("COMMIT; $churn");
is($other->ask("$poll; COMMIT; $poll"), "?\nabc", 'a snapshot older than the ring gets NULL');
is($reader->ask('FETCH c; COMMIT'), $horizon, 'but a scan keeps the horizon that it began with');

is( sql($node, q{
		SELECT count(DISTINCT id), bool_and(id::uuid::text ~ '^.{14}7.{4}[89ab]'), bool_and(id > before),
			count(DISTINCT right(id::text, 10)),
				bool_and(id BETWEEN now() - interval '1 s' AND clock_timestamp() + interval '1 s')
		FROM (SELECT id, lag(id) OVER () AS before
			FROM (SELECT gen_feed_ulid() AS id FROM generate_series(1, 10000)) s) s}),
	'10000|t|t|10000|t', 'ids rise, are version 7 UUIDs with random tails, and carry the time');

overtake();
$node->backup('files');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($node, 'files', has_streaming => 1);
$standby->start;
like(error_of($standby, "SELECT $_()"), qr/25006: cannot execute $_\(\) during recovery/, "a standby refuses $_")
  for qw(gen_feed_ulid ulid_feed_horizon);
my $early = Session->new($standby);
$early->ask('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT');
$writer->ask('COMMIT');
sql($node, 'SELECT pg_switch_wal()');
$node->wait_for_catchup($standby);
$standby->promote;
is($early->ask("$poll; COMMIT;" . add('d') . "; $poll"), "?\nabcd",
	'after its promotion, only a snapshot from before gets NULL');
$standby->stop;

$node->append_conf('postgresql.conf', 'max_prepared_transactions = 2');
$node->restart;
connect_all();
$writer->ask('BEGIN; SELECT gen_feed_ulid()');
is($reader->ask("SELECT ulid_feed_horizon() > now() - interval '1 minute'"),
	't', 'just after a start, the horizon has a true time');
$writer->ask('ROLLBACK');
is($reader->ask($poll), 'abc', 'the rows from before a restart are found');
overtake();
$writer->ask("PREPARE TRANSACTION 'b'");
is($reader->ask("$churn; $poll"), 'a', 'a prepared transaction holds the horizon');
like(sql($node, $stalled), qr/\A\|b\|/, "which the manual's query names");
$node->stop('immediate');
$node->start;
is(sql($node, $poll), '?', 'across a crash too');
is(sql($node, "COMMIT PREPARED 'b'; $poll"), 'abc', 'until it commits');

# A hundred transaction ids before they wrap around
$node->command_ok([qw(vacuumdb --all --freeze --quiet)], 'all rows are frozen');
$node->stop;
system_or_bail('pg_resetwal', '-x', 2**32 - 100, '-u', 2**32 - 1000, $node->data_dir);
append_to_file($node->data_dir . '/pg_xact/0FFF', "\0" x (32 * 8192));
$node->start;
connect_all();
overtake();
is($reader->ask("$churn; SELECT pg_current_xact_id() > '4294967296';" . add('d') . "; $poll"),
	"t\na", 'a writer holds across a wraparound');
$writer->ask('COMMIT');
is($reader->ask($poll), 'abcd', 'and then lets go');

my $id = sql($node, 'SELECT pg_current_xact_id() \g /dev/null' . "\nSELECT gen_feed_ulid()");
is(sql($node, "LOAD '" . build_library('next_epoch') . "'; SELECT ulid_feed_horizon() > '$id'"),
	't', 'a note from the last epoch holds nothing');
$node->stop('immediate');

done_testing();
