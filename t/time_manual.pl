# The advice of docs/time.md is true: what it says misses the key does, and what
# it gives instead uses the key and finds the same rows.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use Test::More;
use UlidTest qw(start_node sql examples);

my $page = slurp_file('docs/time.md');
my $node = start_node('time_manual', conf => ['enable_seqscan = off']);
my ($events) = examples('docs/time.md', 'sql');

# Rows are ten minutes apart around the dates in the page, and one is in the future.
sql(
	$node, $events . q{
	INSERT INTO events (id)
	SELECT gen_ulid(t) FROM generate_series(timestamptz '2025-12-01', '2026-02-01', '10 min') t;
	INSERT INTO events (id) VALUES (gen_ulid(now() + interval '2 days'));
	ANALYZE events;
	CREATE ROLE reader;
	GRANT SELECT ON events TO reader;
	ALTER TABLE events ENABLE ROW LEVEL SECURITY;
	CREATE POLICY shown ON events USING (tenant IS NULL)});

sub uses_key
{
	my ($role, $query) = @_;

	return sql($node, "SET ROLE $role; EXPLAIN $query") =~ /Index Cond: \(+id /;
}

sub check_table
{
	my ($heading, $role, $expected_rows) = @_;
	my ($section) = $page =~ /^#+ \Q$heading\E\n(.*?)^#/ms;
	my %instead = $section =~ /^\| `(.*?)` \| `(.*?)` \|$/gm;

	is(scalar keys %instead, $expected_rows, "$heading: every row is read");
	for my $condition (sort keys %instead)
	{
		my ($slow, $fast) = map { "SELECT id, tenant FROM events WHERE $_" } $condition, $instead{$condition};

		ok(!uses_key($role, $slow), "$condition misses the key");
		ok(uses_key($role, $fast), "$instead{$condition} uses it");
		is(sql($node, "SET ROLE $role; ($slow EXCEPT $fast) UNION ALL ($fast EXCEPT $slow)"),
			'', 'with the same rows');
	}
	return;
}

check_table('What misses the key', 'NONE', 8);
check_table('Under row security', 'reader', 2);

my ($offices, $lateral) = split /\n\n/, (examples('docs/time.md', 'sql', 'What misses the key'))[0];
sql($node, $offices);
ok(uses_key('NONE', $lateral), 'a zone from a joined table uses the key in a subquery');

like(
	sql(
		$node, q{
		SET plan_cache_mode = force_generic_plan;
		PREPARE listed AS SELECT * FROM events WHERE created_at IN (SELECT unnest($1::timestamptz[]));
		EXPLAIN EXECUTE listed ('{2026-01-02}')}),
	qr/Index Cond: \(+id /,
	'and so does an array from a parameter');

# A query on the generated column calls none of the extension's functions itself.
my $recent = 'SELECT count(*), min(created_at) > now() FROM events WHERE created_at > now()';
sql($node, 'REVOKE EXECUTE ON ALL FUNCTIONS IN SCHEMA public FROM PUBLIC');
is(sql($node, "SET ROLE reader; $recent"), '1|t', 'a role without EXECUTE gets its rows');
sql($node, 'GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA public TO reader');
ok(uses_key('reader', $recent), 'and with EXECUTE it gets the key');

# The advice for a generated time that a parent has overwritten
my ($refresh) = $page =~ /`(UPDATE child SET [^`]*)`/;
is( sql($node, "SET client_min_messages = warning; CREATE TABLE parent (id ulid);
		CREATE TABLE child (at timestamptz GENERATED ALWAYS AS (id::timestamptz) STORED) INHERITS (parent);
		INSERT INTO child VALUES (gen_ulid()); ALTER TABLE parent ADD at timestamptz;
		UPDATE parent SET at = 'epoch'; $refresh; SELECT at = id::timestamptz FROM child"),
	't', 'an overwritten time is worked out again');

done_testing();
