# The recipes of docs/partitions.md, run by a plain owner under row security, beside a writer.
use strict;
use warnings;

use Session;
use Test::More;
use UlidTest qw(start_node sql error_of examples schema_of);

my $page = 'docs/partitions.md';
my $node = start_node('partition_recipes');
my ($owner, $other) = map { Session->new($node) } 1, 2;
my $hide = 'ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY';
my $insert = "SET lock_timeout = '1s'; INSERT INTO %s DEFAULT VALUES";

sql($node, 'CREATE ROLE owner; GRANT CREATE ON SCHEMA public TO owner; GRANT CREATE ON DATABASE postgres TO owner');
$owner->ask('SET ROLE owner; SET client_min_messages = warning');
my ($first_example) = examples($page, 'sql');
like($owner->ask($first_example), qr/\|started\z/, 'the first example finds its row');

my ($months) = examples($page, 'sql', 'Creating');
my @months = split /\n/, $owner->ask("BEGIN; $months ROLLBACK");
is(scalar @months, 12, 'creating: the example makes twelve months');
is($months[0], 'logs_p20240101|2023-12-31 23:00:00+00|2024-01-31 23:00:00+00', 'creating: they are those of Paris');

$owner->ask(qq{
	SELECT ulid_create_partitions('logs', 'day', '2020-01-03', '2020-01-01');
	INSERT INTO logs VALUES (gen_ulid('2020-01-01')), (gen_ulid('2020-01-02'));
	ALTER TABLE logs_p20200101 RENAME TO "Old; Log";
	ALTER TABLE logs $hide});
my @kept = map { "--table=$_" } 'logs', 'logs_p2[1-9]*', 'logs_p20[3-9]*', 'logs_p202[1-9]*';
my $before = schema_of($node, @kept);
$other->ask('BEGIN; TABLE logs');
$owner->block(examples($page, 'sql', 'Archiving'));
is(error_of($node, sprintf $insert, 'logs'), '', 'archiving: writes go on while it waits for a reader');
$other->ask('COMMIT');
is($owner->result, '', 'archiving: it ends');
is( sql($node, q{
		SELECT count(*) FROM archive."Old; Log";
		SELECT count(*) FROM archive.logs_p20200102;
		SELECT count(*) FROM logs}),
	"1\n1\n2", 'archiving: the old rows are in the archive, and the new ones in the table');
is(schema_of($node, @kept), $before, 'archiving: the rest is as it was');

my ($expire) = examples($page, 'sql', 'Rows in the default partition');
sql($node, q{
	SET ROLE owner;
	ALTER TABLE logs NO FORCE ROW LEVEL SECURITY;
	CREATE TABLE logs_default PARTITION OF logs DEFAULT;
	INSERT INTO logs VALUES (gen_ulid('2021-01-01'), 'old'), (gen_ulid(now() + '20 days'), 'early'),
		('00000000-0000-0000-0000-000000000042', 'serial');
	ALTER TABLE logs FORCE ROW LEVEL SECURITY});
$before = schema_of($node);
$other->ask("BEGIN; INSERT INTO logs VALUES (gen_ulid(now() + '21 days'), 'meanwhile')");
is($owner->ask($expire), '', 'default partition: old rows are deleted beside a writer');
$other->ask('COMMIT');
is(sql($node, 'SELECT line FROM logs_default ORDER BY id'),
	"serial\nearly\nmeanwhile", 'default partition: the others stay');
is(schema_of($node), $before, 'default partition: the schema is as it was');
is($owner->ask("SELECT partition FROM ulid_create_partitions('logs', 'day', '2021-01-02', '2021-01-01')"),
	'logs_p20210101', 'default partition: the emptied day can have its partition');

# The second id is of 2021, and the last two stand for random UUIDs.
for my $type (qw(uuid ulid_lower))
{
	my $rows = sql($node, qq{
		CREATE TEMP TABLE logs_default (id $type, line text);
		INSERT INTO logs_default VALUES ('00000000-0000-0000-0000-000000000042', 'serial'),
			('0176bb3e-7000-7000-8000-000000000000', 'old'), (gen_ordered_ulid(), 'new');
		$expire
		SELECT string_agg(line, ' ' ORDER BY id) FROM logs_default;
		INSERT INTO logs_default VALUES ('00c1f2a3-91d4-4e0b-a7c2-5d1e8f3b6a90', 'low'),
			('c9a1f2a3-91d4-4e0b-a7c2-5d1e8f3b6a90', 'high');
		$expire
		SELECT string_agg(line, ' ' ORDER BY id) FROM logs_default});

	is($rows, "serial new\nserial low new high", "default partition: $type ids with no time are kept");
}

my $midnight = sql($node, 'SELECT current_date + 2');
my ($prove, $swap) = map { s/2030-01-01/$midnight/gr } examples($page, 'sql', 'Partitioning a full table');
sql($node, "SET ROLE owner;
	CREATE TABLE visits (id ulid PRIMARY KEY DEFAULT gen_ordered_ulid(), page text CHECK (page <> ''));
	CREATE INDEX ON visits (page); INSERT INTO visits (page) SELECT generate_series(1, 1000)");
my $file = sql($node, "SELECT pg_relation_filenode('visits'), pg_relation_filenode('visits_pkey')");
$before = schema_of($node, '--table=visits');
is($owner->ask($prove), '', 'adopting: the bound is proved');
like(error_of($node, "BEGIN; $_->[0]; SET ROLE owner; $swap"), qr/stay behind: .*$_->[1]/,
	"adopting: stopped by $_->[0]")
  for [ 'CREATE VIEW v AS TABLE visits', 'view v' ], [ 'CREATE PUBLICATION p FOR ALL TABLES', 'publication p' ],
  [ 'CREATE TABLE r (id ulid REFERENCES visits)', 'r_id_fkey' ], [ "ALTER TABLE visits $hide", 'row security' ],
  [ 'GRANT SELECT ON visits TO PUBLIC', 'grants' ], [ 'GRANT SELECT (id) ON visits TO PUBLIC', 'grants' ],
  [ 'ALTER TABLE visits ADD n integer GENERATED ALWAYS AS IDENTITY', 'sequence' ],
  [ 'ALTER TABLE visits REPLICA IDENTITY FULL', 'replica identity' ];
$other->ask('BEGIN; INSERT INTO visits DEFAULT VALUES');
$owner->block("SET client_min_messages = debug1; $swap");
is($other->ask('INSERT INTO visits DEFAULT VALUES; COMMIT'), '', 'adopting: an open writer ends first');
like($owner->result, qr/\A(?!.*ERROR).*"visits_early" is implied by existing constraints/s,
	'adopting: the swap reads no rows');
is(sql($node, "SELECT pg_relation_filenode('visits_early'), pg_relation_filenode('visits_early_pkey')"),
	$file, 'adopting: nothing is copied');
sql($node, "INSERT INTO visits VALUES (gen_ulid(now() + '5 days'))");
is(sql($node, 'SELECT count(*), count(DISTINCT tableoid) FROM visits'),
	'1003|2', 'adopting: every row is there, and later ones go to new partitions');

my $after = schema_of($node, '--table=visits');
$after =~ s/\nPARTITION BY RANGE \(id\)//;
$after =~ s/page_idx1 ON ONLY/page_idx ON/;
is($after, $before, 'adopting: the table differs only in being partitioned');

done_testing();
