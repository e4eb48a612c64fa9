# A streaming standby, and logical replication as docs/operations.md lists it.
use strict;
use warnings;

use PostgreSQL::Test::Cluster;
use Test::More;
use UlidTest qw(start_node sql error_of wait_for examples);

my $primary = start_node('primary', init => [ allows_streaming => 'logical' ]);

$primary->backup('base');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($primary, 'base', has_streaming => 1);
$standby->start;

sql($primary, q{
	CREATE TABLE events (
		id ulid PRIMARY KEY DEFAULT gen_shared_monotonic_ulid());
	INSERT INTO events SELECT gen_ulid(t)
	FROM generate_series(timestamptz '2024-01-01', '2024-01-03', '1 minute') t;
	INSERT INTO events DEFAULT VALUES});
$primary->wait_for_catchup($standby);

my $window = "SELECT count(*) FROM events
	WHERE id >= date '2024-01-02' AND id < date '2024-01-03'";
like(sql($standby, "SET enable_seqscan = off; EXPLAIN $window; $window"),
	qr/Index Cond.*\n1440\z/s, 'the standby reads a window through the key');
is(sql($standby, 'SELECT gen_ulid() >= current_date - 1'),
	't', 'the standby makes ids');
$standby->promote;
is( sql($standby, 'INSERT INTO events DEFAULT VALUES
		RETURNING id > (SELECT max(id) FROM events)'),
	't', 'order continues after promotion');
$standby->stop;

my $subscriber =
  start_node('subscriber', conf => ['wal_retrieve_retry_interval = 50ms']);
my $source = $primary->connstr . ' dbname=postgres';
my $cases = 0;

# Publishes a table of one key type to a table of another; returns its name.
sub subscribe
{
	my ($from, $to, $binary) = @_;
	my $name = 'case_' . ++$cases;
	my $copy = $to eq 'uuid' && $subscriber->pg_version < 16 ? 'false' : 'true';
	my $insert = "INSERT INTO $name
		SELECT gen_ulid(), n FROM generate_series(1, 100) n;";

	sql($primary, "CREATE TABLE $name (id $from PRIMARY KEY, n integer);
		CREATE PUBLICATION $name FOR TABLE $name");
	sql($primary, $insert) if $copy eq 'true';
	sql($subscriber,
		"CREATE TABLE $name (id $to PRIMARY KEY, n integer);
		CREATE SUBSCRIPTION $name CONNECTION '$source' PUBLICATION $name
		WITH (binary = $binary, copy_data = $copy, disable_on_error = true)");
	wait_for($subscriber,
		"NOT subenabled OR srsubstate = 'r'
		FROM pg_subscription JOIN pg_subscription_rel ON srsubid = oid");
	sql($primary, "$insert UPDATE $name SET n = -n WHERE n % 2 = 0;
		DELETE FROM $name WHERE n % 3 = 0");
	return $name;
}

for (
	[qw(ulid ulid false yes)], [qw(ulid ulid true yes)],
	[qw(uuid ulid false yes)], [qw(uuid ulid true yes)],
	[qw(ulid uuid false no)], [qw(ulid uuid true yes)],
	[qw(text ulid false yes)], [qw(text ulid true no)],
	[qw(ulid text false yes)], [qw(ulid text true no)])
{
	my ($from, $to, $binary, $works) = @$_;
	my $name = subscribe($from, $to, $binary);
	my $digest = "(
		SELECT md5(string_agg(id::ulid::text || n, ',' ORDER BY id::ulid))
		FROM $name)";
	my $published = sql($primary, "SELECT $digest");

	# An error disables the subscription.
	my $settled = 'NOT subenabled';

	$settled .= " OR $digest = '$published'" if $works eq 'yes';
	wait_for($subscriber, "$settled FROM pg_subscription");
	is(sql($subscriber, 'SELECT subenabled FROM pg_subscription'),
		$works eq 'yes' ? 't' : 'f', "$from to $to, binary = $binary: $works");
	sql($subscriber, "DROP SUBSCRIPTION $name");
}

like(
	error_of($primary, "CREATE PUBLICATION filtered FOR TABLE events
		WHERE (id > '01HTQW311N1KR5G0Y75M3EF00H')"),
	qr/invalid publication WHERE expression/, 'row filters refuse the type');

# Waits until the subscriber has the publisher's visits, or has given up.
sub visits_arrive
{
	my $rows = "SELECT string_agg(v::text, ',' ORDER BY id) FROM visits v";
	my $published = sql($primary, $rows);

	wait_for($subscriber,
		"NOT subenabled OR ($rows) = \$\$$published\$\$ FROM pg_subscription");
	return sql($subscriber, $rows) eq $published;
}

my ($create_visits, $publish_column, $drop_expression) =
  examples('docs/operations.md', 'sql', 'Replicating a generated time');
my $update = "UPDATE visits SET page = page || '+'";

sql($primary, $create_visits);
sql($subscriber, "$create_visits DROP PUBLICATION visits");
sql($primary, "INSERT INTO visits (page) VALUES ('first'), ('second')");
sql($subscriber, "CREATE SUBSCRIPTION visits CONNECTION '$source'
	PUBLICATION visits WITH (disable_on_error = true)");
ok(visits_arrive(), 'a subscriber works out the generated times');

if ($primary->pg_version >= 18)
{
	like(error_of($primary, $_),
		qr/Replica identity must not contain unpublished generated columns/,
		"with a full identity, the publisher refuses $_")
	  for $update, 'DELETE FROM visits';

	sql($_, 'ALTER TABLE visits REPLICA IDENTITY DEFAULT')
	  for $primary, $subscriber;
	sql($primary, $update);
	ok(visits_arrive(), 'the default identity is one cure');

	sql($primary, "ALTER TABLE visits REPLICA IDENTITY FULL;
		$publish_column $update");
	ok(!visits_arrive(),
		'a published time stops a subscriber that generates it');
	sql($subscriber, "$drop_expression ALTER SUBSCRIPTION visits ENABLE");
}
sql($primary, "$update; INSERT INTO visits (page) VALUES ('third');
	DELETE FROM visits WHERE page LIKE 'first%'");
ok(visits_arrive(), 'changes arrive under a full identity');

done_testing();
