# Generated queries read at most twice the buffers of an indexed timestamptz
# column, and a few, and find as many rows.
#
# $ULID_QUERIES says how many, and $ULID_SEED is the seed of the first.
use strict;
use warnings;

use List::Util qw(min);
use Test::More;
use UlidTest qw(start_node sql);

my $count = $ENV{ULID_QUERIES} // 1000;
my $first = $ENV{ULID_SEED} // 1;
my $node = start_node('buffers',
	conf => [ 'shared_buffers = 128MB', 'max_parallel_workers_per_gather = 0', 'autovacuum = off' ]);
my $stored = 'timestamptz GENERATED ALWAYS AS (id::ulid::timestamptz) STORED';

# Its id's type, its created_at, what it is indexed by, and the design that it is held against
my %designs = (
	plain => [ 'ulid', 'timestamptz', 'created_at' ],
	plain_parted => [ 'ulid', 'timestamptz', 'created_at' ],
	stored => [ 'ulid', $stored, 'id', 'plain' ],
	viewed => [ 'ulid', undef, 'id', 'plain' ],
	lowered => [ 'ulid_lower', $stored, 'id', 'plain' ],
	uuids => [ 'uuid', $stored, 'id', 'plain' ],
	both_indexed => [ 'ulid', $stored, 'id', 'plain' ],
	stored_parted => [ 'ulid', $stored, 'id', 'plain_parted' ]);

# 30,000 rows, one each 5 minutes, all of which ANALYZE reads
sub at { my ($n) = @_; return "to_timestamp(@{[ 1767225600 + 300 * $n ]})"; }

