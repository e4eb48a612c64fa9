# The SQL examples of the manual run, and the reference is complete.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use Test::More;
use UlidTest qw(start_node sql examples);

my $node = start_node('manual');

# These need more set-up, which their own tests give them.
my %tested_elsewhere = map { ("docs/$_.md" => 1) } qw(migration operations);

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

# The procedures of docs/time.md
is( sql($node, q{
		SET timezone = 'Asia/Kathmandu';
		CREATE TABLE "Log" (id ulid) PARTITION BY RANGE (id);
		CREATE TABLE rest PARTITION OF "Log" DEFAULT;
		CALL create_ulid_partitions('"Log"', 'month', '2024-01-31 12:00+00', '2024-03-01 00:00+00');
		CALL create_ulid_partitions('"Log"', 'month', '2024-01-31 12:00+00', '2024-03-01 00:00+00');
		INSERT INTO "Log" SELECT gen_ulid(t)
		FROM generate_series(timestamptz '2024-01-01 00:00+00', '2024-04-01 00:00+00', '24 hours') t;
		CALL drop_ulid_partitions('"Log"', '2024-02-29 23:59:59.999+00');
		SELECT tableoid::regclass::text, count(*) FROM "Log" GROUP BY 1 ORDER BY 2 DESC}, 'time'),
	qq{"Log_20240301"|31\n"Log_20240201"|29\nrest|1},
	'monthly partitions are made in UTC, and only wholly expired ones are dropped');

my $reference = slurp_file('docs/reference.md');
my @names = split /\n/, sql($node, q{
	SELECT proname FROM pg_proc WHERE pronamespace = 'public'::regnamespace
	UNION SELECT opcname FROM pg_opclass WHERE opcintype = 'ulid'::regtype});
is_deeply([ grep { $reference !~ /`$_\b/ } @names ], [], 'the reference names every function and class');

done_testing();
