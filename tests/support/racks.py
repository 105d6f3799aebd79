"""Damaged racks, made from an export of a sound one."""

import json


def off_the_fabric(exported, gpu):
    document = json.loads(exported)
    for host in document["hosts"]:
        for link in host["links"]:
            if link["kind"] == "nvlink":
                link["pairs"] = [pair for pair in link["pairs"] if gpu not in pair]
    return json.dumps(document)
