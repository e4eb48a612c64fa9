# The SQL examples of the manual run, and the reference is complete.
use strict;
use warnings;

use File::Basename qw(dirname);
use PostgreSQL::Test::Utils;
use Test::More;
use UlidTest qw(start_node sql examples);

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

# The README's psql session, without its prompts and results
my ($session) = examples('README.md', 'psql');
sql($node, 'CREATE DATABASE readme');
like(sql($node, join('', $session =~ /^demo[=(-]> (.*\n)/gm), 'readme'), qr/^[0-7][0-9A-Z]{25}\|/, 'README.md');

like(sql($node, "SET enable_seqscan = off; EXPLAIN SELECT * FROM orders WHERE created_at > now()", 'time'),
	qr/Index Cond: \(id >= /, 'the view that replaces a created_at column uses the key');

# Each link to a page or a heading of the manual leads somewhere.
my @broken;
for my $page (glob '*.md docs/*.md docs/*/*.md')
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
	SELECT proname FROM pg_proc WHERE pronamespace = 'public'::regnamespace
	UNION SELECT opcname FROM pg_opclass WHERE opcintype = 'ulid'::regtype});
is_deeply([ grep { $reference !~ /`$_\b/ } @names ], [], 'the reference names every function and class');

done_testing();
