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

	like(error_of($node, "BEGIN; CREATE PUBLICATION p FOR TABLE $tables[0]; $recipe"),
		qr/other text/, "$name: a publication stops it");
	as_owner(force('FORCE', @tables));
	my $before = schema_of($node);
	like(error_of($node, "SET ROLE owner; $recipe"), qr/42501/, "$name: hidden rows stop it");
	is(schema_of($node), $before, "$name: and nothing has changed");

	my ($lift, $restore) = map { force($_, @tables) } 'NO FORCE', 'FORCE';
	run_beside($name, $recipe =~ s/BEGIN;/BEGIN; $lift/r =~ s/COMMIT;/$restore COMMIT;/r, $write);
	return $before;
}

my ($fees, $replace) = examples('docs/time.md', 'sql', 'Replacing a created_at column');
as_owner($fees . "INSERT INTO fees (id, created_at) SELECT gen_ulid(t), t
	FROM unnest('{2020-01-01, 2021-01-01, 2024-01-01}'::timestamptz[]) t");
my $schema = schema_of($node);
like(error_of($node, "BEGIN; $_->[0]; SET ROLE owner; $replace"), $_->[1], "created_at: stopped by $_->[0]")
  for [ "CREATE UNIQUE INDEX once ON fees (account) WHERE created_at >= '2023-01-01'", qr/broken: index once\n/ ],
  [ "ALTER TABLE fees ADD CONSTRAINT recent CHECK (created_at > '2000-01-01')", qr/broken: constraint recent/ ],
  [ 'CREATE STATISTICS s ON account, created_at FROM fees', qr/broken: statistics object s\n/ ],
  [ 'CREATE TRIGGER t BEFORE UPDATE ON fees FOR EACH ROW WHEN (OLD.* IS DISTINCT FROM NEW.*) '
	  . 'EXECUTE FUNCTION suppress_redundant_updates_trigger()',
	qr/broken: BEFORE trigger t\n/ ],
  [ 'ALTER TABLE fees REPLICA IDENTITY FULL', qr/broken: replica identity\n/ ],
  [ 'CREATE PUBLICATION p FOR ALL TABLES', qr/broken: publication p\n/ ],
  [ 'GRANT SELECT (created_at) ON fees TO PUBLIC', qr/broken: grants/ ],
  [ 'SET ROLE owner; CREATE TABLE child () INHERITS (fees)', qr/broken: child tables\n/ ],
  [ "INSERT INTO fees (created_at) VALUES ('2020-01-01')", qr/times differ/ ],
  [ force('FORCE', 'fees'), qr/42501/ ];
is(schema_of($node), $schema, 'created_at: and nothing has changed');

run_beside('created_at', $replace,
	"INSERT INTO fees (id, created_at) VALUES (gen_ulid('2025-01-01'), '2025-01-01')");
is(sql($node, 'SELECT count(*), min(created_at) FROM fees'),
	'4|2020-01-01 00:00:00+00', 'created_at: every row is there');
like(sql($node, "SET enable_seqscan = off; EXPLAIN SELECT * FROM fees WHERE created_at > now()"),
	qr/Index Cond: \(id >= /, 'created_at: the key serves the new column');
for ($schema)
{
	s/DEFAULT now\(\) NOT NULL/GENERATED ALWAYS AS ((id)::timestamp with time zone) STORED NOT NULL/;
	s/\(account, created_at\)/(account, id)/;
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
	'018eafc1-8435-0cf0-5803-c72d06e78011|2024-04-05 19:34:38.901+00|3',
	'the way out: the rows outlive the extension');

my ($strip) = examples('docs/migration.md', 'sql', 'From prefixed strings');
as_owner(qq{
	DROP TABLE users, posts;
	CREATE TABLE orders (id text PRIMARY KEY DEFAULT 'order_' || gen_ulid()::ulid_lower);
	CREATE TABLE order_lines (order_id text REFERENCES orders ON DELETE CASCADE);
	INSERT INTO orders VALUES ('order_\L$known\E'); INSERT INTO order_lines TABLE orders});
for my $bad ("order_${known}H", "user_$known", "order_$known")
{
	like(error_of($node, "INSERT INTO orders VALUES ('$bad'); $strip"), qr/22P02|23514/, "prefixed: $bad stops it");
	is(sql($node, "DELETE FROM orders WHERE id = '$bad' RETURNING id"), $bad, 'prefixed: and is still there');
}
$schema = run_with_row_security('prefixed', $strip, 'INSERT INTO orders DEFAULT VALUES', qw(orders order_lines));
is(sql($node, "SELECT 'order_' || id, (SELECT count(*) FROM orders) FROM orders JOIN order_lines ON id = order_id"),
	"order_\L$known|2", 'prefixed: a TypeID comes out as it went in');
is( schema_of($node),
	$schema =~ s/(^ +\w*id) text/$1 public.ulid_lower/gmr =~ s/\('order_'.*\)/public.gen_ordered_ulid()/r,
	'prefixed: only types and defaults have changed');

my (undef, $around) = examples('docs/migration.md', 'sql', 'What stops a conversion');
sql($node, 'CREATE ROLE reporting');
as_owner(qq{
	DROP TABLE orders, order_lines;
	CREATE TABLE orders (id text PRIMARY KEY CONSTRAINT id_length CHECK (length(id) = 26), customer_id text);
	CREATE TABLE order_lines (order_id text REFERENCES orders);
	INSERT INTO orders VALUES ('$known', '$known'), (gen_ulid(), gen_ulid());
	INSERT INTO order_lines SELECT id FROM orders;
	CREATE POLICY own_orders ON orders USING (customer_id = current_setting('app.customer'));
	CREATE VIEW order_report WITH (security_invoker = true) AS SELECT id, customer_id FROM orders;
	GRANT SELECT ON order_report TO reporting;}
	  . force('FORCE', 'orders'));
$schema = schema_of($node);

as_owner($around =~ s/COMMIT;/ROLLBACK;/r);
is(schema_of($node), $schema, 'a view and a policy: a dry run changes nothing');
like(error_of($node, 'SET ROLE owner;' . $around =~ s/::ulid\)/::integer)/r),
	qr/42883/, 'a view and a policy: the new policy is mistaken');
is(schema_of($node), $schema, 'a view and a policy: and the old one is still there');

run_beside('a view and a policy', $around, 'INSERT INTO orders VALUES (gen_ulid(), gen_ulid())');
is(as_owner("SET app.customer = '$known'; TABLE order_report"), "$known|$known",
	'a view and a policy: rows stay hidden');
is(sql($node, 'SELECT count(*) FROM orders'), 3, 'a view and a policy: every row is there');
for ($schema)
{
	s/(^ +\w*id) text/$1 public.ulid/gm;
	s/,\n +CONSTRAINT id_length.*//;
	s/(current_setting\('app.customer'::text\))/($1)::public.ulid/;
}
is(schema_of($node), $schema, 'a view and a policy: only the types and the check have changed');

done_testing();
