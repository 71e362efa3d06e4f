"""`samecluster selftest`."""

import click

from samecluster.cli.flags import given
from samecluster.cli.output import DIFFERS, progress, say, say_json, say_table


@click.command()
def selftest() -> None:
    """Check that this machine gives the fingerprints that every other one gives."""
    from samecluster.cli.goldens import GOLDENS, check, environment

    checks = []
    with progress("Fitting known cases", len(GOLDENS)) as update:
        for golden in GOLDENS:
            checks.append(check(golden))
            update(len(checks))
    failed = [each for each in checks if not each.passed]
    if given("json"):
        say_json({"passed": not failed, "checks": checks, **environment()})
    else:
        rows = [[each.name, each.protocol, "ok" if each.passed else "DIFFERS"] for each in checks]
        say_table(["case", "protocol", "fingerprint"], rows)
        say("\n" + ", ".join(f"{name} {version}" for name, version in environment().items()))
        say(f"{len(checks) - len(failed)} of {len(checks)} fingerprints are as expected.")
    if failed:
        raise click.exceptions.Exit(DIFFERS)
