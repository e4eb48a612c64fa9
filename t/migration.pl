# The recipes of docs/migration.md, as they stand there.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use Test::More;
use UlidTest qw(start_node sql error_of examples);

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
		CREATE TABLE order_lines (order_id $type REFERENCES orders);
		INSERT INTO orders VALUES ($value);
		INSERT INTO order_lines VALUES ($value)}, $database);
	return;
}

sub check_converted
{
	my ($name, $database) = @_;

	is( sql($node, 'SELECT id, pg_typeof(id), pg_typeof(order_id) FROM orders JOIN order_lines ON id = order_id', $database),
		"$known|ulid|ulid", "$name: the id is kept");
	is( sql($node, "INSERT INTO orders DEFAULT VALUES RETURNING id BETWEEN now() - interval '1 second' AND clock_timestamp()", $database),
		't', "$name: new ids carry the time");
	like(error_of($node, 'INSERT INTO order_lines VALUES (gen_ulid())', $database),
		qr/23503/, "$name: the foreign key holds");
	return;
}

create_tables('uuid', 'gen_random_uuid()', "'018eafc1-8435-0cf0-5803-c72d06e78011'");
my $before = sql($node, $files);
sql($node, examples($page, 'sql', 'From uuid'));
is(sql($node, $files), $before, 'uuid: no table is rewritten');
check_converted('uuid');

my ($find, $convert) = examples($page, 'sql', 'From text or char(26)');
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
sql($node, examples($page, 'sql', 'From bytea'));
check_converted('bytea');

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
