# The usual operations, by plain roles, on a database with ulid keys and on its
# twin with citext keys.  Each must come out the same, and as expected.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use Test::More;
use UlidTest qw(start_node sql);

my $node = start_node(
	'like_citext',
	init => [ allows_streaming => 'logical' ],
	conf => ['wal_retrieve_retry_interval = 50ms']);
my $folder = PostgreSQL::Test::Utils::tempdir();
my $superuser = sql($node, 'SELECT current_user');
my @types = qw(citext ulid);
my %default = (ulid => 'gen_ordered_ulid()', citext => 'md5(random()::text)');

sql($node, q{
	CREATE ROLE owner LOGIN CREATEDB;
	CREATE ROLE deployer LOGIN;
	CREATE ROLE reader LOGIN REPLICATION;
	CREATE ROLE backup LOGIN IN ROLE pg_read_all_data});

# Each twin has 100 users with 3 orders each, under the same ids as text.
my $contents = q{
	SELECT count(*) || ' orders, last ' || max(id::text) FROM public.orders
	WHERE buyer::text IN (SELECT id::text FROM public.users)};
my $whole = '300 orders, last ' . sprintf('%026d', 300);

# The twin under test, and all that its programs have printed as errors
my ($type, $messages);

sub run_as
{
	my ($role, $database, $program, @arguments) = @_;
	my $connection = $node->connstr($database) . " user=$role";
	my ($output, $errors);

	IPC::Run::run([ $program, @arguments, '--dbname', $connection ],
		'>', \$output, '2>', \$errors)
	  or $messages .= "$program failed\n";
	$messages .= $errors;
	chomp $output;
	return $output;
}

sub sql_as
{
	my ($role, $database, @statements) = @_;

	return run_as($role, $database, qw(psql -XAtq -v ON_ERROR_STOP=1),
		map { ('--command', $_) } 'SET client_min_messages = warning',
		@statements);
}

