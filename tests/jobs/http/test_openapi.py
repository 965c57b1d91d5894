"""The OpenAPI file is valid, and true of the answers."""

import json

from support.program import ROOT
from support.queue import QUICK


def test_every_answer_fits_its_schema(tracemill, server, peers):
    (tracemill.home / "bench").symlink_to(ROOT / "bench/history")
    job = {"text": QUICK.format(name="a")}
    answers = {"/api/check": server.post("check", **job), "/api/jobs": server.post("jobs", **job)}
    for action in ("cancel", "retry"):
        answers[f"/api/jobs/{{id}}/{action}"] = server.post(f"jobs/1/{action}")
    tracemill("worker", "--drain")
    traces = {"path": "a.h5"}
    for route, arguments in {
        **{route: {} for route in ("status", "settings", "history", "benchmarks", "files")},
        **{route: {} for route in ("jobs/{id}", "jobs/{id}/log", "viewers", "openapi.json")},
        **dict.fromkeys(("info", "traces", "statistics"), traces),
        "trace": {**traces, "index": 0, "points": 4},
        "selection": {**traces, "where": "plaintext[0] < 9"},
        "result": {"job": 1},
        "curve": {"job": 1, "section": "cpa", "array": "best_r"},
    }.items():
        answers[f"/api/{route}"] = server.get(route.format(id=1), **arguments)
    api = answers["/api/openapi.json"]
    assert api == json.loads((ROOT / "jobs/service/openapi.json").read_text())
    assert api["paths"].keys() - answers.keys() == {"/api/events", "/api/report"}

    (tracemill.folder / "answers.json").write_text(json.dumps(answers))
    peers("""
        import json, jsonschema, openapi_spec_validator
        answers = json.load(open("answers.json"))
        api = answers["/api/openapi.json"]
        openapi_spec_validator.validate(api)
        for path, answer in answers.items():
            (operation,) = api["paths"][path].values()
            schema = operation["responses"]["200"]["content"]["application/json"]["schema"]
            jsonschema.validate(answer, {**schema, "components": api["components"]})
    """)
