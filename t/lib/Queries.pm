# Random queries over the tables of t/twins.sql.
#
# In a query, {this|that} is spelt "this" on ulids and "that" on their twins.
package Queries;

use strict;
use warnings;

use Exporter 'import';

our @EXPORT_OK = qw(generate);

my @times;

# Some lists of choices are long, so they are not copied.
sub one_of { return $_[ rand @_ ]; }    ## no critic (RequireArgUnpacking)
sub call_one_of { my @choices = @_; return one_of(@choices)->(); }

sub local_table
{
	return one_of(qw(heap btree btree tenant pairs gist gin domain parted parted brin multi partial expression
		  stored stored stored_indexed stored_parted odd_parted uuids uuids uuids_brin uuids_stored uuids_parted
		  lower lower_brin lower_parted nested guarded guarded guarded_cast guarded_parted
		  guarded_brin keyed hashed backfilled backfilled churned));
}

sub table { return rand() < 0.02 ? 'far_parted' : local_table(); }
sub literal { return one_of(@times) . '::timestamptz'; }

# A timestamptz; it may use these other relations.
sub instant
{
	my @others = @_;

	return one_of(@others) . '.ts' if @others && rand() < 0.6;
	return one_of(
		literal(), literal(), literal(), '$1', '$1', '$2', '(SELECT $2)', 'volatile($1)',
		"(now() - interval '1 day')", 'current_date', '(SELECT ' . literal() . ')',
		literal() . '::date', literal() . '::timestamp', '$1::timestamp',
		'(SELECT max(ts) FROM spans WHERE n < ' . int(rand 9) . ')');
}

sub either_way
{
	my ($this, $op, $that) = @_;

	return rand() < 0.7 ? "$this $op $that" : "$that $op $this";
}

sub inequality { return one_of(qw(< <= >= >)); }

sub with_operator
{
	my ($row, @others) = @_;
	my $id = "{$row.id|$row.at}";

	return one_of(
		(either_way($id, inequality(), instant(@others))) x 5,
		"$id BETWEEN " . instant(@others) . ' AND ' . instant(@others),
		"since($id, " . instant(@others) . ')',
		"$id " . inequality() . " (SELECT min(ts) FROM spans WHERE n > $row.g)",
		"$id " . inequality() . " $row.ts");
}

# A time of a row's id, or its twin
sub cast
{
	my ($row, $column) = @_;
	my %casts = (
		at => [ "$row.id::timestamptz", "$row.id::timestamptz(" . one_of(3, 6) . ')' ],
		utc => [ "$row.id::timestamp", "$row.id::timestamp(" . one_of(3, 6) . ')' ],
		ms => ["ulid_epoch_ms($row.id)"]);

	$column //= one_of(qw(at at utc ms));
	return $column eq 'at' ? "$row.made" : "$row.made_utc" if $column ne 'ms' && rand() < 0.5;
	return "{$row.id::timestamptz(2)|$row.at::timestamptz(2)}" if $column eq 'at' && rand() < 0.04;
	return '{' . one_of(@{ $casts{$column} }) . "|$row.$column}";
}

# The last three are NULL, though the planner cannot tell.
sub zone
{
	return one_of(
		"'UTC'", "'America/Havana'", "'Pacific/Apia'", "current_setting('timezone')", "(SELECT 'Asia/Tokyo')",
		"current_setting('app.zone', true)", '(SELECT NULL)', '(SELECT kind FROM spans WHERE n < 0)');
}