for my $name (sort keys %designs)
{
	my ($type, $column, $key, $baseline) = @{ $designs{$name} };
	my $bound = $baseline ? 'ulid_min' : '';

	sql($node, "CREATE SCHEMA $name; SET search_path = $name, public;
		CREATE TABLE t (id $type, org integer, rank integer, body text" . ($column ? ", created_at $column)" : ')')
	  . ($name =~ /parted/ ? " PARTITION BY RANGE ($key);" . join '', map {
			"CREATE TABLE t_$_ PARTITION OF t
				FOR VALUES FROM ($bound(@{[ at($_ * 3000) ]})) TO ($bound(@{[ at($_ * 3000 + 3000) ]}));"
		} 0 .. 9 : ';')
	  . "INSERT INTO t SELECT make_ulid(at, '0123456789'), n % 20, n * 7919 % 1000, repeat('x', 100)"
	  . ($baseline ? '' : ', at') . "
		FROM generate_series(0, 29999) n, to_timestamp(1767225600 + 300 * n) at;
		CREATE INDEX ON t ($key); CREATE INDEX ON t (org, $key);
		CREATE VIEW e AS SELECT org, rank, body, " . ($column ? '' : 'id::timestamptz AS') . ' created_at FROM t');
}
sql($node, q{
	CREATE STATISTICS uuids.s ON (id::ulid::timestamptz) FROM uuids.t;
	CREATE INDEX ON both_indexed.t (created_at);
	CREATE TABLE marks AS SELECT to_timestamp(1767225600 + 300 * 3500 * n) AS at,
		n % 2 = 0 AS even FROM generate_series(1, 8) n;
	VACUUM ANALYZE;
	CREATE FUNCTION cost_of(schema text, query text) RETURNS text LANGUAGE plpgsql AS $$
	DECLARE
		plan json;
	BEGIN
		EXECUTE 'EXPLAIN (ANALYZE, BUFFERS, TIMING OFF, FORMAT JSON) ' || replace(query, '@', schema || '.e') INTO plan;
		plan := plan -> 0 -> 'Plan';
		RETURN ((plan ->> 'Shared Hit Blocks')::integer + (plan ->> 'Shared Read Blocks')::integer) || ' '
		  || (plan ->> 'Actual Rows');
	END $$});

sub one_of { my @choices = @_; return $choices[ rand @choices ]; }
sub moment { return at(int rand 30000); }

sub condition
{
	my $start = int rand 29000;
	my $window = 'created_at >= ' . at($start) . ' AND created_at < ' . at($start + one_of(1, 20, 300));
	my ($short, $list) = map { join ', ', map { moment() } 0 .. rand $_ } one_of(12, 60), one_of(12, 12, 60, 600);

	return one_of(
		$window, $window, "$window AND org = 3", "($window OR created_at IN ($short))",
		'created_at > ' . at(29900), 'created_at = ' . moment(), 'created_at = (SELECT ' . moment() . ')',
		"created_at IN ($list)", "created_at IN (SELECT unnest(ARRAY[$short]))",
		'created_at IN (SELECT at FROM marks)',
		'(' . join(' OR ', one_of($window, 'created_at = ' . moment()),
			map { 'created_at = ' . moment() } 0 .. rand 3) . ')');
}

sub query
{
	my ($where, $way, $mark) = (condition(), one_of('', 'DESC'), moment());

	# No scan of the key can search for a list of times and also stop after the first few.
	my $is_list = $where =~ /IN \(to_timestamp/;
	my $limit = $is_list ? '' : 'LIMIT 5';

	# A list's bitmap reads the table, so the real column must not do with its index alone.
	my $counted = $is_list ? 'body' : '*';

	return one_of(
		("SELECT * FROM @ WHERE $where") x 3,
		"SELECT count($counted), max(created_at) FROM @ WHERE $where",
		"SELECT * FROM @ WHERE $where ORDER BY created_at $way $limit",
		"SELECT * FROM (TABLE @ UNION ALL TABLE @) u WHERE $where",
		"SELECT created_at::date, count(*) FROM @ WHERE created_at < " . at(1500) . ' GROUP BY 1',
		"SELECT * FROM (SELECT * FROM @ ORDER BY created_at $way) s ORDER BY created_at $way LIMIT 20",
		"SELECT * FROM @ WHERE created_at < $mark ORDER BY created_at DESC, rank LIMIT 20",
		"SELECT created_at FROM @ WHERE org = 4 ORDER BY created_at $way LIMIT 200",
		"SELECT * FROM @ WHERE (org, created_at) > (7, $mark) ORDER BY org, created_at LIMIT 20",
		'SELECT n, (SELECT max(created_at) FROM @ WHERE org = n) FROM generate_series(0, 19) n',
		'SELECT min(created_at), max(created_at) FROM @',
		'SELECT * FROM marks WHERE EXISTS (SELECT FROM @ WHERE created_at = at)',
		'SELECT * FROM (TABLE @ UNION ALL TABLE @) u JOIN marks ON created_at = at',
		"SELECT * FROM marks JOIN @ ON created_at >= at AND created_at < at + interval '1 hour'",
		"SELECT * FROM marks JOIN @ ON even AND created_at = at + interval '1 day' OR NOT even AND created_at = at",
		"SELECT * FROM marks JOIN @ ON created_at = at WHERE at = " . at(3500));
}

my @names = grep { $designs{$_}[3] } sort keys %designs;
my %failures = map { ($_ => []) } @names;
my $compared = 0;

for (my $start = $first; $start < $first + $count; $start += 1000)
{
	my @cases = map { srand $_; [ $_, one_of(@names), query() ] } $start .. min($start + 999, $first + $count - 1);

	# A session's first use of a table reads the catalogs too.
	my @results = split /\n/, sql($node, join '',
		(map { "SELECT FROM cost_of('$_', 'SELECT min(created_at), max(created_at) FROM \@');\n" } sort keys %designs),
		map { "SELECT cost_of('$_->[1]', \$q\$$_->[2]\$q\$),
			cost_of('$designs{ $_->[1] }[3]', \$q\$$_->[2]\$q\$);\n" } @cases);

	for my $result (grep { length } @results)
	{
		my ($seed, $name, $query) = @{ shift @cases };
		my ($got, $want) = map { [ split / / ] } split /\|/, $result;

		$compared++;
		push @{ $failures{$name} }, "seed $seed: buffers and rows @$got, not @$want: $query"
		  if $got->[0] > 2 * $want->[0] + 10 || $got->[1] != $want->[1];
	}
}
is($compared, $count, 'each query ran');
is(join("\n", grep { defined } @{ $failures{$_} }[ 0 .. 4 ]), '', "$_: none reads more") for @names;

done_testing();
