"""`topics`: what an administrator must create for the Kafka service."""

from pathlib import Path

import click

from stream_er.cli.common import settings_option


@click.command()
@click.option("--acls", metavar="PRINCIPAL", help="Print the ACLs for this user, such as User:ada.")
@settings_option
def topics(acls: str | None, settings_file: Path | None) -> None:
    """Print the commands that create the service's topics. It connects to nothing."""
    from stream_er.settings import load_settings
    from stream_er_agents.kafka.provisioning import acl_commands, topic_commands

    if acls is not None and ":" not in acls:
        raise click.BadParameter(f"start it with its type, as in User:{acls}", param_hint="--acls")
    settings = load_settings(settings_file).kafka
    for line in acl_commands(settings, acls) if acls else topic_commands(settings):
        click.echo(line)
