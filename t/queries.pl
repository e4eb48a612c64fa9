# Generated queries give the same rows on ulids as on a real timestamptz column.
# None fails, and none shows a function a row that a policy or a barrier hides.
#
# $ULID_QUERIES says how many, and $ULID_SEED is the seed of the first.
use strict;
use warnings;

use List::Util qw(min);
use PostgreSQL::Test::Utils;
use Queries qw(generate);
use Test::More;
use UlidTest qw(start_node sql);

my $count = $ENV{ULID_QUERIES} // 2000;
my $first = $ENV{ULID_SEED} // 1;
my $node = start_node('queries', conf => [ 'fsync = off', 'shared_buffers = 128MB' ]);

sub check_queries
{
	my ($database, $last) = @_;
	my ($wrong, $with_rows) = (0, 0);

	sql($node, slurp_file('t/twins.sql'), $database);
	my @times = split /\n/, sql($node, 'SELECT quote_nullable(t) FROM times ORDER BY t', $database);

	for (my $start = $first; $start <= $last; $start += 250)
	{
		my @cases = map { generate($_, @times) } $start .. min($start + 249, $last);
		my @results = split /\n/, sql($node, join("\n", map {
			my $case = $_;
			my $outcome = sub {
				my ($schema, $settings) = @_;
				return sprintf 'outcome(%s)', join ', ', map { "\$q\$$_\$q\$" }
				  $schema, $case->{zone} . $settings, @$case{ $schema, 'arguments', 'ordered', 'cursor' };
			};
			'SELECT ' . $outcome->('tested', $case->{settings}) . ', ' . $outcome->('witness', '') . ';';
		} @cases) . "\nSELECT 'VACUUM ' || name FROM to_vacuum \\gexec", $database);

		for my $i (0 .. $#cases)
		{
			my ($got, $want) = split /\|/, $results[$i];

			$with_rows++ if $want =~ /^\{.+\}/;
			next if $got eq $want || ++$wrong > 3;
			diag join "\n", 'seed ' . ($start + $i), @{ $cases[$i] }{qw(zone settings cursor tested arguments)},
			  "got  $got", "want $want";
		}
	}
	my $tried = $last - $first + 1;
	is($wrong, 0, "$database: $tried queries agree");
	cmp_ok($with_rows, '>=', int($tried / 2), "$database: most find rows");
	return;
}

sql($node, 'CREATE ROLE visitor');
check_queries('postgres', $first + $count - 1);

# Before the update, plans are plain.
sql($node, 'CREATE DATABASE not_updated');
sql($node, "CREATE EXTENSION ulid VERSION '1.2'", 'not_updated');
check_queries('not_updated', $first + min(int($count / 8), 2000));

done_testing();
