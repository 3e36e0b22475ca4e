import click

from waac_cli.cli.terminal import show_json


@click.command("schema")
def command() -> None:
    """Print the spec's JSON Schema, for editors."""
    from waac_cli.spec.schema import Spec

    show_json(
        {"$schema": "https://json-schema.org/draft/2020-12/schema"} | Spec.model_json_schema()
    )
