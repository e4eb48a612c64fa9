# The recipes of docs/migration.md, as they stand there.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use Test::More;
use UlidTest qw(start_node sql error_of examples wait_for run_pgbench schema_of);

my $page = 'docs/migration.md';
my $node = start_node('migration', init => [ allows_streaming => 'logical' ]);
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

	is( sql($node, "SELECT id, pg_typeof(id), pg_typeof(order_id)
			FROM orders JOIN order_lines ON id = order_id WHERE id = '$known'", $database),
		"$known|ulid|ulid", "$name: the id is kept");
	is( sql($node, "INSERT INTO orders DEFAULT VALUES
			RETURNING id BETWEEN now() - interval '1 second' AND clock_timestamp()", $database),
		't', "$name: new ids carry the time");
	like(error_of($node, 'INSERT INTO order_lines VALUES (gen_ulid())', $database),
		qr/23503/, "$name: the foreign key holds");
	is(sql($node, 'BEGIN; DELETE FROM orders; SELECT count(*) FROM order_lines; ROLLBACK', $database),
		0, "$name: and still cascades");
	return;
}

my ($named, $surveyed, $convert) = examples($page, 'sql', 'Converting');
my ($one_line) = examples($page, 'sql', 'In a migration tool');

# The survey prints what the manual shows.
my ($survey) = examples($page, 'sql', 'Finding the columns');
my ($listing) = examples($page, 'text', 'Finding the columns');
create_tables('char(26)', 'NULL', "'$known'");
sql($node, q{
	TRUNCATE orders, order_lines;
	ALTER TABLE orders ADD customer_id varchar;
	INSERT INTO orders SELECT gen_ulid(), gen_ulid() FROM generate_series(1, 100);
	CREATE TABLE notes AS
	SELECT CASE WHEN n > 2 THEN gen_ulid()::text ELSE 'system' END AS author FROM generate_series(1, 100) n});
my $printed = sql($node, "\\pset format aligned\n\\pset tuples_only off\n\\pset footer off\n$survey");
is($printed =~ s/ +$//gmr, $listing, 'the survey');
sql($node, 'DROP TABLE notes');

create_tables('uuid', 'gen_ordered_ulid()', "'018eafc1-8435-0cf0-5803-c72d06e78011'");
my $before = sql($node, $files);
sql($node, $convert);
is(sql($node, $files), $before, 'uuid: no table is rewritten');
check_converted('uuid');

for my $case ([ 'named columns', $named ], [ 'the survey', $surveyed ], [ 'one line, twice', $one_line x 2 ])
{
	my ($name, $recipe) = @$case;

	create_tables('char(26)', 'gen_ordered_ulid()', "'$known'");
	sql($node, "ALTER TABLE orders ADD customer_id text; UPDATE orders SET customer_id = id; $recipe");
	check_converted($name);
	is(sql($node, 'SELECT DISTINCT pg_typeof(customer_id) FROM orders'), 'ulid', "$name: a column with no foreign key");
}

# Each query in the manual's table fails on a ulid as it was, and gives its old answer once it is changed.
sub query_on
{
	my ($type, $expression) = @_;

	$expression = "ARRAY($expression ORDER BY 1)" if $expression =~ /^SELECT/;
	$expression = "($expression) IS TRUE" if $expression =~ /^id /;
	return "PREPARE q (text) AS SELECT $expression FROM (SELECT '$known'::$type, 'slug'::text OFFSET 0) t (id, ref);"
	  . "EXECUTE q ('" . ($expression =~ /&&/ ? $known : 'slug') . "')";
}

my @changes = grep { /^\| `.*` \| `/ } split /\n/, slurp_file($page) =~ s/.*^## Queries that need//msr;
is(scalar @changes, 7, 'the table of queries is found');
for my $row (@changes)
{
	my ($old, $changed) = $row =~ /`(.*?)`/g;

	like(error_of($node, query_on('ulid', $old)), qr/ERROR/, "$old fails");
	is(sql($node, query_on('ulid', $changed)), sql($node, query_on('text', $old)), "$changed does not");
}
is( sql($node, "SELECT id::text = ref, id = ulid_or_null(ref), id::uuid::text = ref
		FROM (VALUES (ulid '$known', '018eafc1-8435-0cf0-5803-c72d06e78011')) t (id, ref)"),
	'f|t|t', 'a join to UUIDs that are kept as text');

create_tables('bytea', 'gen_ordered_ulid()::bytea', "'\\x018eafc184350cf05803c72d06e78011'");
sql($node, $convert);
check_converted('bytea');

sql($node, 'CREATE DATABASE domain');
sql($node, 'CREATE DOMAIN ulid AS text', 'domain');
create_tables('ulid', 'md5(random()::text)', "'$known'", 'domain');
sql($node, 'ALTER DOMAIN ulid RENAME TO old_ulid; CREATE EXTENSION ulid', 'domain');
like(error_of($node, $convert, 'domain'), qr/2BP01.*is random/s, 'a random default stops it');
my ($new_default) = examples($page, 'sql', 'What stops a conversion');
sql($node, "$new_default\n$convert", 'domain');
check_converted('a domain called ulid', 'domain');

# The old database takes writes throughout the move by replication.
my $new = start_node('converted');
my ($publish, $subscribe) = examples($page, 'sql', 'Without a long lock');
my $writes = 'WITH o AS (INSERT INTO orders DEFAULT VALUES RETURNING id) INSERT INTO order_lines TABLE o;
	DELETE FROM orders WHERE id = (SELECT id FROM orders ORDER BY id DESC OFFSET 5 LIMIT 1) AND random() < 0.3;';
my $rows = "(SELECT md5(string_agg(id::text, '' ORDER BY id::text COLLATE \"C\"))
	FROM (TABLE orders UNION ALL TABLE order_lines) s)";

create_tables('text', 'gen_ordered_ulid()', "'$known'");
sql($node, 'ALTER TABLE order_lines ADD PRIMARY KEY (order_id);
	ALTER TABLE orders ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY');
like(error_of($node, "BEGIN; INSERT INTO orders VALUES (lower(gen_ulid()::text)); $publish"),
	qr/23514/, 'replication: a text that would change stops it');
run_pgbench($node, $writes, '--transactions=200');
sql($node, $publish);
sql($new, schema_of($node, '--no-publications'));
sql($new, $subscribe =~ s/host=old dbname=shop/$node->connstr . ' dbname=postgres'/er);
run_pgbench($node, $writes, '--transactions=200');
wait_for($new, "$rows = '" . sql($node, "SELECT $rows") . "'");
is( schema_of($new, '--table=order*'),
	schema_of($node, '--table=order*') =~ s/id text/id public.ulid/gr =~ s/,\n +CONSTRAINT keeps_text.*//r,
	'replication: with every row there, only the types differ');
sql($new, 'DROP SUBSCRIPTION move');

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
