# A generated time whose type changes keeps no rounded value.  From 17 it is
# worked out again, and before 17 the change is refused.
use strict;
use warnings;

use Session;
use Test::More;
use UlidTest qw(start_node sql error_of schema_of);

my $node = start_node('stale_times', conf => ['enable_seqscan = off']);
my $can_mend = $node->pg_version->major >= 17;

my $id = "gen_ulid('2025-01-01 00:00:00.123Z')";
my $generated = 'GENERATED ALWAYS AS (id::ulid::timestamptz) STORED';
my $columns = "id ulid PRIMARY KEY, at timestamptz(0) $generated";
my $exact = '2025-01-01 00:00:00.123+00';
my $rounded = '2025-01-01 00:00:00+00';

sql($node, q{
	CREATE ROLE owner;
	GRANT CREATE ON SCHEMA public TO owner;
	CREATE FOREIGN DATA WRAPPER nowhere;
	CREATE SERVER nowhere FOREIGN DATA WRAPPER nowhere;
	GRANT USAGE ON FOREIGN SERVER nowhere TO owner});

sub as_owner
{
	my ($statements) = @_;

	return error_of($node, "SET ROLE owner; $statements");
}

# After the set-up, the table has one row whose time is rounded.  The change
# then makes the column wide enough to hold the exact time.
sub check_widening
{
	my ($name, $table, $setup, $change, %values) = @_;
	my $expected = $values{exact} // $exact;

	is(as_owner($setup), '', "$name: set up");
	my $messages = as_owner($change);

	if ($can_mend)
	{
		is($messages, '', "$name: accepted");
	}
	else
	{
		like($messages, qr/0A000: cannot change the type/, "$name: refused");
		$expected = $values{rounded} // $rounded;
	}
	is(sql($node, "SELECT at FROM $table WHERE at = '$expected'"),
		$expected, "$name: a query finds the row");
	return;
}

check_widening(
	'a table whose policy hides every row from its owner', 'hidden',
	"CREATE TABLE hidden ($columns);
	INSERT INTO hidden VALUES ($id), (ulid_min('2020-01-01'));
	ALTER TABLE hidden ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY",
	'ALTER TABLE hidden ALTER at TYPE timestamptz');

check_widening(
	'two levels of indexed partitions, in another order of columns', 'tree',
	qq{CREATE TABLE tree ($columns) PARTITION BY RANGE (id);
	CREATE TABLE "A branch" PARTITION OF tree DEFAULT PARTITION BY RANGE (id);
	CREATE TABLE leaf (at timestamptz(0) $generated, id ulid NOT NULL);
	ALTER TABLE "A branch" ATTACH PARTITION leaf DEFAULT;
	CREATE INDEX ON tree (at);
	INSERT INTO tree VALUES ($id)},
	'ALTER TABLE tree ALTER at TYPE timestamptz(3)');

check_widening(
	'a typed table', 'typed',
	"CREATE TYPE shape AS (id ulid, at timestamptz(0));
	CREATE TABLE typed ($columns);
	INSERT INTO typed VALUES ($id);
	ALTER TABLE typed OF shape",
	'ALTER TYPE shape ALTER ATTRIBUTE at TYPE timestamptz CASCADE');

check_widening(
	'the indexed partition of a second typed table', 'typed_tree',
	"CREATE TYPE outline AS (id ulid, at timestamptz(0));
	CREATE TABLE typed_first OF outline;
	CREATE TABLE typed_tree ($columns) PARTITION BY RANGE (id);
	CREATE TABLE typed_leaf PARTITION OF typed_tree DEFAULT;
	CREATE INDEX ON typed_tree (at);
	INSERT INTO typed_tree VALUES ($id);
	ALTER TABLE typed_tree OF outline",
	'ALTER TYPE outline ALTER ATTRIBUTE at TYPE timestamptz CASCADE');

check_widening(
	'the child of a foreign table', 'near',
	"CREATE FOREIGN TABLE far (id ulid, at timestamptz(0) $generated)
		SERVER nowhere;
	CREATE TABLE near (PRIMARY KEY (id)) INHERITS (far);
	INSERT INTO near VALUES ($id)",
	'ALTER FOREIGN TABLE far ALTER at TYPE timestamptz');

