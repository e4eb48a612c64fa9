# Partitions as a subscriber sees them, whose role is subject to row security.
use strict;
use warnings;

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

# Two partitions have row security that the owner chose, and must keep it.
sql($publisher, q{
	SET ROLE owner;
	SELECT ulid_create_partitions('logs', 'day', '2024-01-04', '2024-01-02');
	ALTER TABLE logs_p20240102 ENABLE ROW LEVEL SECURITY;
	CREATE POLICY chosen ON logs_p20240102 USING (sender = current_user);
	ALTER TABLE logs_p20240103 ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
	ALTER TABLE logs_p20240101 RENAME TO "First; Day"});
sql($subscriber, q{
	SELECT ulid_create_partitions('logs', 'day', '2024-01-04', '2024-01-02');
	ALTER TABLE logs_p20240101 RENAME TO "First; Day"});
my $wanted = schema_of($publisher);

# This is the state in which version 1.3 left a partition.
sql($publisher, 'ALTER TABLE "First; Day" ENABLE ROW LEVEL SECURITY');
subscribe('by_partition');
is(sql($subscriber, 'SELECT count(*) FROM logs'), 0, 'row security with no policy hides every row from the copy');
unsubscribe();

my ($mend) = examples($page, 'sql', 'Privileges and row security');
sql($publisher, "SET ROLE owner; $mend");
is(schema_of($publisher), $wanted, 'the manual turns it off there, and changes nothing else');
subscribe('by_partition');
is(sql($subscriber, 'SELECT count(*) FROM logs'), 1000, 'a new subscription then copies every row');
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