# The forms that only imply a range of ids
sub with_implied
{
	my ($row, @others) = @_;
	my ($time, $this, $op) = (cast($row, 'at'), instant(@others), inequality());
	my $zone = zone();
	my $day = one_of("${time}::date", cast($row, 'utc') . '::date', "($time AT TIME ZONE $zone)::date");
	my $id = one_of(
		qw(00000000-0000-0000-0000-000000000000 018cc777-d000-8080-8080-808080808080
		  ffffffff-ffff-ffff-ffff-ffffffffffff));

	return one_of(
		(either_way("($time, $row.n)", $op, "($this, 50)")) x 2,
		("($time " . substr($op, 0, 1) . " $this OR $time = " . one_of($this, $this, instant(@others))
		  . " AND $row.n $op 50)") x 2,
		"$time " . one_of('', '', 'NOT ') . 'IN ('
		  . join(', ', map { one_of(literal(), literal(), instant(@others)) } 0 .. rand 4) . ')',
		"$time " . one_of('=', '=', $op) . one_of(' ANY', ' ANY', ' ALL') . ' (ARRAY[' . literal() . ', '
		  . literal() . '])',
		"$time IN (" . join(', ', map { literal() } 0 .. 40) . ')',
		(one_of(cast($row), $day) . one_of(' IS NULL', ' IS NOT NULL')) x 2,
		one_of("($day, $row.n) $op (($this)::date, 50)", "($row.g, $day) $op (2, ($this)::date)"),
		(either_way($day, one_of('=', '=', $op), "($this)::date")) x 3,
		either_way($day, one_of('=', $op), one_of($this, "($this)::timestamp")),
		"$time = ANY (" . one_of('ARRAY(SELECT ts FROM spans)', 'ARRAY[$1, $2]',
			'(SELECT array_agg(t) FROM times)::timestamptz[]') . ')',
		either_way("($row.g, $time)", $op, "(2, $this)"),
		one_of("($row.n, $time) $op (50, $this)", "($row.id, $time) $op ('$id', $this)"),
		"$day IN (" . literal() . '::date, current_date)',
		either_way("$row.id", one_of('=', $op), one_of("'$id'", "(SELECT '$id'::{ulid|uuid})")));
}

sub with_cast
{
	my ($row, @others) = @_;
	my $op = one_of(qw(< <= = = >= > <>));
	my $far = one_of("date '5874897-12-31'", "date '4713-01-01 BC'", "timestamp '294276-12-31 23:59'");
	my $number = one_of(
		qw(-1 0 1 0::smallint 946684800000 1704153600000 281474976710655 281474976710656 9223372036854775807 0.5),
		'(SELECT 1704153600000)', map { "$_.n" } @others);
	my @ids = grep { $_ ne 's' } @others;

	return one_of(
		(either_way(cast($row, 'at'), $op, instant(@others))) x 4,
		either_way(cast($row, 'at'), $op, one_of($far, @times[ 1 .. 3 ], "$row.ts")),
		either_way(cast($row, 'utc'), $op, one_of($far, instant(@others), instant(@others) . '::timestamp')),
		either_way(cast($row, 'ms'), $op, $number),
		cast($row, 'at') . ' BETWEEN ' . instant(@others) . ' AND ' . instant(@others),
		cast($row, 'at') . " $op (SELECT min(ts) FROM spans WHERE n > " . one_of($row, @others) . '.n)',
		map { either_way(cast($row, 'at'), $op, cast($_, 'at')) } @ids);
}

sub comparison { my @rows = @_; return one_of(\&with_operator, \&with_cast, \&with_implied)->(@rows); }

sub condition
{
	my ($depth, @rows) = @_;
	my $part = sub { return '(' . condition($depth - 1, @rows) . ')'; };

	return comparison(@rows) if $depth == 0 || rand() < 0.35;
	return call_one_of(
		(sub { $part->() . ' AND ' . $part->() }) x 3,
		(sub { $part->() . ' OR ' . $part->() }) x 2,
		sub { 'NOT ' . $part->() },
		sub { $part->() . ' IS ' . one_of('TRUE', 'NOT FALSE', 'NULL', 'NOT TRUE') },
		sub { 'CASE WHEN ' . $part->() . ' THEN ' . $part->() . ' ELSE ' . $part->() . ' END' },
		sub { one_of("spy($rows[0].g)", "1 / ($rows[0].g + 1) >= 0") . ' AND ' . $part->() },
		sub { one_of('$1 > $2', map { "$_.n > 3" } @rows) . ' AND ' . $part->() . ' OR ' . $part->() },
		sub { "($rows[0].g::text = '1' OR $rows[0].g::text = '2') AND " . $part->() },
		sub { "$rows[0].g = 1 " . one_of('AND ', 'OR ') . $part->() });
}

