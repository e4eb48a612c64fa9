# Installing the extension changes no expression that has no ulid in it.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use Test::More;
use UlidTest qw(start_node sql);

my $node = start_node('sweep');

sql($node, slurp_file('t/sweep.sql'));
is(sql($node, 'SELECT count(*) > 50000, count(DISTINCT installed) > 1000 FROM outcomes'),
	't|t', 'many are tried, and many are valid');
is(sql($node, "SELECT expression FROM changes WHERE absent <> 'error'"), '', 'none that was valid changes');

# Four operators, either way round
my @pairs;
for my $string (qw(bpchar text varchar))
{
	push @pairs, join '|', (sort { $a cmp $b } $string, $_), 8 for qw(date timestamp timestamptz);
}
is_deeply(
	[ sort split /\n/, sql($node, 'SELECT least(a, b), greatest(a, b), count(*) FROM changes GROUP BY 1, 2') ],
	[ sort @pairs ],
	'the one side effect: a string ordered against a time is read as a ulid');

done_testing();
