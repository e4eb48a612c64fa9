# Partitions as a subscriber sees them, whose role is subject to row security.
use strict;
use warnings;

use Session;
use Test::More;
use UlidTest qw(start_node sql wait_for examples schema_of);

my $page = 'docs/partitions.md';
my $publisher = start_node('partition_publisher',
	init => [ allows_streaming => 'logical' ]);
my $subscriber = start_node('partition_subscriber', conf => ['wal_retrieve_retry_interval = 10ms']);

# Makes the subscription, and waits for its first copy.
sub subscribe
{
	my ($publication) = @_;
	my $source = $publisher->connstr('postgres') . ' user=copier';

	sql($subscriber, "CREATE SUBSCRIPTION copy CONNECTION \$\$$source\$\$ PUBLICATION $publication");
	wait_for($subscriber, q{bool_and(srsubstate IN ('s', 'r')) FROM pg_subscription_rel});
	return;
}

sub unsubscribe
{
	sql($subscriber, 'DROP SUBSCRIPTION copy; TRUNCATE logs');
	return;
}

my $tables = q{
	CREATE TABLE logs (id ulid PRIMARY KEY, sender text, receiver text) PARTITION BY RANGE (id);
	SELECT ulid_create_partitions('logs', 'day', '2024-01-02', '2024-01-01');
};
sql($subscriber, $tables);
sql($publisher, q{
	CREATE ROLE copier LOGIN REPLICATION IN ROLE pg_read_all_data;
	CREATE ROLE owner;
	GRANT CREATE ON SCHEMA public TO owner;
	SET ROLE owner;
	CREATE TABLE logs (id ulid PRIMARY KEY, sender text, receiver text) PARTITION BY RANGE (id);
	ALTER TABLE logs ENABLE ROW LEVEL SECURITY;
	CREATE POLICY everything ON logs TO copier USING (true);
	SELECT ulid_create_partitions('logs', 'day', '2024-01-02', '2024-01-01');
	INSERT INTO logs SELECT gen_ulid('2024-01-01') FROM generate_series(1, 1000);
	RESET ROLE;
	CREATE PUBLICATION by_partition FOR TABLE logs;
	CREATE PUBLICATION by_root FOR TABLE logs WITH (publish_via_partition_root)});

subscribe('by_partition');
is(sql($subscriber, 'SELECT count(*) FROM logs'), 1000, 'a new partition is copied whole');
unsubscribe();

# The subscriber has a day that the publisher has since dropped.
sql($_, q{
	SELECT ulid_create_partitions('logs', 'day', '2024-01-03', '2024-01-02');
	ALTER TABLE logs_p20240101 RENAME TO "First; Day"}) for $publisher, $subscriber;
sql($subscriber, q{
	SELECT ulid_create_partitions('logs', 'day', '2024-01-01', '2023-12-31');
	INSERT INTO logs SELECT gen_ulid('2023-12-31') FROM generate_series(1, 1000)});

# The first partition is as version 1.3 left it.  The second has a policy that
# its owner chose.  Two roles may read the partitions directly.
sql($publisher, q{
	CREATE ROLE app;
	CREATE ROLE analyst IN ROLE pg_read_all_data;
	SET ROLE owner;
	ALTER TABLE "First; Day" ENABLE ROW LEVEL SECURITY;
	ALTER TABLE logs_p20240102 ENABLE ROW LEVEL SECURITY;
	CREATE POLICY chosen ON logs_p20240102 USING (sender = current_user);
	GRANT SELECT ON ALL TABLES IN SCHEMA public TO app});
my $before = schema_of($publisher);
my ($mend, $count, $empty) = examples($page, 'sql', 'Subscribers that lack rows');

subscribe('by_partition');
is(sql($publisher, $count), '"First; Day"|1000', "the manual counts the publisher's rows");
is(sql($subscriber, $count), 'logs_p20231231|1000', 'and shows that a subscriber with as many lacks them');

my $writer = Session->new($publisher);
$writer->ask('BEGIN; SELECT FROM "First; Day"');
my $mender = Session->new($publisher)->block("SET ROLE owner; $mend SELECT 1");
is($writer->ask('DELETE FROM "First; Day" WHERE false; COMMIT') . $mender->result, 1, 'the cure waits for a writer');
is(sql($publisher, qq{SET ROLE $_; SELECT count(*) FROM "First; Day"}), 0, "it shows $_ no row") for qw(app analyst);
is(schema_of($publisher) =~ s/^CREATE POLICY \w+ ON public."First; Day" FOR SELECT TO copier .*\n//mr,
	$before, 'it adds one policy, and changes nothing else');

is(sql($publisher, $empty =~ s/my_publication/by_root/r), '', 'a partitioned table is never to be emptied whole');
sql($subscriber, 'DROP SUBSCRIPTION copy;' . sql($publisher, $empty =~ s/my_publication/by_partition/r));
subscribe('by_partition');
is(sql($subscriber, $count), qq{"First; Day"|1000\nlogs_p20231231|1000},
	'a new subscription copies every row, and the dropped day is kept');
unsubscribe();

# The default partition has its columns in another order than its parent.
sql($subscriber, 'CREATE TABLE logs_default PARTITION OF logs DEFAULT');
sql($publisher, q{
	TRUNCATE logs;
	SET ROLE owner;
	CREATE TABLE logs_default (id ulid NOT NULL, receiver text, sender text);
	ALTER TABLE logs ATTACH PARTITION logs_default DEFAULT;
	INSERT INTO logs VALUES (gen_ulid('2020-01-01'), 'old', 'old'), (gen_ulid(), 'a', 'b')});
subscribe('by_root');

my ($expire) = examples($page, 'sql', 'Rows in the default partition');
sql($publisher, "SET ROLE owner; $expire INSERT INTO logs VALUES (gen_ulid(now() + '1 hour'), 'c', 'd')");
wait_for($subscriber, q{count(*) = 1 FROM logs WHERE sender = 'c'});
is(sql($_, 'SELECT sender, receiver FROM logs ORDER BY id'),
	"a|b\nc|d", 'only the old row of the default partition is gone from ' . $_->name)
  for $publisher, $subscriber;

done_testing();
