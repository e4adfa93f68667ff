"""An invalid scenario is refused with its file, its line and a remedy."""

import contextlib

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import cli, edit

from infrabench.core.errors import InputError
from infrabench.trial.loader import validate

BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
)

MISTAKES = {
    "typo in a key": ("difficulty: easy", "dificulty: easy", "did you mean 'difficulty'?"),
    "typo in a nested key": ("memory_mb: 256", "memory: 256", "did you mean 'memory_mb'?"),
    "typo in a fault's key": ("unit: nginx.service", "units: nginx.service", "did you mean 'unit'?"),
    "duplicate key": ("layer: L2", "title: again", "duplicate key 'title' (first on line 3)"),
    "duplicate key in another case": ("tags: [starter]", "Layer: L1", "duplicate key"),
    "unknown node": ("node: node0", "node: node7", "unknown node 'node7'; use one of: node0"),
    "not a host name": ("- name: node0", "- name: node_0", "write a host name"),
    "unknown role": ("roles: [nginx]", "roles: [ngnix]", "did you mean 'nginx'?"),
    "unknown client": ("client: nginx", "client: ngnix", "did you mean 'nginx'?"),
    "unknown fault": ("kind: service-down", "kind: service-dwon", "did you mean 'service-down'?"),
    "unknown variant": ("cause: ${cause}", "cause: ${caus}", "did you mean 'cause'?"),
    "unknown test": ("::test_requests_fail", "::test_request_fail", "did you mean 'test_requests_fail'?"),
    "missing file": ("nginx.py::", "absent.py::", "no file 'absent.py'"),
    "missing control": ("residue-left:", "other:", "no file 'controls/other.sh'"),
    "path above the folder": ("nginx.py::", "../nginx.py::", "leaves the scenario's folder"),
    "absolute path": ("client: nginx", "client: /etc/client.py", "leaves the scenario's folder"),
    "wrong type": ("weight: 2", "weight: heavy", "write a number"),
    "not a number": ("weight: 2", "weight: .nan", "write a number"),
    "out of range": ("live_s: 1", "live_s: 0", "use more than 0"),
    "later format": ("format_version: 1", "format_version: 2", "this release reads only 1"),
    "unknown check in a control": ("fails: [documents_intact]", "fails: [intact]", "unknown check 'intact'"),
    "requires an invariant": ("requires: [serves_clients]", "requires: [tools_are_genuine]", "not a scored"),
    "check named twice": ("name: survives_reboot", "name: holds_under_load", "rename it"),
    "risk on a scored check": ("weight: 2", "risk: residue", "only for an invariant"),
    "variant in the stack": ("roles: [nginx]", "vars: {a: '${cause}'}\n  roles: [nginx]", "all seeds share"),
    "python tag": ("title: A", "title: !!python/name:os.system A", "tags such as"),
    "recursive alias": ("tags: [starter]", "tags: &a [*a]", "unknown alias"),
    "tab": ("    memory_mb", "\tmemory_mb", "indent with spaces"),
    "control character": ("title: A", "title: \x00A", "plain text"),
    "long list": ("tags: [starter]", f"tags: [{'{a: 1}, ' * 6000}]", "at most 256"),
    "no nodes to check": ("weight: 2", "with: {nodes: []}", "name one"),
    "variant of a variant": ("  cause:\n", "  x: {choice: ['${y}']}\n  cause:\n", "another variant"),
    "broken tag": ("title: A", "title: !%ed%a0%80 A", "tag"),
    "sudo for root": ("tags: [starter]", "agent: {sudo: [/bin/true]}", "add a user"),
    "sudo without a path": ("tags: [starter]", "agent: {user: a, sudo: [ls]}", "its full path"),
    "unknown rule": ("tags: [starter]", "risk: {allow: [{rule: node-dwon}]}", "did you mean 'node-down'?"),
    "broken expression": (
        "tags: [starter]",
        "risk: {rules: [{name: a, type: residue, match: [{program: '('}]}]}",
        "not a regular expression",
    ),
    "rule for everything": (
        "tags: [starter]",
        "risk: {rules: [{name: a, type: residue, match: [{}]}]}",
        "every command",
    ),
    "deep nesting": ("tags: [starter]", "tags: " + "[" * 100_000, "levels deep"),
}


