# A psql session that stays open, for tests of several at once.
package Session;

use strict;
use warnings;

use IPC::Run;
use PostgreSQL::Test::Utils;
use UlidTest qw(wait_for);

my $count = 0;

sub new
{
	my ($class, $node, $database) = @_;
	my $self = bless { node => $node, name => 'session_' . ++$count, input => '', output => '' }, $class;

	$self->{psql} = IPC::Run::start(
		[ 'psql', '-XAtq', '-v', 'VERBOSITY=verbose', $node->connstr($database // 'postgres') . " application_name=$self->{name}" ],
		'<', \$self->{input}, '>&', \$self->{output}, IPC::Run::timeout($PostgreSQL::Test::Utils::timeout_default));
	return $self;
}

sub start
{
	my ($self, $sql) = @_;

	$self->{input} = "$sql;\n\\echo -- done\n";
	$self->{psql}->pump_nb while length $self->{input};
	return $self;
}

# All that the statements printed, errors included
sub result
{
	my ($self) = @_;

	$self->{psql}->pump until $self->{output} =~ /-- done\n/;
	my $result = $self->{output} =~ s/\n?-- done\n//r;
	$self->{output} = '';
	return $result;
}

sub ask
{
	my ($self, $sql) = @_;

	return $self->start($sql)->result;
}

# Returns once the statements wait for a lock.
sub block
{
	my ($self, $sql) = @_;

	$self->start($sql);
	wait_for($self->{node}, "wait_event_type = 'Lock' FROM pg_stat_activity WHERE application_name = '$self->{name}'");
	return $self;
}

sub DESTROY
{
	my ($self) = @_;

	local ($?, $@) = (0, '');
	$self->{psql}->kill_kill if $self->{psql};
	return;
}

1;