sub filter { my @rows = @_; return '(' . condition(2, @rows) . ')'; }

sub source
{
	my ($alias) = @_;

	return call_one_of(
		(\&table) x 8,
		sub { 'barrier' },
		sub { '(SELECT * FROM ' . table() . ' z WHERE ' . filter('z') . one_of(')', ' OFFSET 0)') },
		sub { '(SELECT * FROM ' . table() . ' UNION ALL SELECT * FROM ' . table() . ')' }) . " $alias";
}

# The server itself mishandles negated keys, and keys that fold to the same
# expression, so there is one plain key.
sub grouping_sets
{
	my $time = one_of(literal(), '$1', 'current_date', 'a.ts');
	my $plain = '{a.id|a.at} ' . inequality() . " $time";
	my $key = one_of("($plain)", "(($plain) = true)", "(false OR $plain)", "since({a.id|a.at}, $time)");
	my $sets = one_of("ROLLUP ($key)", "CUBE (a.g, $key)", "GROUPING SETS ((a.g), ($key), ())");

	return "SELECT $key, $key AND count(*) > 1, count(*) FROM " . source('a') . ' WHERE ' . filter('a')
	  . " GROUP BY $sets" . one_of('', " HAVING $key", " HAVING $key AND count(*) > 0", " HAVING $key IS NULL");
}

# A view's created_at, perhaps on the nullable side of a join or under grouping sets
sub through_view
{
	my $view = '(SELECT n, g, ' . cast('z', 'at') . ' AS made FROM ' . source('z') . ') v';
	my $twice = one_of(qw(parted stored_parted uuids_parted keyed));
	my $test = sub { either_way('v.made', one_of(qw(< <= = >= >)), instant(@_)) };

	return one_of(
		"SELECT made, count(*) FROM $view WHERE " . $test->() . ' GROUP BY ROLLUP (made)',
		"SELECT s.n, made, count(*) FROM spans s LEFT JOIN $view ON " . $test->('s')
		  . ' WHERE s.n = 1 OR ' . $test->('s') . one_of(' GROUP BY CUBE (1, 2)', ' GROUP BY 1, 2'),
		"SELECT s.n, v.n FROM spans s FULL JOIN $view ON made = s.ts WHERE made IS NULL OR " . $test->(),
		"SELECT count(*) FROM (SELECT n, " . cast('z', 'at') . " AS made FROM $twice z) v JOIN $twice b"
		  . ' ON b.n = v.n - 20 WHERE ' . $test->() . ' GROUP BY ROLLUP (v.n > 0)',
		"SELECT s.n FROM spans s WHERE ts IN (SELECT made FROM $view)");
}

# The result shows the sort keys alone, so that ties cannot tell the twins apart.
sub ordering
{
	my $time = cast('a');
	my $way = sub { one_of('', ' DESC', ' DESC', ' NULLS FIRST', ' DESC NULLS LAST') };
	my @keys = @{ one_of([$time], [$time], [ $time, 'a.id' ], [ $time, 'a.n' ], [ 'a.g', $time ],
		[ $time, 'a.id', 'a.n' ], [ $time, 'a.g' ], [ 'a.g', $time, 'a.n' ]) };
	my $from = one_of((source('a')) x 3, 'spans s LEFT JOIN ' . source('a') . ' ON a.n = s.n * 9');
	my $shown = join ', ', map { s/^a\.id$/a.id::uuid AS u/r } @keys;
	my $order = join ', ', map { $_ . $way->() } @keys;

	return "-- ordered\nSELECT " . (@keys == 1 && rand() < 0.2 ? 'DISTINCT ' : '') . "$shown FROM $from"
	  . one_of('', ' WHERE a.g = 1', ' WHERE a.g IN (1, 3)', ' WHERE ' . filter('a')) . " ORDER BY $order"
	  . one_of('', ' LIMIT 7', ' LIMIT 3 OFFSET 5', ' FETCH FIRST 6 ROWS WITH TIES');
}

