# A background psql whose statements may fail, or wait for a lock.
package Session;

use strict;
use warnings;

use UlidTest qw(wait_for);

sub new
{
	my ($class, $node, $database) = @_;
	my $psql = $node->background_psql($database // 'postgres',
		on_error_stop => 0,
		extra_params => [ '-v', 'VERBOSITY=verbose' ]);

	return bless { node => $node, psql => $psql, pid => scalar $psql->query('SELECT pg_backend_pid()') }, $class;
}

sub start
{
	my ($self, $sql) = @_;

	$self->{psql}{stdin} .= "$sql;\n";
	$self->{psql}{run}->pump_nb while length $self->{psql}{stdin};
	return $self;
}

# All that the statements printed, and then their errors
sub result
{
	my ($self) = @_;
	my $result = $self->{psql}->query('') . $self->{psql}{stderr};

	$self->{psql}{stderr} = '';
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
	wait_for($self->{node}, "wait_event_type = 'Lock' FROM pg_stat_activity WHERE pid = $self->{pid}");
	return $self;
}

sub DESTROY
{
	my ($self) = @_;

	local ($?, $@) = (0, '');
	$self->{psql}{run}->kill_kill if $self->{psql}{run};
	return;
}

1;
