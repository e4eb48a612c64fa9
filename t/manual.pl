# The SQL examples of the manual run and do what it says, its links lead
# somewhere, and the reference is complete.
use strict;
use warnings;

use File::Basename qw(dirname);
use PostgreSQL::Test::Utils;
use Test::More;
use UlidTest qw(start_node sql error_of examples);

my $node = start_node('manual');
my $reference = slurp_file('docs/reference.md');

# These pages need more set-up, which their own tests give them.
my %tested_elsewhere = map { ("docs/$_.md" => 1) }
  qw(feeds migration operations partitions troubleshooting);

# Each page runs in a database of its own name, which the later tests use.
for my $page (glob 'docs/*.md')
{
	next if $tested_elsewhere{$page};
	next if slurp_file($page) !~ /^```sql/m;

	my ($database) = $page =~ /(\w+)\.md/;
	my $script = join '', examples($page, 'sql');

	sql($node, "CREATE DATABASE \"$database\"");
	sql($node, 'CREATE EXTENSION ulid', $database);
	my ($status, undef, $stderr) = $node->psql($database, $script);
	is($status, 0, $page) or diag $stderr;
}

# The README's psql session gives the plan that it shows.
my ($session) = examples('README.md', 'psql');
my $typed = join '', $session =~ /^demo[=(-]> (.*\n)/gm;
my $shown = join '', $session =~ /^ (.*\n)/gm;
sql($node, 'CREATE DATABASE readme');
is(sql($node, $typed, 'readme') . "\n", $shown, 'README.md');

# A plan for the table "orders", which uses an index if one can serve
sub plan_for
{
	my ($condition, $database) = @_;

	return sql(
		$node, "
		SET enable_seqscan = off;
		EXPLAIN (COSTS OFF) SELECT * FROM orders WHERE $condition", $database);
}

# The reference's table of boundaries shows what EXPLAIN prints.
my ($boundaries) = $reference =~ /^### Boundaries\n(.*?)^## /ms;
my %printed_as = $boundaries =~ /^\| `(id.*?)` \| `(.*?)` \|$/gm;
is(scalar keys %printed_as, 2, 'the reference shows two conditions');
for my $condition (sort keys %printed_as)
{
	like(
		plan_for($condition, 'reference'),
		qr/Index Cond: \(\Q$printed_as{$condition}\E\)/,
		"the plan for $condition");
}

# The reference's search by first characters finds the right number of these.
my ($idiom) = examples('docs/reference.md', 'sql', 'Idioms');
my ($prepare) = $idiom =~ /(PREPARE .*?;)/s;
sql(
	$node, q{
	INSERT INTO orders VALUES
		(repeat('0', 26)), (rpad('01HTQ', 26, 'Z')),
		(rpad('01HTR', 26, '0')), (rpad('7', 26, 'Z'))}, 'reference');

my %matches = ('' => 4, '0' => 3, '01ht' => 2, '01htr' => 1, '01u' => 0);
for my $start (sort keys %matches)
{
	my $found = sql($node, "$prepare EXECUTE search ('$start')", 'reference');
	my @rows = split /\n/, $found;

	is(scalar @rows, $matches{$start}, "the search for '$start'");
}

# A uuid key serves a list in the form that its page advises.
like(
	plan_for(
		"id IN (repeat('0', 26)::ulid::uuid, repeat('1', 26)::ulid::uuid)",
		'uuid'),
	qr/Index Cond/,
	'a list of ids uses a uuid key');

# The plain SQL functions for uuids agree with the type.
my $agreeing = sql(
	$node, q{
	WITH samples (hex) AS (
		SELECT md5(n::text) FROM generate_series(1, 998) n
		UNION ALL VALUES (repeat('0', 32)), (repeat('f', 32)))
	SELECT count(*)
	FROM samples,
		CAST(hex AS uuid) u,
		CAST(u AS ulid) id,
		translate(lower(id::text), '01', 'oL') respelt
	WHERE uuid_to_crockford(u) = id::text
		AND uuid_time(u) = id::timestamptz
		AND uuid_from_crockford(id::text) = u
		AND uuid_from_crockford(u::text) = u
		AND uuid_from_crockford(E' \t' || respelt || E'\r\n') = u
		AND uuid_at(id::timestamptz + '999 us') =
			ulid_min(id::timestamptz)::uuid}, 'uuid');
is($agreeing, 1000, 'plain SQL prints, reads, dates and bounds like the type');

my $distinct = sql(
	$node, q{
	WITH made (u) AS (SELECT new_uuid() FROM generate_series(1, 1000))
	SELECT count(DISTINCT u) FROM made
	WHERE u::text ~ '^.{14}7.{4}[89ab]'
		AND u::ulid BETWEEN now() - interval '1 ms' AND clock_timestamp()},
	'uuid');
is($distinct, 1000, 'plain SQL makes version 7 UUIDs');

my @malformed = ('', '0' x 25, '0' x 27, '8' . '0' x 25, '0' x 25 . 'U');
my @refused = (
	"uuid_at('1969-12-31')",
	"uuid_at('10890-01-01')",
	map { "uuid_from_crockford('$_')" } @malformed);
for my $call (@refused)
{
	like(error_of($node, "SELECT $call", 'uuid'),
		qr/22P02/, "plain SQL refuses $call");
}

# Does the page have a heading for which GitHub makes this anchor?
sub has_anchor
{
	my ($page, $anchor) = @_;

	for my $heading (slurp_file($page) =~ /^#+ (.*)/gm)
	{
		my $made = lc $heading;

		$made =~ s/[^\w -]//g;
		$made =~ tr/ /-/;
		return 1 if $made eq $anchor;
	}
	return 0;
}

sub leads_somewhere
{
	my ($page, $link) = @_;
	my ($file, $anchor) = split /#/, $link;
	my $target = $page;

	$target = dirname($page) . "/$file" if $file;
	return 0 if !-e $target;
	return 1 if !$anchor;
	return has_anchor($target, $anchor);
}

my @broken;
for my $page (glob '*.md docs/*.md')
{
	for my $link (slurp_file($page) =~ /\]\((?!https:)([^)]+)\)/g)
	{
		push @broken, "$page: $link" if !leads_somewhere($page, $link);
	}
}
is_deeply(\@broken, [], 'no link is broken');

# A function is for the server alone if a type, an operator, a class or an
# aggregate depends on it, or if it only implements a cast of ulid_lower.
my @names = split /\n/, sql(
	$node, q{
	SELECT proname FROM pg_proc p
	WHERE pronamespace = 'public'::regnamespace
		AND proname !~ '^ulid_lower_(from|to_)'
		AND NOT EXISTS (
			SELECT FROM pg_depend
			WHERE refobjid = p.oid AND classid <> 'pg_cast'::regclass)
	UNION
	SELECT opcname FROM pg_opclass
	WHERE opcnamespace = 'public'::regnamespace});
my @missing = grep { $reference !~ /`$_\b/ } @names;
is_deeply(\@missing, [],
	'the reference names every class, and every function that is for users');

done_testing();