# What else the server does with rows that come in the order of a time
sub by_time
{
	my ($time, $way) = (cast('a'), one_of('', ' DESC', ' DESC NULLS LAST'));
	my $rows = 'FROM ' . source('a') . one_of('', ' WHERE a.g = 1', ' WHERE ' . filter('a'));
	my $limit = one_of('', ' LIMIT 5');

	return one_of(
		"-- ordered\nSELECT $time, count(*), sum(n) $rows GROUP BY 1 ORDER BY 1$way$limit",
		"-- ordered\nSELECT $time, g, count(*) $rows GROUP BY 1, 2 ORDER BY 1$way, 2$limit",
		"-- ordered\nSELECT DISTINCT ON (1) $time, n $rows ORDER BY 1$way, 2$limit",
		"-- ordered\nSELECT $time, rank() OVER w, sum(n) OVER w $rows"
		  . " WINDOW w AS (ORDER BY $time$way) ORDER BY 1$way$limit",
		"SELECT n, rank() OVER (PARTITION BY g ORDER BY $time$way), count(*) OVER (PARTITION BY $time) $rows",
		"SELECT n $rows ORDER BY $time$way FETCH FIRST 6 ROWS WITH TIES",
		'SELECT a.n, b.n FROM ' . source('a') . one_of('', ' LEFT', ' FULL') . ' JOIN ' . source('b')
		  . ' ON ' . cast('a', 'at') . ' = ' . cast('b', 'at') . one_of('', ' AND a.g = b.g'));
}

# The server removes an unused left join on a key, and from 18 a self-join on one.
sub removed_join
{
	my $keyed = one_of(qw(keyed keyed_cast));
	my $shown = one_of('count(*)', 'a.n', 'a.made', 'a.made::date, count(*)');
	my $groups = $shown =~ /date/ ? ' GROUP BY 1' : '';

	return one_of(
		"SELECT $shown FROM " . source('a') . ' LEFT JOIN kinds USING (g) WHERE '
		  . one_of(filter('a'), comparison('a')),
		"SELECT $shown FROM $keyed a JOIN $keyed b USING (n) WHERE " . filter('a', 'b') . ' AND ' . filter('b'),
		"SELECT $shown FROM $keyed a WHERE " . filter('a') . " AND n IN (SELECT n FROM $keyed b WHERE "
		  . filter('b') . ')')
	  . $groups;
}

# A subquery passes on the outer table's column, which looks like one of the inner table's.
sub lateral_reference
{
	my ($outer, $inner) = map { one_of(qw(stored stored keyed btree stored_parted)) } 1, 2;
	my $passed = one_of('a.made', 'a.made', 'a.made_utc', 'a.ts', cast('a', 'at'));
	my $test = one_of(either_way('l.t', inequality(), instant()), 'l.t::date = ' . literal() . '::date', 'l.t IS NULL');

	return "SELECT a.n, count(l.made) FROM $outer a LEFT JOIN LATERAL (SELECT $passed AS t, b.made FROM $inner b"
	  . one_of('', ' WHERE ' . filter('b', 'a')) . ") l ON true WHERE a.n % 9 = 0 AND $test GROUP BY 1";
}

