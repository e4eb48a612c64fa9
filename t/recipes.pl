# The manual's recipes that change a column, run by a plain owner under row security, beside a writer.
use strict;
use warnings;

use Session;
use Test::More;
use UlidTest qw(start_node sql error_of examples schema_of);

my $node = start_node('recipes');
my ($owner, $other) = map { Session->new($node) } 1, 2;
my $known = '01HTQW311N1KR5G0Y75M3EF00H';

sql($node, 'CREATE ROLE owner; GRANT CREATE ON SCHEMA public TO owner');
$owner->ask('SET ROLE owner');

sub as_owner
{
	my ($statements) = @_;

	return sql($node, "SET ROLE owner; $statements");
}

sub force
{
	my ($word, @tables) = @_;

	return join '', map { "ALTER TABLE $_ ENABLE ROW LEVEL SECURITY, $word ROW LEVEL SECURITY;" } @tables;
}

sub run_beside
{
	my ($name, $recipe, $write) = @_;

	is($other->ask("BEGIN; $write"), '', "$name: a writer is open");
	$owner->block($recipe);
	$other->ask('COMMIT');
	is($owner->result, '', "$name: the recipe waits for it, and runs");
	return;
}

# A recipe that adds a foreign key, whose check would not see the hidden rows
sub run_with_row_security
{
	my ($name, $recipe, $write, @tables) = @_;

	as_owner(force('FORCE', @tables));
	my $before = schema_of($node);
	like(error_of($node, "SET ROLE owner; $recipe"), qr/42501/, "$name: hidden rows stop it");
	is(schema_of($node), $before, "$name: and nothing has changed");

	my ($lift, $restore) = map { force($_, @tables) } 'NO FORCE', 'FORCE';
	run_beside($name, $recipe =~ s/BEGIN;/BEGIN; $lift/r =~ s/COMMIT;/$restore COMMIT;/r, $write);
	return $before;
}

my ($fees, $compare, $list, $replace) = examples('docs/time.md', 'sql', 'Replacing a created_at column');
as_owner($fees . q{
	INSERT INTO fees (id, code, created_at) SELECT gen_ulid(t), 1, t FROM unnest('{2020-01-01, 2021-01-01, 2024-01-01}'::timestamptz[]) t;
	ALTER TABLE fees ADD CONSTRAINT recent CHECK (created_at > '2000-01-01'), ADD CONSTRAINT once UNIQUE (code, created_at);
	CREATE STATISTICS fees_stats ON code, created_at FROM fees});
is(as_owner($compare), '00:00:00|00:00:00', 'created_at: the times are compared');
is(join(' ', as_owner($list) =~ /^\w+(?: object)? (\w+).*\|(?:CHECK|UNIQUE|CREATE)/gm),
	'once recent fees_by_account fees_by_time fees_new_codes fees_stats', 'created_at: all that would go is listed, with its definition');
as_owner('ALTER TABLE fees DROP CONSTRAINT recent, DROP CONSTRAINT once; DROP STATISTICS fees_stats;' . force('FORCE', 'fees'));
like(error_of($node, "SET ROLE owner; $compare"), qr/42501/, 'created_at: hidden rows stop the comparison');

my $schema = schema_of($node);
run_beside('created_at', $replace, 'INSERT INTO fees (code) VALUES (2)');
is(sql($node, 'SELECT count(*), min(created_at) FROM fees'), '4|2020-01-01 00:00:00+00', 'created_at: every row is there');
like(error_of($node, 'INSERT INTO fees (code) VALUES (1)'), qr/23505/, 'created_at: the unique index still refuses');
is(error_of($node, "INSERT INTO fees (id, code) VALUES (gen_ulid('2023-09-11 23:59:59.999Z'), 1)"), '', 'created_at: and no more than it did');
like(sql($node, "SET enable_seqscan = off; EXPLAIN SELECT * FROM fees WHERE created_at > now()"),
	qr/Index Cond: \(id >= /, 'created_at: the key serves the new column');
for ($schema)
{
	s/DEFAULT now\(\) NOT NULL/GENERATED ALWAYS AS ((id)::timestamp with time zone) STORED NOT NULL/;
	s/CREATE INDEX fees_by_time .*\n//;
	s/\(account, created_at\)/(account, id)/;
	s/created_at >= ('.*zone)/id >= public.ulid_min($1)/;
}
is(schema_of($node), $schema, 'created_at: only what the recipe names has changed');

my ($users, $functions, $leave) = examples('docs/uuid.md', 'sql', 'The way out');
as_owner("DROP TABLE fees; $users $functions INSERT INTO users VALUES ('$known'); INSERT INTO posts VALUES ('$known')");
my $files = "SELECT pg_relation_filenode('users'), pg_relation_filenode('posts')";
my $files_before = sql($node, $files);
$schema = run_with_row_security('the way out', $leave, 'INSERT INTO users DEFAULT VALUES', qw(users posts));
is(sql($node, $files), $files_before, 'the way out: no table is rewritten');
for ($schema)
{
	s/public\.ulid/uuid/g;
	s/gen_ordered_ulid/new_uuid/;
	s/GENERATED ALWAYS .* STORED/DEFAULT now()/;
}
is(schema_of($node), $schema, 'the way out: only types and defaults have changed');
is( sql($node, q{
		BEGIN; DROP EXTENSION ulid; INSERT INTO users DEFAULT VALUES;
		SELECT id, created_at, (SELECT count(*) FROM users) FROM users JOIN posts ON id = user_id; ROLLBACK}),
	'018eafc1-8435-0cf0-5803-c72d06e78011|2024-04-05 19:34:38.901+00|3', 'the way out: the rows outlive the extension');

my ($strip) = examples('docs/migration.md', 'sql', 'From prefixed strings');
as_owner(qq{
	DROP TABLE users, posts;
	CREATE TABLE orders (id text PRIMARY KEY DEFAULT 'order_' || gen_ulid());
	CREATE TABLE order_lines (order_id text REFERENCES orders ON DELETE CASCADE);
	INSERT INTO orders VALUES ('order_\L$known\E'); INSERT INTO order_lines TABLE orders});
for my $bad ("order_${known}H", "user_$known")
{
	like(error_of($node, "INSERT INTO orders VALUES ('$bad'); $strip"), qr/22P02/, "prefixed: $bad stops it");
	is(sql($node, "DELETE FROM orders WHERE id = '$bad' RETURNING id"), $bad, 'prefixed: and is still there');
}
$schema = run_with_row_security('prefixed', $strip, 'INSERT INTO orders DEFAULT VALUES', qw(orders order_lines));
is(sql($node, "SELECT 'order_' || lower(id::text), (SELECT count(*) FROM orders) FROM orders JOIN order_lines ON id = order_id"),
	"order_\L$known|2", 'prefixed: a TypeID comes out as it went in');
is(schema_of($node), $schema =~ s/(^ +\w*id) text/$1 public.ulid/gmr =~ s/\('order_'.*\)/public.gen_ordered_ulid()/r,
	'prefixed: only types and defaults have changed');

done_testing();
