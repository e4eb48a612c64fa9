# The guard lets a row keep its id when it moves to another partition.
use strict;
use warnings;

use Session;
use Test::More;
use UlidTest qw(start_node sql error_of);

my $node = start_node('feed_moves',
	conf => [ 'fsync = off', 'autovacuum = off' ]);

sql($node, 'CREATE SEQUENCE ulid_feed_lease MINVALUE 0');

my $writer = Session->new($node);
my $other = Session->new($node);

# One partition has its columns in another order.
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
		'WITH d AS (DELETE FROM outbox RETURNING id) INSERT INTO outbox TABLE d',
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
		'CREATE TABLE d AS TABLE outbox; DELETE FROM outbox; '
		. 'INSERT INTO outbox TABLE d',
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

# To the guard, an update of the new row could look like that row's departure.
sql($node, 'CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql
	AS $$BEGIN UPDATE outbox SET id = id; RETURN NULL; END$$');
my $touch = 'FOR EACH ROW EXECUTE FUNCTION touch()';

like(
	error_of($node, "BEGIN; CREATE TRIGGER early AFTER INSERT ON outbox $touch;
		CREATE TABLE outbox_all PARTITION OF outbox DEFAULT; LOCK outbox;
		COPY outbox_all FROM STDIN (FREEZE);\n" . '0' x 26 . "\n\\.\n"),
	qr/23514/, 'even if an earlier trigger updates the row');

sql($node, "CREATE TABLE outbox_all PARTITION OF outbox DEFAULT; DROP TRIGGER guard ON outbox;
	CREATE CONSTRAINT TRIGGER early AFTER INSERT ON outbox INITIALLY DEFERRED $touch;
	CREATE CONSTRAINT TRIGGER guard AFTER INSERT ON outbox INITIALLY DEFERRED
		FOR EACH ROW EXECUTE FUNCTION ulid_feed_guard('id')");
like(error_of($node, 'BEGIN; INSERT INTO outbox VALUES (gen_ulid()); COMMIT'),
	qr/23514/, 'a deferred guard refuses an old id that a deferred trigger has updated');

# Each of the partitions 0 to 19 gets 50 rows, numbered from 1 to 1000.
sub create_outbox
{
	my ($index) = @_;
	my @partitions =
	  map { "CREATE TABLE outbox_$_ PARTITION OF outbox FOR VALUES IN ($_);" }
	  0 .. 19;

	sql($node, "DROP TABLE outbox;
		CREATE TABLE outbox (id ulid DEFAULT gen_feed_ulid(), state integer,
			n integer, parent integer) PARTITION BY LIST (state);
		@partitions $index; $guard;
		INSERT INTO outbox (state, n) SELECT n % 20, n
		FROM generate_series(1, 1000) n");
	return;
}

for my $index ('', 'CREATE INDEX ON outbox (id)')
{
	my $name = $index || 'no index';
	my $shift = 'UPDATE outbox SET state = (state + 1) % 20';

	create_outbox($index);

	# The UPDATE scans each partition once, and the guard once more.
	is( sql($node, "BEGIN; $shift;
			SELECT sum(seq_scan) <= 2 * 20, coalesce(sum(idx_scan), 0) < 1000
			FROM pg_stat_xact_user_tables"),
		't|t', "$name: the work is not rows times partitions");

	like(error_of($node, "BEGIN; $_"), qr/23514/, "$name: refuses $_") for (
		"$shift, id = $first WHERE n <= 2",
		"$shift, id = CASE n WHEN 999 THEN $first ELSE id END",
		"WITH u AS (UPDATE outbox SET n = 0 WHERE n = 1 RETURNING id) "
		. 'INSERT INTO outbox SELECT id, 5 FROM u',
		'DROP TRIGGER guard ON outbox; CREATE CONSTRAINT TRIGGER guard '
		. 'AFTER INSERT ON outbox INITIALLY DEFERRED '
		. "FOR EACH ROW EXECUTE FUNCTION ulid_feed_guard('id'); "
		. 'INSERT INTO outbox VALUES (gen_ulid(), 0); '
		. 'UPDATE outbox SET n = 0 WHERE n IS NULL; COMMIT');

	is( sql($node, 'BEGIN; UPDATE outbox SET parent = n - 20 WHERE n > 20;
			ALTER TABLE outbox ADD PRIMARY KEY (state, n),
				ADD FOREIGN KEY (state, parent) REFERENCES outbox (state, n)
				ON UPDATE CASCADE;
			UPDATE outbox SET state = 2 WHERE n = 1;
			SELECT count(*) FROM outbox_2'),
		100, "$name: moves by ON UPDATE CASCADE");

	# The writer's lock goes on a version that once was marked as moved.
	$writer->ask('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT');
	$other->ask("BEGIN; UPDATE outbox SET parent = 0 WHERE n = 1;
		SAVEPOINT s; $shift WHERE n = 1; ROLLBACK TO s; COMMIT");
	is( $writer->ask("SELECT n FROM outbox WHERE n = 1 FOR KEY SHARE;
			$shift WHERE n = 21 RETURNING state; COMMIT"),
		"1\n2", "$name: a move beside one that was rolled back");
}

is( sql($node, 'BEGIN; UPDATE outbox SET state = 5 WHERE n = 3;
		SELECT sum(seq_scan) FROM pg_stat_xact_user_tables'),
	20, 'with an index, the guard reads no partition in full for one move');

done_testing();