sub partitionwise
{
	my $list = cast('a', 'at') . ' IN ('
	  . join(', ', map { one_of(literal(), literal(), 's.ts') } 0 .. 1 + rand 3) . ')';
	my $test = one_of($list, comparison('a', 's'), filter('a')) =~ s/\bs\.n\b/s.g/gr;

	return "-- partitionwise\nSELECT " . one_of('count(*)', 'count(*)', 'a.made', 'a.n, s.ts') . ' FROM groups s'
	  . one_of('', '', ' LEFT') . " JOIN hashed a ON a.g = s.g AND $test" . one_of('', ' WHERE s.ts IS NOT NULL');
}

# Without SCROLL, a cursor can go back only if its plan can, as every plan for these can.
sub plain_cursor
{
	return "-- plain cursor\nSELECT " . one_of('made', 'g, made_utc', 'n') . ' FROM '
	  . one_of(qw(stored keyed btree lower uuids_stored)) . ' a WHERE made ' . inequality() . ' (SELECT '
	  . literal() . ')';
}

# The domain's check fails if it ever sees a hidden row.
sub checked_domain
{
	my $time = 'a.made::shown_time' . one_of('', '::timestamptz(3)', '::timestamptz(3)');
	my @tests = map { either_way($time, one_of('=', inequality()), literal()) } 0 .. rand 3;

	return "-- domain\nSELECT n FROM "
	  . one_of(qw(guarded guarded_cast guarded_brin guarded_brin guarded_parted barrier))
	  . ' a WHERE ' . join(one_of(' OR ', ' OR ', ' AND '), @tests);
}

my @shapes = (
	(\&removed_join, \&partitionwise) x 2,
	\&lateral_reference, \&plain_cursor, \&checked_domain,
	(\&through_view, \&ordering, \&ordering, \&by_time) x 2,
	sub { 'SELECT min(' . cast('a') . '), max(' . cast('a') . ') FROM ' . source('a')
	  . one_of('', ' WHERE ' . filter('a')) },
	sub { 'SELECT s.n, (SELECT ' . cast('a', 'at') . ' FROM ' . source('a') . ' WHERE ' . filter('a', 's')
	  . ' ORDER BY 1 LIMIT 1) FROM spans s' },
	(sub { 'SELECT n FROM ' . source('a') . ' WHERE ' . filter('a') }) x 3,
	sub { 'SELECT ' . one_of(cast('a'), 'count(*)', 'g, made, made_utc') . ' FROM ' . source('a') . ' WHERE '
	  . comparison('a') },
	sub {
		my $time = cast('a', 'at');

		# Not where the time has an index of its own, which the server searches without this care.
		'SELECT a.n, s.n FROM spans s JOIN ' . one_of(qw(btree gin brin parted stored uuids guarded)) . ' a ON '
		  . one_of('', cast('a', 'at') . ' >= s.ts AND ') . "(kind = 'time' AND " . one_of('', 'a.g < 3 AND ')
		  . one_of("$time < value::timestamptz", "$time IN (s.ts, value::timestamptz)")
		  . " OR kind = 'age' AND $time > timestamptz '2024-01-01Z' + value::interval)";
	},
	sub { 'SELECT n, ' . filter('a') . ' FROM ' . source('a') },
	(sub {
		'SELECT a.n, s.n FROM ' . source('a') . one_of('', ' LEFT', ' RIGHT') . ' JOIN spans s ON '
		  . filter('a', 's') . one_of('', ' WHERE ' . filter('a', 's'));
	}) x 2,
	sub {
		'SELECT a.n, b.n FROM ' . source('a') . one_of('', ' LEFT', ' FULL') . ' JOIN ' . source('b')
		  . ' ON a.n = b.n + 1 AND ' . filter('b', 'a') . one_of('', ' WHERE ' . filter('a', 'b'));
	},
	sub {
		'SELECT s.n, l.n FROM spans s LEFT JOIN LATERAL (SELECT a.n FROM ' . source('a') . ' WHERE '
		  . filter('a', 's') . one_of('', ' ORDER BY a.n LIMIT 3') . ') l ON true';
	},
	sub {
		'SELECT s.n FROM spans s WHERE ' . one_of('', 'NOT ', 's.n = 1 OR ') . 'EXISTS (SELECT FROM '
		  . source('a') . ' WHERE ' . filter('a', 's') . ')';
	},
	sub {
		'SELECT a.n FROM ' . source('a') . ' WHERE ' . one_of('', 'NOT ')
		  . 'EXISTS (SELECT FROM spans s WHERE ' . filter('a', 's') . ')';
	},
	sub { 'SELECT s.n, (SELECT count(*) FROM ' . source('a') . ' WHERE ' . filter('a', 's') . ') FROM spans s' },
	sub {
		'SELECT n FROM (SELECT * FROM ' . table() . ' UNION ALL (SELECT * FROM ' . table() . one_of('', ' OFFSET 0')
		  . ') UNION ALL SELECT * FROM ' . table() . ') a WHERE ' . filter('a');
	},
	sub { join ' UNION ALL ', map { 'SELECT n FROM ' . source('a') . ' WHERE ' . filter('a') } 1, 2 },
	(\&grouping_sets) x 2,
	sub { 'SELECT g FROM ' . source('a') . ' GROUP BY g HAVING {max(a.id)|max(a.at)} ' . inequality() . ' '
	  . instant() },
	sub { 'SELECT n, count(*) OVER (PARTITION BY ' . filter('a') . ') FROM ' . source('a') . ' WHERE ' . filter('a') },
	sub { 'UPDATE ' . local_table() . ' a SET g = 9 WHERE ' . filter('a') . ' RETURNING n, ' . filter('a') },
	sub { 'DELETE FROM ' . local_table() . ' a USING spans s WHERE ' . filter('a', 's') . ' RETURNING a.n' });