sub new_database
{
	my ($name, $template) = @_;

	$template //= 'template0';
	sql($node, "DROP DATABASE IF EXISTS $name;
		CREATE DATABASE $name OWNER owner TEMPLATE $template");
	return;
}

sub create_tables
{
	my ($database) = @_;

	sql_as('owner', $database, qq{
		CREATE TABLE users (id $type PRIMARY KEY DEFAULT $default{$type});
		CREATE TABLE orders (
			id $type PRIMARY KEY DEFAULT $default{$type},
			buyer $type REFERENCES users,
			number serial) PARTITION BY HASH (id);
		CREATE TABLE orders_0 PARTITION OF orders
			FOR VALUES WITH (MODULUS 2, REMAINDER 0);
		CREATE TABLE orders_1 PARTITION OF orders
			FOR VALUES WITH (MODULUS 2, REMAINDER 1);
		CREATE VIEW buyers AS SELECT DISTINCT buyer FROM orders;
		INSERT INTO users SELECT lpad(n::text, 26, '0')
		FROM generate_series(1, 100) n;
		INSERT INTO orders (id, buyer)
		SELECT lpad(n::text, 26, '0'), lpad((n % 100 + 1)::text, 26, '0')
		FROM generate_series(1, 300) n});
	return;
}

sub dump_as
{
	my ($role, $database, @options) = @_;

	run_as($role, $database, qw(pg_dump --no-sync --format=custom),
		"--file=$folder/dump", @options);
	return;
}

# Restores the last dump into the database "copy", and describes its rows.
sub restore_as
{
	my ($role, @options) = @_;

	run_as($role, 'copy', 'pg_restore', @options, "$folder/dump");
	return sql_as($role, 'copy', $contents);
}

sub dump_and_restore
{
	my ($role, $database) = @_;

	dump_as($role, $database);
	new_database('copy');
	return restore_as('owner', '--single-transaction');
}

# The operation returns a summary of what it left.  It must print no error.
sub compare
{
	my ($name, $expected, $operation) = @_;
	my %outcome;

	for my $twin (@types)
	{
		($type, $messages) = ($twin, '');
		my $summary = $operation->();

		$outcome{$twin} = $messages . $summary;
	}
	is_deeply(\%outcome, { citext => $expected, ulid => $expected }, $name);
	return;
}

compare('the owner installs the extension and fills its tables', $whole, sub {
	new_database($type);
	sql_as('owner', $type, "CREATE EXTENSION $type");
	create_tables($type);
	return sql_as('owner', $type, $contents);
});

#
# Dumps and restores
#

compare('a script with INSERTs, in one transaction', $whole, sub {
	dump_as('owner', $type, '--format=plain', '--rows-per-insert=100');
	new_database('copy');
	run_as('owner', 'copy', qw(psql -Xq --single-transaction),
		"--file=$folder/dump");
	return sql_as('owner', 'copy', $contents);
});

compare('a parallel restore, and then another with --clean', $whole, sub {
	dump_as('owner', $type);
	new_database('copy');
	restore_as('owner', '--jobs=2');
	sql_as('owner', 'copy', 'DROP TABLE orders CASCADE');
	return restore_as('owner', qw(--clean --if-exists));
});

compare('the schema and the data apart', $whole, sub {
	new_database('copy');
	for my $part (qw(--section=pre-data --data-only))
	{
		dump_as('owner', $type, $part);
		run_as('owner', 'copy', 'pg_restore', "$folder/dump");
	}
	dump_as('owner', $type, '--section=post-data');
	return restore_as('owner', '--single-transaction');
});

compare('a restore with --create', $whole, sub {
	new_database('copy', $type);
	dump_as('owner', 'copy');
	run_as('owner', 'postgres', qw(pg_restore --clean --create),
		"$folder/dump");
	return sql_as('owner', 'copy', $contents);
});

compare("a restore by a role that is not the database's owner", $whole, sub {
	dump_as('owner', $type);
	new_database('copy');
	sql_as('owner', 'copy', 'GRANT CREATE ON DATABASE copy TO deployer',
		'GRANT CREATE ON SCHEMA public TO deployer');
	return restore_as('deployer', qw(--no-owner --no-acl --single-transaction));
});

compare('a restore where a superuser has installed it', $whole, sub {
	dump_as('owner', $type, '--no-comments');
	new_database('copy');
	sql($node, "CREATE EXTENSION $type;
		GRANT CREATE ON SCHEMA public TO deployer", 'copy');
	return restore_as('deployer', qw(--no-owner --single-transaction));
});

compare('a dump by a member of pg_read_all_data', $whole, sub {
	return dump_and_restore('backup', $type);
});

#
# Privileges
#

compare('a dump after everything is revoked from PUBLIC', $whole, sub {
	new_database('changed', $type);
	sql($node, 'REVOKE ALL ON ALL TABLES IN SCHEMA public FROM PUBLIC;
		REVOKE ALL ON ALL SEQUENCES IN SCHEMA public FROM PUBLIC', 'changed');
	return dump_and_restore('owner', 'changed');
});

compare('a dump by a reader whom the owner grants everything', $whole, sub {
	new_database('changed', $type);
	sql_as('owner', 'changed',
		'GRANT SELECT ON ALL TABLES IN SCHEMA public TO reader',
		'GRANT SELECT ON ALL SEQUENCES IN SCHEMA public TO reader');
	return dump_and_restore('reader', 'changed');
});

compare("a dump without USAGE on the extension's schema", $whole, sub {
	new_database('changed');
	sql($node, "CREATE SCHEMA extensions;
		CREATE EXTENSION $type SCHEMA extensions;
		GRANT USAGE ON SCHEMA extensions TO owner;
		ALTER DATABASE changed SET search_path = public, extensions",
		'changed');
	create_tables('changed');
	sql($node, 'REVOKE USAGE ON SCHEMA extensions FROM owner', 'changed');
	dump_as('owner', 'changed');
	new_database('copy');
	return restore_as($superuser, '--single-transaction');
});

# The dump that pg_upgrade makes would name the dropped role by its number.
compare('default privileges for a role that is later dropped', $whole, sub {
	new_database('changed');
	sql($node, 'CREATE ROLE leaver;
		ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO leaver;
		ALTER DEFAULT PRIVILEGES GRANT ALL ON SEQUENCES TO leaver', 'changed');
	sql_as('owner', 'changed', "CREATE EXTENSION $type");
	create_tables('changed');
	sql($node, 'DROP OWNED BY leaver; DROP ROLE leaver', 'changed');

	my $dump = run_as($superuser, 'changed',
		qw(pg_dump --binary-upgrade --schema-only));
	my @strays = $dump =~ /^((?:GRANT|REVOKE) .* "?\d+"?;\n)/gm;

	return join '', @strays, dump_and_restore('owner', 'changed');
});

#
# Wiping a database
#

my $relations = "FROM pg_class WHERE relnamespace = 'public'::regnamespace";

# Liquibase's drop-all and Flyway's clean do this.
compare('dropping every relation', 0, sub {
	new_database('changed', $type);
	my %word_for = (v => 'VIEW', p => 'TABLE', r => 'TABLE', S => 'SEQUENCE');

	for my $kind (qw(v p r S))
	{
		my $drops = sql_as('owner', 'changed',
			"SELECT format('DROP $word_for{$kind} %I CASCADE;', relname)
			$relations AND relkind = '$kind'");

		sql_as('owner', 'changed', $drops);
	}
	return sql_as('owner', 'changed', "SELECT count(*) $relations");
});

compare('dropping the schema, and starting again', $whole, sub {
	new_database('changed', $type);
	sql_as('owner', 'changed', 'DROP SCHEMA public CASCADE',
		'CREATE SCHEMA public', "CREATE EXTENSION $type");
	create_tables('changed');
	return sql_as('owner', 'changed', $contents);
});

compare('DROP OWNED', 0, sub {
	new_database('changed', $type);
	sql_as('owner', 'changed', 'DROP OWNED BY owner');
	return sql_as('owner', 'changed', "SELECT count(*) $relations");
});

#
# Logical replication
#

# The subscription runs as the plain owner, but a superuser sets it up.  Before
# 16 nobody else can, and from 16 it would otherwise need a password.
sub subscribe
{
	my $source = $node->connstr('changed') =~ s/'//gr . ' user=reader';
	my $options = 'create_slot = false, enabled = false, disable_on_error';

	$options .= ', password_required = false' if $node->pg_version >= 16;
	sql($node, "SELECT pg_create_logical_replication_slot('copy', 'pgoutput')",
		'changed');
	sql($node, "
		CREATE SUBSCRIPTION copy CONNECTION '$source' PUBLICATION everything
			WITH ($options);
		ALTER ROLE owner SUPERUSER;
		ALTER SUBSCRIPTION copy OWNER TO owner;
		ALTER ROLE owner NOSUPERUSER;
		ALTER SUBSCRIPTION copy ENABLE", 'copy');
	return;
}

sub wait_for_subscriber
{
	my ($condition) = @_;

	$node->poll_query_until('copy',
		"SELECT NOT subenabled OR ($condition) FROM pg_subscription")
	  or die "timed out waiting for $condition";
	return;
}

# The last order is moved after the first copy, and then moved back.
compare('a subscription', $whole, sub {
	my $move = "UPDATE orders SET id = lpad('%d', 26, '0') WHERE number = 300";

	new_database('changed', $type);
	dump_as('owner', 'changed', '--schema-only');
	new_database('copy');
	run_as('owner', 'copy', 'pg_restore', "$folder/dump");
	sql_as('owner', 'changed', sprintf($move, 999),
		'GRANT SELECT ON users, orders_0, orders_1 TO reader',
		'CREATE PUBLICATION everything FOR TABLE users, orders');

	subscribe();
	wait_for_subscriber(
		"SELECT bool_and(srsubstate IN ('s', 'r')) FROM pg_subscription_rel");
	sql_as('owner', 'changed', sprintf($move, 300));
	wait_for_subscriber("($contents) = '$whole'");

	sql_as('owner', 'copy', 'DROP SUBSCRIPTION copy');
	return sql_as('owner', 'copy', $contents);
});

done_testing();
