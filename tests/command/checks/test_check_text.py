"""What the text of `check` says of the rules that lack evidence."""


def gaps(text):
    return [line for line in text.splitlines() if line.startswith("UNCHECKED  ")]


def test_one_line_names_every_unchecked_rule_and_all_gives_the_reasons(gputopo):
    findings = gputopo.json("check", "dgx-h100")["findings"]
    unchecked = [each for each in findings if each["status"] == "unchecked"]
    rules = ", ".join(each["id"] for each in unchecked)
    assert gaps(gputopo("check", "dgx-h100").stdout) == [f"UNCHECKED  {rules}; --all says why"]
    whole = gputopo("check", "dgx-h100", "--all").stdout
    assert all(each["message"] in whole for each in unchecked)


def test_the_line_says_why_nothing_could_be_judged(gputopo, fixtures):
    path = fixtures / "results" / "all_reduce.txt"
    (found,) = gputopo.json("check", path)["findings"]
    reason = f"{found['message']} [{found['id']}]; {found['next_step']}"
    assert gaps(gputopo("check", path).stdout) == [f"UNCHECKED  nothing could be judged: {reason}"]


def test_a_waived_rule_leaves_the_line(gputopo):
    (line,) = gaps(gputopo("check", "dgx-h100", "--waive", "acs").stdout)
    assert "iommu" in line and "acs" not in line
