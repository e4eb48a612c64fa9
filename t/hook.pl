# The planner hook beside another, preloaded, and under a catalog at 1.0.
use strict;
use warnings;

use Test::More;
use UlidTest qw(start_node sql build_library);

my $node = start_node('hook', conf => ['enable_seqscan = off']);
my $other = build_library('other_hook');
my $table = 'CREATE TABLE events (id ulid PRIMARY KEY)';
my $explain = "EXPLAIN SELECT * FROM events WHERE id::timestamptz >= '2024-01-01'";

sql($node, $table);

# A hook that comes after ours sees all that ours leaves, and can look up each index.
like(
	sql($node, "LOAD 'ulid'; LOAD '$other'; SET client_min_messages = warning; $explain"),
	qr/Index Cond: \(id >= /,
	'loaded first: the query uses the key');

sql($node, 'CREATE DATABASE not_updated');
sql($node, "CREATE EXTENSION ulid VERSION '1.0'; $table", 'not_updated');

for my $libraries ($other, "$other, ulid")
{
	my $how = $libraries =~ /, ulid/ ? 'preloaded' : 'loaded on demand';

	$node->append_conf('postgresql.conf', "shared_preload_libraries = '$libraries'");
	$node->restart;

	my (undef, $plan, $messages) = $node->psql('postgres', $explain);
	like($plan, qr/Index Cond: \(id >= /, "$how: the first query uses the key");
	like($messages, qr/the other hook ran/, "$how: the earlier hook is called");
	is(join(' ', $messages =~ /the paths hook sees (\w+)/g), 'events_pkey', "$how: it sees only the real index");
	like(sql($node, $explain, 'not_updated'), qr/Filter: /, "$how: a catalog at 1.0 plans as it did");
}

# TimescaleDB calls the function of a simplified condition, and crashes if there is none.
like(($node->psql('postgres', "SELECT FROM events WHERE id >= timestamptz '2024-01-01' AND id < now()"))[2],
	qr/calls ulid_ge\(.*calls ulid_lt_boundary\(/s, 'a rewritten comparison names its function');

# Of four tables, two can hold a time in 2025: the parent and its last child.
sql($node, 'CREATE TABLE chunks (id uuid);' . join '', map {
	"CREATE TABLE chunk_$_ (PRIMARY KEY (id),
		CHECK (id < '@{[ sql($node, qq{SELECT ulid_min('$_-12-31')::uuid}) ]}')) INHERITS (chunks);"
} 2023 .. 2025);
my $chunks = 'EXPLAIN SELECT FROM chunks WHERE id::ulid::timestamptz >= ';
like(($node->psql('postgres', "$chunks '2025-01-01'"))[2], qr/keeps 2 children/,
	'a child whose indexes are taken away is skipped');
like(($node->psql('postgres', "$chunks now()"))[2], qr/calls uuid_ge\(/, "another's node gets a bound to prune by");

like(sql($node, "$explain; DROP EXTENSION ulid CASCADE; DROP TABLE events; CREATE EXTENSION ulid; $table; $explain"),
	qr/Index Cond.*Index Cond/s, 'a session outlives the extension');

my $recent = 'EXPLAIN SELECT * FROM events WHERE id::timestamptz >= now()';
my $remove = "DELETE FROM pg_amop WHERE amoprighttype = 'ulid_boundary'::regtype";
like(sql($node, "$recent; BEGIN; $remove; $recent; ROLLBACK; $recent"),
	qr/Index Cond.*Filter: \(\(id\)::timestamp.*Index Cond/s, 'and forgets an operator that goes');

done_testing();
