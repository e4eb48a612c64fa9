# The SQL examples of the manual run, and the reference is complete.
use strict;
use warnings;

use File::Basename qw(dirname);
use PostgreSQL::Test::Utils;
use Test::More;
use UlidTest qw(start_node sql error_of examples);

my $node = start_node('manual');

# These need more set-up, which their own tests give them.
my %tested_elsewhere = map { ("docs/$_.md" => 1) } qw(feeds migration operations partitions troubleshooting);

for my $page (grep { slurp_file($_) =~ /^```sql/m && !$tested_elsewhere{$_} } glob 'docs/*.md')
{
	my ($database) = $page =~ /(\w+)\.md/;
	my $script = join '', examples($page, 'sql');

	sql($node, "CREATE DATABASE \"$database\"");
	sql($node, 'CREATE EXTENSION ulid', $database);
	my ($status, undef, $stderr) = $node->psql($database, $script);
	is($status, 0, $page) or diag $stderr;
}

# The README's psql session gives the plan that it shows.
my ($session) = examples('README.md', 'psql');
my $plan = join '', $session =~ /^ (.*\n)/gm;
sql($node, 'CREATE DATABASE readme');
is(sql($node, join('', $session =~ /^demo[=(-]> (.*\n)/gm), 'readme') . "\n", $plan, 'README.md');

my $search = (examples('docs/reference.md', 'sql', 'Idioms'))[0] =~ s/.*(PREPARE .*?;).*/$1/sr;
is( sql($node, "BEGIN; INSERT INTO orders VALUES (repeat('0', 26)), (rpad('01HTQ', 26, 'Z')), (rpad('01HTR', 26, '0')), (rpad('7', 26, 'Z'));
		$search EXECUTE search ('$_->[0]')", 'reference') =~ tr/\n// + 1,
	$_->[1], "the search for '$_->[0]'")
  for [ '', 4 ], [ '01ht', 2 ], [ '0', 3 ], [ '01htr', 1 ];

# The plain SQL functions for uuids agree with the type.
is( sql($node, q{
		SELECT count(*), count(*) FILTER (WHERE uuid_to_crockford(u) = id::text AND uuid_time(u) = id::timestamptz
			AND uuid_from_crockford(id::text) = u AND uuid_from_crockford(u::text) = u
			AND uuid_from_crockford(E' \t' || translate(lower(id::text), '01', 'oL') || E'\r\n') = u
			AND uuid_at(id::timestamptz + '999 us') = ulid_min(id::timestamptz)::uuid)
		FROM (SELECT md5(n::text) FROM generate_series(1, 998) n UNION ALL VALUES (repeat('0', 32)), (repeat('f', 32))) s (hex),
			CAST(hex AS uuid) u, CAST(u AS ulid) id}, 'uuid'),
	'1000|1000', 'plain SQL prints, reads, dates and bounds as the type does');
is( sql($node, "SELECT count(DISTINCT u), bool_and(u::text ~ '^.{14}7.{4}[89ab]' AND u::ulid BETWEEN now() - interval '1 ms' AND clock_timestamp())
		FROM (SELECT new_uuid() FROM generate_series(1, 1000)) s (u)", 'uuid'),
	'1000|t', 'plain SQL makes version 7 UUIDs');
like(error_of($node, "SELECT $_", 'uuid'), qr/22P02/, "plain SQL refuses $_")
  for "uuid_at('1969-12-31')", "uuid_at('10890-01-01')", map { "uuid_from_crockford('$_')" } '', '0' x 25, '0' x 27, '8' . '0' x 25, '0' x 25 . 'U';

# Each link to a page or a heading of the manual leads somewhere.
my @broken;
for my $page (glob '*.md docs/*.md')
{
	for my $link (slurp_file($page) =~ /\]\((?!https:)([^)]+)\)/g)
	{
		my ($file, $anchor) = split /#/, $link;
		my $target = $file ? dirname($page) . "/$file" : $page;

		push @broken, "$page: $link"
		  if !-e $target
		  || $anchor && !grep { $anchor eq lc s/[^\w -]//gr =~ tr/ /-/r } slurp_file($target) =~ /^#+ (.*)/gm;
	}
}
is_deeply(\@broken, [], 'no link is broken');

my $reference = slurp_file('docs/reference.md');
my @names = split /\n/, sql($node, q{
	SELECT proname FROM pg_proc p WHERE pronamespace = 'public'::regnamespace
		AND NOT EXISTS (SELECT FROM pg_depend WHERE refobjid = p.oid AND classid <> 'pg_cast'::regclass) AND proname !~ '^ulid_lower_(from|to_)'
	UNION SELECT opcname FROM pg_opclass WHERE opcnamespace = 'public'::regnamespace});
is_deeply([ grep { $reference !~ /`$_\b/ } @names ], [], 'the reference names every class, and every function that is not for the server alone');

done_testing();