sub settings
{
	my ($query) = @_;
	my %settings = (
		plan_cache_mode => one_of(qw(force_generic_plan force_custom_plan)),
		'ulid.enable_time_rewrite' => one_of(qw(on on on on off)),
		enable_seqscan => one_of(qw(off off on)),
		map { ("enable_$_" => one_of(qw(on on on off))) } qw(bitmapscan hashagg hashjoin indexscan mergejoin sort));

	$settings{enable_partitionwise_join} = one_of(qw(on off off));
	$settings{enable_partitionwise_aggregate} = one_of(qw(on off off));
	$settings{enable_partitionwise_join} = 'on' if $query =~ /^-- partitionwise/;
	$settings{enable_bitmapscan} = 'off' if $query =~ /^-- plain cursor/;
	$settings{enable_indexscan} = 'off' if $query =~ /^-- domain/ && rand() < 0.7;

	return join ' ', map { "SET LOCAL $_ = $settings{$_};" } sort keys %settings;
}

# How the query is declared as a cursor, or nothing if it is to be prepared
sub cursor_kind
{
	my ($query) = @_;

	return 'CURSOR' if $query =~ /^-- plain cursor/;
	return 'SCROLL CURSOR' if $query !~ /^(UPDATE|DELETE)/ && rand() < 0.1;
	return '';
}

# generate(SEED, TIMES): the times are quoted literals.
sub generate
{
	(my $seed, @times) = @_;
	srand $seed;

	my $query = call_one_of(@shapes);
	my $zone = one_of(qw(UTC America/Havana Asia/Kathmandu));
	return {
		tested => $query =~ s/\{(.*?)\|.*?\}/$1/gr,
		witness => $query =~ s/\{.*?\|(.*?)\}/$1/gr,
		ordered => $query =~ /^-- ordered/ ? 't' : 'f',
		arguments => join(', ', one_of(@times), one_of(@times)),
		zone => "SET LOCAL timezone = '$zone';",
		cursor => cursor_kind($query),
		settings => settings($query)
	};
}

1;
