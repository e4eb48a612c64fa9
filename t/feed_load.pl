# The outbox of docs/feeds.md under eight writers: a plain reader misses
# rows, and two of this one, under one name, none.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use Test::More;
use UlidTest qw(start_node sql examples);

my $node = start_node('feed_load', conf => ['fsync = off']);
my ($tables, $read) = examples('docs/feeds.md', 'sql');
my $write = "INSERT INTO outbox (topic) VALUES ('paid');";
my $folder = PostgreSQL::Test::Utils::tempdir();
my $port = $node->port;

sql($node, 'CREATE ROLE app LOGIN; CREATE ROLE mailer LOGIN');
append_to_file("$folder/users", qq{"app" ""\n"mailer" ""\n});
append_to_file("$folder/pool.ini", <<"END");
[databases]
postgres = host=${\ $node->host} port=$port
[pgbouncer]
unix_socket_dir = $folder
listen_port = $port
auth_type = trust
auth_file = $folder/users
pool_mode = transaction
default_pool_size = 6
END
local $ENV{PATH} = "$ENV{PATH}:/usr/sbin";

# A development build of libpq asks for a protocol that an older PgBouncer refuses.
local $ENV{PGMAXPROTOCOLVERSION} = '3.0';
my $log = '';
my $pool = IPC::Run::start([ 'pgbouncer', "$folder/pool.ini" ], '>&', \$log, IPC::Run::timeout(600));
END { local $? = 0; $pool->kill_kill if $pool; }
$pool->pump until $log =~ /process up/;

sub pgbench
{
	my ($host, $user, $script, @options) = @_;
	my $file = PostgreSQL::Test::Utils::tempdir() . '/script';
	my $output;

	append_to_file($file, $script);
	return IPC::Run::start([ 'pgbench', '-n', '-f', $file, @options, "host=$host port=$port dbname=postgres user=$user" ],
		'>&', \$output);
}

sub check_outbox
{
	my ($name, $host, $type) = @_;
	my $noted = $read =~ s/^SELECT \* FROM batch ORDER BY id/INSERT INTO seen SELECT 'mailer', id FROM batch/mr
		=~ s/horizon\(\)/horizon()::$type/r;
	my $plain = $noted =~ s/ AND id < ulid_feed_horizon\S+//r =~ s/'mailer'/'plain'/gr;

	sql($node, 'SET client_min_messages = warning; DROP TABLE IF EXISTS outbox, positions, seen;'
		  . $tables =~ s/ ulid / $type /gr =~ s/'0{26}'/'00000000000000000000000000000000'/r
		  . "INSERT INTO positions SELECT 'plain', last FROM positions; CREATE TABLE seen (reader text, id $type);
			GRANT INSERT ON outbox TO app; GRANT SELECT ON outbox TO mailer; GRANT ALL ON positions, seen TO mailer");

	my @runs = (
		pgbench($host, 'app', "BEGIN; $write SELECT pg_sleep(random() / 200); COMMIT;",
			'--client=8', '--transactions=150'),
		pgbench($host, 'mailer', "$noted $plain \\sleep 1 ms", '--client=2', '--transactions=150'));
	ok($_->finish, "$name: no statement fails") for @runs;
	sql($node, "SET ROLE mailer;" . "$noted $plain" x 13);

	is(sql($node, "SELECT count(*), count(DISTINCT id) FROM seen WHERE reader = 'mailer'"),
		'1200|1200', "$name: each row is read once");
	cmp_ok(sql($node, "SELECT count(*) FROM seen WHERE reader = 'plain'"),
		'<', 1200, "$name: a plain reader misses some");
	return;
}

check_outbox('ulid', $node->host, 'ulid');
check_outbox('uuid, through PgBouncer', $folder, 'uuid');

done_testing();
