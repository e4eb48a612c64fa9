# The manual's migrations convert a schema when Django and TypeORM run them.
#
# Each is run twice.  The first time, a step that fails is added after the
# conversion, and the tool's own transaction must then undo all of it.
# $ULID_PYTHON names a Python that has Django.
use strict;
use warnings;

use Cwd qw(getcwd);
use File::Basename qw(dirname);
use File::Path qw(make_path);
use PostgreSQL::Test::Utils;
use Test::More;
use UlidTest qw(start_node sql examples schema_of);

my $node = start_node('migrations');
my $folder = PostgreSQL::Test::Utils::tempdir();
my $known = '01HTQW311N1KR5G0Y75M3EF00H';

# The tools connect as a plain role that owns the tables.
sql($node, 'CREATE ROLE owner LOGIN; GRANT CREATE ON SCHEMA public TO owner');
symlink getcwd() . '/t/frameworks/node_modules', "$folder/node_modules" or die $!;

sub write_file
{
	my ($name, $content) = @_;

	make_path(dirname("$folder/$name"));
	unlink "$folder/$name";
	append_to_file("$folder/$name", $content);
	return;
}

# Runs a shell command in the project's folder.  Returns nothing if it
# succeeds, and otherwise what it printed.
sub failure_of
{
	my ($command) = @_;
	my $output;

	local @ENV{qw(PGHOST PGPORT PGDATABASE PGUSER)} = ($node->host, $node->port, 'postgres', 'owner');
	local @ENV{qw(PYTHONPATH PYTHONDONTWRITEBYTECODE DJANGO_SETTINGS_MODULE)} = ($folder, 1, 'settings');
	return '' if IPC::Run::run([ 'sh', '-ec', "cd '$folder'; $command" ], '<', \undef, '>&', \$output);
	return "failed: $output";
}

# Arguments: name, file, migration, broken (the migration with a last step that
# divides by zero), command, and the tables "orders" and "lines".
sub check_migration
{
	my (%tool) = @_;
	my $name = $tool{name};

	sql($node, "INSERT INTO $tool{orders} VALUES ('$known'); INSERT INTO $tool{lines} (order_id) VALUES ('$known')");
	my $before = schema_of($node);

	write_file($tool{file}, $tool{broken});
	like(failure_of($tool{command}), qr/division by zero/, "$name: a step after the conversion fails");
	is(schema_of($node), $before, "$name: and the conversion is undone");

	write_file($tool{file}, $tool{migration});
	is(failure_of($tool{command}), '', "$name: the migration runs");
	is( sql($node, "SELECT o.id, pg_typeof(o.id), pg_typeof(order_id)
			FROM $tool{orders} o JOIN $tool{lines} ON order_id = o.id"),
		"$known|ulid|ulid", "$name: both ends of the key are converted");
	return;
}

my $django = "$ENV{ULID_PYTHON} -m django";
my $models = <<'END';
from django.db import models

class UlidField(models.Field):
    def db_type(self, connection):
        return "ulid"

class Order(models.Model):
    id = models.CharField(primary_key=True, max_length=26)

class Line(models.Model):
    order = models.ForeignKey(Order, models.CASCADE)
END
write_file('settings.py', <<'END');
INSTALLED_APPS = ['shop']
DATABASES = {'default': {'ENGINE': 'django.db.backends.postgresql', 'NAME': 'postgres'}}
END
write_file('shop/__init__.py', '');
write_file('shop/models.py', $models);
is(failure_of("$django makemigrations shop; $django migrate"), '', 'Django: it creates tables with string keys');

write_file('shop/models.py', $models =~ s/models.CharField.*/UlidField(primary_key=True)/r);
my ($migration) = examples('docs/migration.md', 'python', 'In a migration tool');
check_migration(
	name => 'Django',
	file => 'shop/migrations/0002_convert.py',
	migration => $migration,
	broken => "$migration    operations += [migrations.RunSQL('SELECT 1 / 0')]\n",
	command => "$django migrate",
	orders => 'shop_order',
	lines => 'shop_line');
is(failure_of("$django makemigrations --check"), '', 'Django: it finds nothing more to change');

my $typeorm = 'node node_modules/typeorm/cli.js migration:run -d source.js';
write_file('package.json', '{"type": "module"}');
write_file('source.js', <<'END');
import { DataSource } from 'typeorm';
export default new DataSource({ type: 'postgres', migrations: ['migrations/*.js'] });
END
write_file('migrations/create.js', <<'END');
export class Create1700000000000 {
  async up(queryRunner) {
    await queryRunner.query('CREATE TABLE orders (id varchar(26) PRIMARY KEY)');
    await queryRunner.query('CREATE TABLE lines (order_id varchar(26) REFERENCES orders)');
  }
}
END
is(failure_of($typeorm), '', 'TypeORM: it creates tables with string keys');

($migration) = examples('docs/migration.md', 'js', 'In a migration tool');
check_migration(
	name => 'TypeORM',
	file => 'migrations/convert.js',
	migration => $migration,
	broken => $migration =~ s/(await .*)/$1 await queryRunner.query('SELECT 1 \/ 0');/r,
	command => $typeorm,
	orders => 'orders',
	lines => 'lines');

done_testing();
