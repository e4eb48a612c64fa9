# A system clock that a test can set under a running server, with libfaketime.
package FakeClock;

use strict;
use warnings;

use Exporter 'import';
use PostgreSQL::Test::Utils;

our @EXPORT_OK = qw(frozen_at movable_from move_clock set_clock);

my $file;

sub faked
{
	my %settings = @_;
	my ($library) =
	  glob '/usr/{lib/*,lib,lib64,local/lib}/faketime/libfaketime.so.[0-9]';

	die 'libfaketime is not installed' unless $library;
	return { LD_PRELOAD => $library, FAKETIME_DONT_FAKE_MONOTONIC => 1, TZ => 'UTC', %settings };
}

# The environment of a server whose clock stands still at this UTC time
sub frozen_at
{
	my ($time) = @_;

	return faked(FAKETIME => $time);
}

# The same, until set_clock() moves it.  This clock is slow to read.
sub movable_from
{
	my ($time) = @_;

	$file = PostgreSQL::Test::Utils::tempdir() . '/clock';
	append_to_file($file, "$time\n");
	return faked(FAKETIME_TIMESTAMP_FILE => $file, FAKETIME_NO_CACHE => 1);
}

# A psql command that moves the clock.  The rename hides a half-written file.
sub set_clock
{
	my ($time) = @_;

	return "\\! echo '$time' > '$file.new' && mv '$file.new' '$file'\n";
}

# The same at once.  A time like "-60" is an offset from the true clock.
sub move_clock
{
	my ($time) = @_;

	append_to_file("$file.new", "$time\n");
	rename "$file.new", $file or die $!;
	return;
}

1;