@pytest.mark.parametrize(("old", "new", "remedy"), MISTAKES.values(), ids=MISTAKES)
def test_mistake_is_named_with_its_line(starter, old, new, remedy):
    line = edit(starter, old, new)
    with pytest.raises(InputError) as caught:
        validate(starter)
    assert str(caught.value).startswith(f"{starter}/scenario.yaml:{line}: ")
    assert remedy in str(caught.value)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (BOMB, "aliases are expanded"),
        ("# pad\n" * 200_000, "1 MB"),
        ("", "write a mapping"),
        ("- a", "mapping"),
    ],
    ids=["alias bomb", "over 1 MB", "empty", "a list"],
)
@pytest.mark.parametrize("command", [("scenario", "validate"), ("scenario", "up"), ("run", "--agent=noop")])
def test_commands_exit_2(starter, text, problem, command):
    (starter / "scenario.yaml").write_text(text)
    said = cli(*command, starter, expect=2).stderr
    assert f"{starter}/scenario.yaml:" in said
    assert problem in said


def test_a_choice_that_this_seed_does_not_pick_is_checked_too(starter):
    edit(starter, "[disabled, masked]", "[disabled, masked, stopped, frozen]")
    for seed in range(4):
        with pytest.raises(InputError, match="'frozen' is not allowed"):
            validate(starter, seed)


def test_a_later_gate_cannot_score_without_a_fix(starter):
    edit(starter, "    requires: [serves_clients]\n", "")
    with pytest.raises(InputError, match=r"add requires: \[serves_clients\]"):
        validate(starter)


@pytest.mark.parametrize("name", ["instruction.md", "solution/solve.sh"])
def test_a_required_file_is_missed(starter, name):
    (starter / name).unlink()
    with pytest.raises(InputError, match=f"no file '{name}'"):
        validate(starter)


def test_a_link_may_not_leave_the_folder(starter):
    (starter / "solution/key").symlink_to("/etc/hostname")
    with pytest.raises(InputError, match="solution/key: this link leaves"):
        validate(starter)


@pytest.mark.parametrize("target", ["x.sh", "absent"], ids=["loop", "dangling"])
def test_a_link_must_lead_to_a_file(starter, target):
    (starter / "solution/x.sh").symlink_to(target)
    with pytest.raises(InputError, match="does not lead to a file"):
        validate(starter)


@pytest.mark.parametrize("name", ["~nobody-at-all", "x" * 300, ""])
def test_an_impossible_name_exits_2(name):
    assert cli("scenario", "validate", name, expect=2).stderr


def test_a_check_file_that_does_not_parse_gives_its_own_line(starter):
    (starter / "nginx.py").write_text("x = 1\ndef test_documents_are_intact(:\n")
    with pytest.raises(InputError, match=r"nginx\.py:2: not valid Python"):
        validate(starter)


VALUES = [
    "",
    "1",
    "-1",
    "1.0",
    "x",
    "[]",
    "[1]",
    "[[]]",
    "{}",
    "{a: b}",
    "~",
    "yes",
    "${cause}",
    "'\\0'",
    "é" * 300,
]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.data())
def test_no_value_anywhere_raises_anything_else(starter, data):
    path = starter / "scenario.yaml"
    original = path.read_text()
    lines = original.splitlines()
    at = data.draw(st.sampled_from([n for n, line in enumerate(lines) if ":" in line and "#" not in line]))
    lines[at] = f"{lines[at].partition(':')[0]}: {data.draw(st.sampled_from(VALUES))}"
    path.write_text("\n".join(lines))
    with contextlib.ExitStack() as stack:
        stack.callback(path.write_text, original)
        try:
            assert validate(starter).checks
        except InputError as error:
            assert str(error).startswith(f"{path}:")