check_widening(
	'a uuid key, and a domain for the time', 'uuids',
	"CREATE DOMAIN moment AS timestamptz(4);
	CREATE TABLE uuids (id uuid PRIMARY KEY, at timestamptz(0) $generated);
	INSERT INTO uuids VALUES ($id)",
	'ALTER TABLE uuids ALTER at TYPE moment');

check_widening(
	'a day that becomes a timestamp, of a ulid_lower', 'days',
	"CREATE TABLE days (id ulid_lower PRIMARY KEY,
		at date GENERATED ALWAYS AS (id::timestamp) STORED);
	INSERT INTO days VALUES ($id)",
	'ALTER TABLE days ALTER at TYPE timestamp',
	exact => '2025-01-01 00:00:00.123',
	rounded => '2025-01-01');

# The year 2025 began 20089 days after 1970 did.
check_widening(
	'milliseconds that were rounded to thousands', 'numbers',
	"CREATE TABLE numbers (id ulid PRIMARY KEY,
		at numeric(15, -3) GENERATED ALWAYS AS (ulid_epoch_ms(id)) STORED);
	INSERT INTO numbers VALUES ($id)",
	'ALTER TABLE numbers ALTER at TYPE bigint',
	exact => 20089 * 86_400_000 + 123,
	rounded => 20089 * 86_400_000);

check_widening(
	'two columns that a constraint compares', 'pair',
	"CREATE TABLE pair ($columns, twin timestamptz(0) $generated, CHECK (at = twin));
	INSERT INTO pair VALUES ($id)",
	'ALTER TABLE pair ALTER at TYPE timestamptz, ALTER twin TYPE timestamptz');

# The server calls a function that has a setting through a wrapper of its own.
sql($node, 'ALTER FUNCTION ulid_to_timestamptz(ulid) SET search_path = pg_catalog');
check_widening(
	'a cast that has a setting', 'hardened',
	"CREATE TABLE hardened ($columns); INSERT INTO hardened VALUES ($id)",
	'ALTER TABLE hardened ALTER at TYPE timestamptz');
sql($node, 'ALTER FUNCTION ulid_to_timestamptz(ulid) RESET ALL');

sql($node, q{
	CREATE TABLE audit (tag text);
	GRANT INSERT ON audit TO owner;
	CREATE FUNCTION audit() RETURNS event_trigger LANGUAGE plpgsql
		AS 'BEGIN INSERT INTO audit VALUES (tg_tag); END';
	CREATE EVENT TRIGGER audit ON ddl_command_end EXECUTE FUNCTION audit();
	REVOKE EXECUTE ON FUNCTION pg_event_trigger_ddl_commands() FROM PUBLIC});
check_widening(
	'beside a trigger that needs the search_path, and with few privileges', 'audited',
	"CREATE TABLE audited ($columns); INSERT INTO audited VALUES ($id)",
	'ALTER TABLE audited ALTER at TYPE timestamptz');
sql($node, 'DROP EVENT TRIGGER audit; GRANT EXECUTE ON FUNCTION pg_event_trigger_ddl_commands() TO PUBLIC');

check_widening(
	'from the query of a materialized view', 'refreshed',
	"CREATE TABLE refreshed ($columns); INSERT INTO refreshed VALUES ($id);
	CREATE FUNCTION widen() RETURNS integer LANGUAGE plpgsql
		AS 'BEGIN ALTER TABLE public.refreshed ALTER at TYPE timestamptz; RETURN 1; END';
	CREATE MATERIALIZED VIEW widener AS SELECT widen() WITH NO DATA",
	'REFRESH MATERIALIZED VIEW widener');

