# Real drivers insert and fetch ids, always through the key's index.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use Test::More;
use UlidTest qw(start_node sql wait_for);

# JDBC needs TCP, where other users of this machine could connect as well.
my $node = start_node('clients',
	conf => [ "listen_addresses = '127.0.0.1'", 'autovacuum = off' ]);
my $password = sql($node, 'SELECT gen_random_uuid()');
my $port = $node->port;

sql($node, "CREATE ROLE client LOGIN PASSWORD '$password'");
unlink $node->data_dir . '/pg_hba.conf';
$node->append_conf('pg_hba.conf', <<'END');
local all all trust
host all client 127.0.0.1/32 scram-sha-256
END
$node->restart;

# Each client prints the id that a new row got by default.  It then inserts
# two rows with ids of its own, and prints what it finds by one id, by a list
# and by time.
my $url = "jdbc:postgresql://127.0.0.1:$port/postgres";
my %clients = (
	JDBC => [
		'java', '-cp', '/usr/share/java/postgresql.jar', 't/clients/Jdbc.java',
		"$url?user=client&password=$password"
	],
	psycopg => [ '/usr/bin/python3', 't/clients/psycopg_client.py' ],
	'node-postgres' => [ 'node', 't/clients/node_client.js' ]);
my @own = map { "01HTQW311N1KR5G0Y75M3EF00$_=own" } qw(H J);
my $statistics = "FROM pg_stat_user_tables WHERE relname = 'events'";

for my $name (sort keys %clients)
{
	sql($node, q{
		DROP TABLE IF EXISTS events;
		CREATE TABLE events (id ulid PRIMARY KEY DEFAULT gen_ulid(), body text);
		INSERT INTO events
			SELECT gen_ulid(now() - n * interval '1 day'), 'old'
			FROM generate_series(1, 20000) n;
		GRANT ALL ON events TO client;
		ANALYZE events});
	wait_for($node, "n_tup_ins = 20000 $statistics");
	my $scans = sql($node, "SELECT seq_scan $statistics");

	my ($stdout, $stderr) = do {
		local $ENV{PGHOST} = '127.0.0.1';
		local $ENV{PGPORT} = $port;
		local $ENV{PGUSER} = 'client';
		local $ENV{PGPASSWORD} = $password;
		run_command($clients{$name});
	};
	my ($new, @found) = split /\n/, $stdout;

	is($stderr, '', "$name: no errors") or next;
	like($new, qr/^[0-7][0-9A-Z]{25}$/, "$name: the default id");
	is_deeply(
		\@found,
		[ $own[0], "@own", "$new=new" ],
		"$name: by id, by list and by time");

	# A session may not report its scans until it ends.
	wait_for($node,
		"NOT EXISTS (SELECT FROM pg_stat_activity WHERE usename = 'client')");
	wait_for($node, "idx_scan >= 3 $statistics");
	is(sql($node, "SELECT seq_scan $statistics"), $scans, "$name: no table scan");
}

done_testing();
