"""troth problems"""

import click


@click.group()
def problems() -> None:
    """The digest of open problems, and the analysis of past bets."""
