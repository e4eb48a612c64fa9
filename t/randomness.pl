# What real randomness will not do on demand: fill all 80 bits, or fail.
use strict;
use warnings;

use FakeClock qw(movable_from set_clock);
use PostgreSQL::Test::Utils;
use Test::More;
use UlidTest qw(start_node build_library);

my $folder = PostgreSQL::Test::Utils::tempdir();
my $env = movable_from('2024-01-01 00:00:00');

$env->{LD_PRELOAD} .= ' ' . build_library('fake_random');
$env->{RANDOM_FAILS} = "$folder/fails";

my $node = start_node('randomness', env => $env, conf => ['autovacuum = off']);

# Each result or SQLSTATE, from one backend
sub outcomes
{
	my $script = join '', map { /^\\/ ? $_ : "SELECT $_;\n\\echo :SQLSTATE\n" } @_;
	my (undef, $stdout) = $node->psql('postgres', $script, on_error_stop => 0);

	return [ grep { $_ ne '00000' } split /\n/, $stdout ];
}

# The first two seconds of 2024
my @full = ('01HK153X00' . 'Z' x 16, '01HK153XZ8' . 'Z' x 16);

plan skip_all => 'this server does not get its randomness from OpenSSL'
  unless grep { /openssl/ } `pg_config --configure`;

for my $call ('gen_monotonic_ulid()', 'gen_monotonic_ulid(now())', 'gen_shared_monotonic_ulid()')
{
	is_deeply(
		outcomes(
			set_clock('2024-01-01 00:00:00'), $call, $call, $call,
			set_clock('2024-01-01 00:00:01'), $call),
		[ $full[0], '2200H', '2200H', $full[1] ],
		"$call: full 80 bits are an error until the next millisecond");
}

# All ones make each step 2^60, a quarter of the tail.  2024 starts at 018cc251f400.
is_deeply(
	outcomes(set_clock('2024-01-01 00:00:00'), ('gen_ordered_ulid()::uuid') x 3, set_clock('2024-01-01 00:00:01')),
	[ map { "018cc251-f400-${_}fff-ffffffffffff" } qw(7000-b 7001-8 7001-9) ],
	'gen_ordered_ulid(): a full tail carries into the fraction');

is_deeply(
	outcomes(
		"\\! touch '$folder/fails'\n", 'gen_ulid()', 'gen_ulid()', 'gen_monotonic_ulid()',
		'gen_ordered_ulid()', 'gen_ordered_ulid(now())',
		"\\! rm '$folder/fails'\n", 'gen_monotonic_ulid()'),
	[ ('XX000') x 5, $full[1] ],
	'no id is made while the source fails');

done_testing();
