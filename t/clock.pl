# The generators under a clock that stands still, steps back and jumps.
use strict;
use warnings;

use FakeClock qw(movable_from set_clock);
use Test::More;
use UlidTest qw(start_node sql);

my $noon = '2024-01-01 12:00:00';
my $faked = movable_from($noon);
my $node = start_node('clock', env => $faked, conf => ['autovacuum = off']);

sql($node, 'CREATE SEQUENCE ulid_feed_lease MINVALUE 0');
sql($node, 'CREATE TABLE ids (n serial, id ulid UNIQUE)');

# In one backend, make 1000 ids at each time.  Returns its messages.  The ordered
# generator would take about 32,000 to carry into the next millisecond, and the
# one for feeds 4,096.
sub generate_at
{
	my ($generator, @times) = @_;
	my $script = "\\set VERBOSITY verbose\nTRUNCATE ids RESTART IDENTITY;\n";

	$script .= set_clock($_)
	  . "INSERT INTO ids (id) SELECT $generator FROM generate_series(1, 1000);\n"
	  for @times;

	# The shared generator and the feed remember the last run.
	sql($node, "SELECT setval('ulid_feed_lease', 0)");
	{
		local %ENV = (%ENV, %$faked);
		$node->restart;
	}
	my (undef, undef, $stderr) =
	  $node->psql('postgres', $script . set_clock($noon), on_error_stop => 0);
	return $stderr;
}

sub carried_times
{
	return [
		split /\n/,
		sql($node, 'SELECT t FROM (SELECT id::timestamp, row_number() OVER (ORDER BY n) FROM ids) s (t, i)
			WHERE i % 1000 = 0 ORDER BY i')
	];
}

sub rising
{
	return sql($node,
		'SELECT bool_and(up) FROM (SELECT id > lag(id) OVER (ORDER BY n) FROM ids) s (up)') eq 't';
}

for my $generator ('gen_monotonic_ulid()', 'gen_shared_monotonic_ulid()', 'gen_ordered_ulid()', 'gen_feed_ulid()')
{
	my $later = '2024-01-01 12:00:01';
	my $future = '2031-01-01 12:00:00';

	is(generate_at($generator, $noon, $noon, '2024-01-01 11:59:50', $later),
		'', "$generator: ten seconds back raise no warning");
	ok(rising(), "$generator: order holds when frozen and stepped back");
	is_deeply(carried_times(), [ $noon, $noon, $noon, $later ],
		"$generator: the time stays until the clock passes it");

	like(generate_at($generator, $noon, '2024-01-01 11:59:49'),
		qr/WARNING: .* system clock is 11 seconds behind/,
		"$generator: eleven seconds do");

	my @warnings = generate_at($generator, $noon, $future, $noon, $later, $future, $noon) =~
	  /^DETAIL: .* carry the time (.*)\+00 until/gm;
	is_deeply(\@warnings, [ $future, $future ],
		"$generator: one warning each time the clock falls behind");
	ok(rising(), "$generator: order holds when a jump is corrected");

	like(generate_at($generator, $noon, '1969-12-31 23:59:00', $noon),
		qr/ERROR:  22008: system clock is out of range/,
		"$generator: a clock before 1970 is an error");
	ok(rising(), "$generator: which does not disturb the order");
	is_deeply(carried_times(), [ $noon, $noon ], "$generator: or the time");
}

# A reader's horizon holds, whatever the clock does afterwards.
is( sql($node, set_clock('2031-01-01 12:00:00') . "SELECT ulid_feed_horizon() AS passed \\gset\n" . set_clock($noon)
		  . "SET client_min_messages = error; SELECT gen_feed_ulid() AS id \\gset
		SELECT :'id'::ulid >= :'passed', :'id' < ulid_feed_horizon()"),
	't|t', 'gen_feed_ulid(): no id falls behind a horizon when the clock steps back');

my @times = ($noon, '2031-01-01 12:00:00', '1999-01-01 12:00:00');
is(generate_at('gen_ulid()', @times), '', 'gen_ulid(): no warning');
is_deeply(carried_times(), \@times, 'gen_ulid(): follows the clock');
like(generate_at('gen_ulid()', '1969-12-31 23:59:00'),
	qr/ERROR:  22008: system clock is out of range/,
	'gen_ulid(): a clock before 1970 is an error');

# 2024-01-01 12:00:00 is 018cc4e5-2200, and half a millisecond is 0x800 of 0x1000.
like(sql($node, set_clock("$noon.0005") . 'SELECT gen_ordered_ulid()::uuid'),
	qr/^018cc4e5-2200-7800-/, 'an ordered id is on the clock');

done_testing();
