"""Runs the tutorial's commands, on the test broker in place of the one that it starts."""

import csv
import shlex
import shutil

from tests.test_docs import ROOT, blocks


def test_the_tutorial(service):
    shutil.copytree(ROOT / "examples", service.directory / "examples")
    said, running = {}, []
    for line in "".join(blocks("tutorial.md", "sh")).splitlines():
        program, *words = shlex.split(line)
        if line == "stream-er worker &":
            running.append(service.worker())
        elif line.endswith("&"):
            running.append(service.start(*words[:-1]))
        elif program == "stream-er":
            said[words[0]] = service.run(*words)
            if words[0] == "produce":
                service.settle()
        elif program == "kill":
            for command in running:
                command.stop()
        else:
            assert words[0] == "scripts/broker.py"

    def rows(name):
        with (service.directory / name).open(newline="") as file:
            return list(csv.DictReader(file))

    def pairs(topic):
        return [(item["left"]["id"], item["right"]["id"]) for item in service.values(topic)]

    assert len({row["entity_id"] for row in rows("entities.csv")}) == 6
    assert "Together, linked" in said["explain"]
    assert '"Farrow"' in said["search"]
    assert ("7", "8") in [(row["left_id"], row["right_id"]) for row in rows("review.csv")]
    assert len(rows("golden.csv")) == 5
    assert sorted(map(sorted, pairs(service.topics.matches))) == [["1", "2"], ["3", "4"]]
    assert ("7", "8") in pairs(service.topics.review)
