# A feed's lease is an ordinary sequence of the user's.
use strict;
use warnings;

use Session;
use Test::More;
use UlidTest qw(start_node sql error_of);

my $node = start_node('feed_lease');
my @calls = ('gen_feed_ulid()', 'ulid_feed_horizon()');
my $create = 'CREATE SEQUENCE IF NOT EXISTS public.ulid_feed_lease MINVALUE 0;';
my $is_ahead = q{SELECT ulid_epoch_ms(gen_feed_ulid())
	< pg_sequence_last_value(to_regclass('ulid_feed_lease'))};

is(sql($node, 'SELECT count(*) FROM pg_class WHERE oid >= 16384'),
	0, 'the extension makes no relation');

for my $case (
	[ '', 'needs the sequence' ],
	[ 'CREATE TABLE ulid_feed_lease ()', 'not a sequence' ],
	[ 'CREATE UNLOGGED SEQUENCE ulid_feed_lease MINVALUE 0', 'unlogged' ],
	[ 'CREATE SEQUENCE ulid_feed_lease AS integer MINVALUE 0', 'narrow' ],
	[ 'CREATE SEQUENCE ulid_feed_lease MINVALUE 9000000000000', 'narrow' ])
{
	my ($setup, $reason) = @$case;

	like(
		error_of($node, "BEGIN; $setup; SELECT $_"),
		qr/55000: .*$reason.*HINT: .*\Q$create\E/s,
		"$_ fails with the hint: $reason") for @calls;
}

sql($node, "CREATE ROLE keeper; CREATE ROLE app; $create
	ALTER SEQUENCE ulid_feed_lease OWNER TO keeper;
	CREATE SCHEMA app AUTHORIZATION app;
	CREATE TABLE app.outbox (id ulid DEFAULT gen_feed_ulid());
	CREATE VIEW app.poll AS
		SELECT count(*) FROM app.outbox WHERE id < ulid_feed_horizon();
	GRANT ALL ON app.outbox, app.poll TO app;
	REVOKE ALL ON SCHEMA public FROM PUBLIC");
is( sql($node, 'SET ROLE app; INSERT INTO app.outbox DEFAULT VALUES;
		TABLE app.poll; SELECT current_user'),
	"1\napp",
	'a role needs no privilege on the sequence or its schema');

like(
	error_of($node, 'BEGIN; REVOKE SELECT, USAGE ON ulid_feed_lease FROM keeper;
		SELECT gen_feed_ulid()'),
	qr/42501/,
	'a lease that its owner may not read is not overwritten');

# A session notices what happens to the sequence after it has used it.
my $writer = Session->new($node);
my $cleaner = Session->new($node);

is($writer->ask($is_ahead), 't', 'the lease is ahead of the ids');

# The lock makes the renewal fail, as a cancel could.
my $failing = Session->new($node);

$cleaner->ask("SELECT setval('ulid_feed_lease', 0);
	BEGIN; ALTER SEQUENCE ulid_feed_lease CACHE 1");
like(
	$failing->ask('BEGIN; SET LOCAL lock_timeout = 10;
		SAVEPOINT s; SELECT gen_feed_ulid(); ROLLBACK TO s'),
	qr/55P03/, 'a renewal fails in a savepoint');
$cleaner->ask('COMMIT');
is(error_of($node, "SET lock_timeout = '5s'; $is_ahead"),
	'', 'and holds up no other writer');
$failing->ask('ROLLBACK');

$cleaner->ask('ALTER SEQUENCE ulid_feed_lease SET UNLOGGED');
like($writer->ask($is_ahead), qr/unlogged/, 'it is made unlogged');

$cleaner->ask("BEGIN; DROP SEQUENCE ulid_feed_lease; $create");
$writer->block($is_ahead);
$cleaner->ask('COMMIT');
is($writer->result, 't', 'it is replaced while a writer waits');

$cleaner->ask('DROP SEQUENCE ulid_feed_lease');
like($writer->ask($is_ahead), qr/needs the sequence/, 'it is dropped');

is( sql($node, "SET client_min_messages = warning;
		DROP EXTENSION ulid CASCADE; $create CREATE EXTENSION ulid; $is_ahead"),
	't',
	'the extension installs beside a sequence that is there already');

# Updates from 1.2.  The release test has those from the released 1.3.
sql($node, 'CREATE ROLE owner; CREATE DATABASE old OWNER owner');
my $old = "BEGIN; CREATE EXTENSION ulid VERSION '1.2';";
my $update = q{ALTER EXTENSION ulid UPDATE;
	SELECT relowner::regrole FROM pg_class WHERE relname = 'ulid_feed_lease';};

is(sql($node, "$old $update", 'old'), '', 'no feed gets no sequence');
is( sql($node, "$old $create ALTER SEQUENCE ulid_feed_lease OWNER TO keeper;
		$update $is_ahead", 'old'),
	"keeper\nt",
	"the update leaves a user's sequence alone");

is( sql($node, "$old CREATE TABLE outbox (id ulid DEFAULT gen_feed_ulid());
		INSERT INTO outbox DEFAULT VALUES; COMMIT; $update $is_ahead", 'old'),
	"owner\nt",
	"a feed works before the update, which gives the database's owner one");

sql($node, $update, 'old');
is( sql($node, "SELECT count(*) FROM pg_init_privs
		WHERE objoid = 'ulid_feed_lease'::regclass", 'old'),
	0, 'it has no initial privileges, which a dump would rely on');

# Nobody can create a sequence in pg_catalog.
sql($node, 'CREATE DATABASE system');
is( error_of($node, "CREATE EXTENSION ulid SCHEMA pg_catalog VERSION '1.2';
		CREATE TABLE outbox (id ulid DEFAULT gen_feed_ulid());
		$update INSERT INTO outbox DEFAULT VALUES", 'system'),
	'', 'a feed in pg_catalog survives the update');
like(
	error_of($node, "DROP SEQUENCE ulid_feed_lease; $is_ahead", 'system'),
	qr/HINT: .*\Q$create\E/, 'and keeps its lease in public');

done_testing();
