# Sorts abbreviate ids, and stop when that tells too few of them apart.
use strict;
use warnings;

use Test::More;
use UlidTest qw(start_node error_of);

my $node = start_node('sort');

# How many rows had been abbreviated when the sort last counted its keys
sub abbreviated
{
	my ($id) = @_;
	my @counts = error_of($node, "SET trace_sort = on; SET client_min_messages = log; SET work_mem = '64MB';
		SELECT $id FROM generate_series(1, 50000) n ORDER BY 1 OFFSET 50000") =~ /keys in (\d+) rows/g;

	return $counts[-1] // 0;
}

cmp_ok(abbreviated('md5(n::text)::ulid'), '>', 40000, 'ids that differ early are abbreviated throughout');

my $rows = abbreviated("gen_monotonic_ulid('2024-01-01')");
ok($rows >= 10000 && $rows < 20000, 'ids of one millisecond are abbreviated only until that can be judged');

done_testing();