# The change has found its table, and waits for the partition while the schema is renamed.
{
	my ($reader, $changer) = map { Session->new($node) } 1, 2;

	sql($node, "CREATE SCHEMA app;
		CREATE TABLE app.moved ($columns) PARTITION BY RANGE (id);
		CREATE TABLE moved_leaf PARTITION OF app.moved DEFAULT;
		INSERT INTO app.moved VALUES ($id)");
	$reader->ask('BEGIN; LOCK moved_leaf IN ACCESS SHARE MODE');
	$changer->block('DO $$BEGIN ALTER TABLE IF EXISTS app.moved ALTER at TYPE timestamptz;'
		  . ' EXCEPTION WHEN feature_not_supported THEN END$$');
	sql($node, 'ALTER SCHEMA app RENAME TO renamed');
	$reader->ask('COMMIT');
	$changer->result;

	my $expected = $can_mend ? $exact : $rounded;
	is(sql($node, "SELECT at FROM renamed.moved WHERE at = '$expected'"),
		$expected, 'a schema that is renamed meanwhile: a query finds the row');
}

# A partition can have an expression of its own from 16.
if ($node->pg_version->major >= 16)
{
	sql($node, "CREATE TABLE mixed ($columns, CHECK (at < '2030-01-01')) PARTITION BY RANGE (id);
		CREATE TABLE usual PARTITION OF mixed DEFAULT;
		CREATE TABLE odd PARTITION OF mixed
			(at GENERATED ALWAYS AS (to_timestamp(0)) STORED)
			FOR VALUES FROM (MINVALUE) TO (ulid_min('2020-01-01'));
		INSERT INTO mixed VALUES ($id), (gen_ulid('2010-01-01'))");
	my $before = schema_of($node);

	like(error_of($node, 'ALTER TABLE mixed ALTER at TYPE timestamptz'),
		qr/0A000: cannot change the type/, 'beside a partition with another expression: refused');
	is(schema_of($node), $before, 'and no partition loses a constraint');
}

# These leave nothing that the planner could mistake, on any server.
for (
	[ 'the values are exact', "timestamptz(3) $generated", 'timestamptz' ],
	[ 'the new type rounds', "timestamptz(0) $generated", 'timestamptz(2)' ],
	[ 'the column is not generated', 'timestamptz(0)', 'timestamptz' ],
	[   'the column is not the time of an id',
		"timestamp(0) GENERATED ALWAYS AS (id::timestamp + '1 day') STORED",
		'timestamp'
	])
{
	my ($name, $before, $after) = @$_;
	my $file = "SELECT pg_relation_filenode('spared')";

	sql($node, "CREATE TABLE spared (id ulid, at $before);
		INSERT INTO spared VALUES ($id), (NULL)");
	my $old_file = sql($node, $file);

	is(error_of($node, "ALTER TABLE spared ALTER at TYPE $after"),
		'', "$name: accepted");
	is(sql($node, $file), $old_file, "$name: the table is not rewritten");
	sql($node, 'DROP TABLE spared');
}

if ($can_mend)
{
	# An empty table has nothing to mend, so it shows what the server alone
	# makes of the schema.
	my $setup = "CREATE TABLE twin ($columns, CHECK (at > '2020-01-01'))
			PARTITION BY RANGE (id);
		CREATE TABLE twin_leaf PARTITION OF twin DEFAULT;
		CREATE INDEX twin_at ON twin (at) INCLUDE (id);
		CREATE STATISTICS twin_statistics ON id, at FROM twin;
		COMMENT ON INDEX twin_at IS 'by time';
		ALTER TABLE twin ALTER at SET NOT NULL, ALTER at SET STATISTICS 7;
		ALTER TABLE twin_leaf REPLICA IDENTITY USING INDEX twin_leaf_pkey";
	my $change = 'ALTER TABLE twin ALTER at TYPE timestamptz';

	sql($node, "$setup; $change");
	my $unmended = schema_of($node);

	sql($node, "DROP TABLE twin; $setup");

	# The row is committed while the change waits, after its snapshot is taken.
	my ($writer, $changer) = map { Session->new($node) } 1, 2;
	$writer->ask("BEGIN; INSERT INTO twin VALUES ($id)");
	$changer->ask('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
	$changer->block("$change; COMMIT");
	$writer->ask('COMMIT');
	$changer->result;

	is(sql($node, 'SELECT at FROM twin'), $exact, "another session's row");
	is(schema_of($node), $unmended, 'mending changes nothing in the schema');
}

done_testing();
