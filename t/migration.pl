# The recipes of docs/migration.md, as they stand there.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use Test::More;
use UlidTest qw(start_node sql error_of examples wait_for);

my $page = 'docs/migration.md';
my $node = start_node('migration');
my $known = '01HTQW311N1KR5G0Y75M3EF00H';
my $files = "SELECT pg_relation_filenode('orders'), pg_relation_filenode('order_lines')";

sub create_tables
{
	my ($type, $default, $value, $database) = @_;

	sql($node, qq{
		DROP TABLE IF EXISTS order_lines, orders;
		CREATE TABLE orders (id $type PRIMARY KEY DEFAULT $default);
		CREATE TABLE order_lines (order_id $type REFERENCES orders ON DELETE CASCADE);
		INSERT INTO orders VALUES ($value);
		INSERT INTO order_lines VALUES ($value)}, $database);
	return;
}

sub check_converted
{
	my ($name, $database) = @_;

	is( sql($node, "SELECT id, pg_typeof(id), pg_typeof(order_id) FROM orders JOIN order_lines ON id = order_id WHERE id = '$known'", $database),
		"$known|ulid|ulid", "$name: the id is kept");
	is( sql($node, "INSERT INTO orders DEFAULT VALUES RETURNING id BETWEEN now() - interval '1 second' AND clock_timestamp()", $database),
		't', "$name: new ids carry the time");
	like(error_of($node, 'INSERT INTO order_lines VALUES (gen_ulid())', $database),
		qr/23503/, "$name: the foreign key holds");
	is(sql($node, 'BEGIN; DELETE FROM orders; SELECT count(*) FROM order_lines; ROLLBACK', $database),
		0, "$name: and still cascades");
	return;
}

my ($show, $convert, $find, $rename) = examples($page, 'sql', 'Converting a key');

create_tables('uuid', 'gen_random_uuid()', "'018eafc1-8435-0cf0-5803-c72d06e78011'");
my $before = sql($node, $files);
like(sql($node, $show), qr/\ABEGIN;.*COMMIT;/s, 'the statements can be read first');
sql($node, $convert);
is(sql($node, $files), $before, 'uuid: no table is rewritten');
check_converted('uuid');

for my $type ('text', 'char(26)')
{
	my $odd = 'OIhtqw3LLN1KR5G0Y75M3EF00H';

	create_tables($type, 'md5(random()::text)', "'$odd'");
	sql($node, "INSERT INTO orders VALUES ('$known'), ('pending')");
	is_deeply(
		[ sort map { s/ *\|/|/r } split /\n/, sql($node, $find) ],
		[ "$known|same id as another row", "$odd|same id as another row", 'pending|not a ULID' ],
		"$type: bad rows are found");
	sql($node, "DELETE FROM orders WHERE id <> '$odd'");
	sql($node, $convert);
	check_converted($type);
}

create_tables('bytea', 'uuid_send(gen_random_uuid())', "'\\x018eafc184350cf05803c72d06e78011'");
sql($node, $convert);
check_converted('bytea');

sql($node, 'CREATE DATABASE domain');
sql($node, 'CREATE DOMAIN ulid AS text CHECK (length(VALUE) = 26)', 'domain');
create_tables('ulid', 'md5(random()::text)', "'$known'", 'domain');
sql($node, "$rename $convert", 'domain');
check_converted('a domain called ulid', 'domain');

# Writers go on throughout the short-lock route.  Each adds an order with a line,
# notes it, and changes or deletes an older one.
create_tables('text', 'gen_ulid()', "'$known'");
sql($node, q{
	ALTER TABLE orders ADD n serial UNIQUE, ADD touched integer DEFAULT 0;
	INSERT INTO orders (id) SELECT gen_ulid() FROM generate_series(1, 30000);
	INSERT INTO order_lines SELECT id FROM orders WHERE n > 1;
	CREATE INDEX ON order_lines (order_id);
	CREATE TABLE ledger AS SELECT n, id FROM orders;
	CREATE INDEX ON ledger (n);
	CREATE TABLE stop ()});
my $writes = q{
	BEGIN;
	INSERT INTO orders DEFAULT VALUES RETURNING n, id \gset
	INSERT INTO order_lines (order_id) VALUES (:'id');
	INSERT INTO ledger VALUES (:n, :'id');
	COMMIT;
	UPDATE orders SET touched = touched + 1 WHERE n = :n - 29000;
	WITH gone AS (DELETE FROM orders WHERE n = :n - 15000 AND n % 10 = 0 RETURNING n) DELETE FROM ledger WHERE n IN (TABLE gone);
	SELECT EXISTS (TABLE stop) AS done \gset
	\if :done
	\quit
	\endif
};
my $writer = PostgreSQL::Test::Utils::tempdir() . '/writer.sql';
my $complaints = '';
append_to_file($writer, $writes x 50000);
my @writers = map {
	IPC::Run::start([ 'psql', '-Xq', '-v', 'ON_ERROR_STOP=1', '-f', $writer, $node->connstr('postgres') ], '2>>', \$complaints)
} 1, 2;

wait_for($node, 'count(*) > 30100 FROM ledger');
sql($node, examples($page, 'sql', 'With only a short lock'));
wait_for($node, 'max(n) > ' . sql($node, 'SELECT max(n) + 100 FROM ledger') . ' FROM ledger');
sql($node, 'INSERT INTO stop DEFAULT VALUES');
$_->finish for @writers;

is($complaints, '', 'short lock: no write fails');
is( sql($node, q{
		SELECT count(*) > 30000, count(*) FILTER (WHERE l.id IS NULL OR o.id IS NULL OR order_id IS NULL)
		FROM ledger l FULL JOIN orders o ON l.n = o.n AND l.id = o.id::text FULL JOIN order_lines ON order_id = o.id}),
	't|0', 'short lock: every order and line is there, with its id');
check_converted('short lock');

# The other extensions are not packaged.  A dump shows only their names and
# that their operators are in public, so ours is dressed up to match.
my ($script) = examples($page, 'sh', 'From pgx_ulid or pg-ulid');
my $folder = PostgreSQL::Test::Utils::tempdir();
for my $name ('pgx_ulid', 'ulid')
{
	my $text = 'OPERATOR(public.=)';

	sql($node, "CREATE DATABASE old_$name; CREATE DATABASE new_$name");
	sql($node, qq{
		CREATE EXTENSION ulid;
		UPDATE pg_extension SET extname = '$name' WHERE extname = 'ulid';
		UPDATE pg_operator SET oprnamespace = 'public'::regnamespace WHERE oid >= 16384;
		CREATE EXTENSION citext}, "old_$name");
	create_tables('ulid', 'gen_ulid()', "'$known'", "old_$name");
	sql($node, qq{
		CREATE TABLE notes AS SELECT '$text'::citext AS note;
		CREATE INDEX ON orders (id) WHERE id > '$known';
		CREATE VIEW report AS SELECT note, ulid_to_timestamp(id) FROM orders, notes
		WHERE id <= '$known' AND note = '\L$text\E'}, "old_$name");

	local @ENV{qw(OLD NEW)} = map { $node->connstr("${_}_$name") } qw(old new);
	command_ok([ 'sh', '-c', "cd '$folder'\n$script" ], "$name: dump and restore");
	is(sql($node, 'TABLE report', "new_$name"), "$text|2024-04-05 19:34:38.901",
		"$name: views, data and other extensions' operators are intact");
	check_converted($name, "new_$name");
}

done_testing();
