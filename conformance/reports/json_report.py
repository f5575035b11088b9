"""The report as JSON."""

import json
from dataclasses import asdict

from troth.conformance.engine.results import CheckResult, Report
from troth.contract.documents.values import JsonObject


def as_json(report: Report) -> str:
    document = {
        "contract": report.contract,
        "contractVersion": report.contract_version,
        "target": report.target,
        "seed": report.seed,
        "date": report.date,
        "command": report.command,
        "exitCode": report.exit_code,
        "verdict": report.verdict,
        "stopped": report.stopped,
        "seconds": report.seconds,
        "calls": report.calls,
        "leftBehind": {"prefix": report.prefix, "items": report.left_behind},
        "coverage": asdict(report.coverage),
        "checks": [_check(each) for each in report.checks],
    }
    if learned := report.learned:
        document["learned"] = {
            "collections": [_camel_case(asdict(each)) for each in learned.collections],
            "tools": list(map(asdict, learned.tools)),
            "understood": learned.understood,
            "offered": learned.offered,
            "durable": learned.is_durable,
            "notes": learned.notes,
        }
    # Python reads NaN from a faulty server, and would write it out again as text that is not JSON.
    return json.dumps(json.loads(json.dumps(document), parse_constant=str), indent=2) + "\n"


def _check(result: CheckResult) -> JsonObject:
    fields = asdict(result)
    calls = ({name: each for name, each in call.items() if each or name != "replica"} for call in fields["calls"])
    fields["calls"] = list(map(_camel_case, calls))
    unset: tuple[object, ...] = (None, "", (), [])
    return _camel_case({name: value for name, value in fields.items() if value is not False and value not in unset})


def _camel_case(fields: JsonObject) -> JsonObject:
    return {name[0] + name.title().replace("_", "")[1:]: value for name, value in fields.items()}
