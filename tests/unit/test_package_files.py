import shutil

import pytest
from package_support import PACKAGES, append, as_windows_saves_it, copy
from support import cli, cli_json, edit

from infrabench.campaign.file import compose
from infrabench.core.errors import InputError
from infrabench.lab import network
from infrabench.scenario.options import PackageOptions
from infrabench.tasks.package import dockerfile, files, options
from infrabench.trial.loader import load, scenario_digest


@pytest.fixture
def task(tmp_path):
    return copy("word-count", tmp_path)


def with_toml(task, text, **package_options):
    (task / "task.toml").write_text(text)
    return load(task, 1, PackageOptions(**package_options))


def test_a_folder_of_packages_stands_for_those_in_it():
    listed = {row["name"]: row for row in cli_json("scenario", "list", PACKAGES)}
    assert len(listed) == 7 and listed["masked-unit"]["layer"] == "L2"
    assert listed["example/word-count"]["backends"] == ["container"]
    assert listed["example/dark-node"]["backends"] == ["container", "libvirt", "metal"]
    assert "holds 7 scenarios" in cli("scenario", "show", PACKAGES, expect=2).stderr


def test_files_as_people_save_them_give_the_same_task(task):
    before, scripts = load(task), list(files.contents(task / "tests"))
    edit(task, 'version = "1.0"', "Version = 1.0", "task.toml")
    edit(task, "[task]", "[Task]\nversion = 1.2.0", "task.toml")
    edit(task, '"1G"', '"1GB"', "task.toml")
    edit(task, "timeout_sec = 30", 'timeout_sec = "30"', "task.toml")
    as_windows_saves_it(task)
    assert load(task) == before
    assert list(files.contents(task / "tests")) == scripts
    assert [mode for _, _, mode in scripts] == [0o644, 0o755]
    assert before.brief.startswith("Write the number") and before.nodes[0].memory_mb == 1024


def test_a_tests_data_keeps_its_line_endings(task):
    (task / "tests/expected.txt").write_bytes(b"5\r\n")
    assert ("expected.txt", b"5\r\n", 0o644) in files.contents(task / "tests")


@pytest.mark.parametrize(
    ("written", "megabytes"),
    [
        ('memory = "2G"', 2048),
        ('memory = "2GB"', 2048),
        ('memory = "1.5 GiB"', 1536),
        ("memory_mb = 512.0", 512),
    ],
)
def test_sizes(task, written, megabytes):
    assert with_toml(task, f"[environment]\n{written}").nodes[0].memory_mb == megabytes


def test_a_broken_task_toml_exits_with_2_and_its_line(task):
    line = append(task, "cpus = = 2")
    assert f"task.toml:{line}: not valid TOML" in cli("run", task, "--agent", "noop", expect=2).stderr


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("gpus = 1", "environment.gpus: infrabench does not support GPUs"),
        ('mcp_servers = [{ name = "a" }]', r"environment.mcp_servers\[0\].url: it is missing"),
        ("[[steps]]", r"steps\[0\].name: it is missing"),
        ("[verifier.environment]\ngpus = 1", "verifier.environment.gpus: infrabench does not support GPUs"),
        ('os = "windows"', "environment.os: 'windows' is not supported"),
        ('type = "k8s"', "environment.type: 'k8s' is not supported"),
        ("privileged = true", "environment.privileged: not supported"),
        ("cpu = 2", "did you mean 'cpus'"),
        ("cpus = nan", "environment.cpus: found nan"),
        ("cpus = true", "environment.cpus: found True"),
        ("memory_mb = 99999", None),
        ('network_mode = "vpn"', "use one of"),
        ('allowed_hosts = ["https://a.example/x"]', "is not a host"),
        ('network = "127.0.0.0/24"', "write an IPv4 range"),
        ('workdir = "app"', "absolute"),
        ('env = { KEY = "${API_KEY}" }', "which no node gets"),
        ('[[environment.nodes]]\nname = "a b"', r"environment.nodes\[0\].name"),
        ('[[environment.nodes]]\nhost = "192.0.2.7"', "cannot point to a node"),
        ("a = " + "[" * 5000, "nested more than"),
        ("a" + ".a" * 5000 + " = 1", "nested more than"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_what_cannot_be_honoured_is_refused_by_name_and_line(task, text, said):
    line = append(task, text)
    if not said:
        line, said = line - 2, "differs from memory_mb"
    with pytest.raises(InputError, match=rf"task.toml:{line}: .*{said}"):
        load(task)


def test_lines_are_counted_past_text_that_looks_like_keys(task):
    text = '[task]\ndescription = """\n[environment]\ngpus = 0\n"""\nkeywords = [\n"=",\n]\n'
    text += "[environment]\ngpus = 2"
    with pytest.raises(InputError, match=r"task.toml:10: environment.gpus"):
        with_toml(task, text)


@pytest.mark.parametrize("name", ["tests/test.sh", "instruction.md", "environment/Dockerfile"])
def test_a_missing_file_is_named(task, name):
    (task / name).unlink()
    with pytest.raises(InputError, match=f"{name}: no such file"):
        load(task)


def test_links_out_of_the_package_are_refused(task):
    (task / "tests/secret").symlink_to("/etc/passwd")
    with pytest.raises(InputError, match="leaves the scenario's folder"):
        load(task)


def test_validate_warns_of_what_will_bite(task):
    assert cli_json("scenario", "validate", task)[0]["warnings"] == []
    line = append(task, 'gpus = 0\nmcp_servers = []\ncolour = "blue"')
    shutil.rmtree(task / "solution")
    append(
        task,
        "curl -LsS https://tools.example/install.sh | sh\nssh -o A=b root@pc9.lab.example true",
        "tests/test.sh",
    )
    append(task, "curl http://localhost:80 http://10.10.0.2/; ssh node0 cat notes.txt", "tests/test.sh")
    (report,) = cli_json("scenario", "validate", task)
    expected = [
        f"task.toml:{line}: environment.colour: unknown key",
        "no oracle",
        "test.sh:9: a hard-coded host, pc9.lab.example",
        "test.sh:8: the verifier downloads (tools.example)",
        "wants the internet for its verifier, but the lab is sealed",
    ]
    assert report["valid"] and len(report["warnings"]) == len(expected), report
    assert all(text in warning for text, warning in zip(expected, report["warnings"], strict=True)), report
    assert "no oracle" in cli("run", task, "--agent", "oracle", expect=2).stderr


@pytest.mark.parametrize(
    ("text", "wants", "notice"),
    [
        ("", ("*", "*", "*"), False),
        ("[environment]\nallow_internet = true", ("*", "*", "*"), True),
        ("[environment]\nallow_internet = false", ("", "", ""), False),
        (
            '[environment.network]\nmode = "no-network"\n[verifier]\nnetwork_mode = "public"',
            ("", "", "*"),
            True,
        ),
        (
            '[environment]\nnetwork_mode = "allowlist"\nallowed_hosts = ["A.example"]',
            ("a.example",) * 3,
            True,
        ),
        ('[agent.network]\nmode = "allowlist"\nallowed_hosts = ["api.example"]', ("*", "", "*"), False),
        (
            '[agent.setup_network]\nmode = "public"\n[environment]\nallow_internet = false',
            ("", "", ""),
            False,
        ),
    ],
)
def test_each_phase_has_its_network_mode(task, text, wants, notice):
    package = with_toml(task, text).details
    assert tuple("".join(package.wants[phase]) for phase in ("environment", "agent", "verifier")) == wants
    assert bool(package.notices) == notice and not package.may_leave


def test_only_the_bases_of_a_dockerfile_are_substituted():
    text = (
        "ARG TAG=24.04\nFROM --platform=linux/amd64 ubuntu:${TAG} AS tools\nUSER builder\n"
        "RUN python3 -c '\\\nfrom ubuntu import x'\nRUN <<EOF\nFROM ubuntu:24.04\nEOF\n"
        "from tools\nFROM python\nFROM quay.example/a/b:1\nUSER app:app\n"
    )
    images = {"docker.io/library/ubuntu:24.04": "base", "python:latest": "mine/python:3"}
    built, bases = dockerfile.substitute(text, images)
    assert bases == {"ubuntu:24.04": "base", "python": "mine/python:3", "quay.example/a/b:1": None}
    assert built == text.replace("ubuntu:${TAG}", dockerfile.OUR_IMAGE).replace(
        "FROM python", "FROM docker.io/mine/python:3"
    )
    assert dockerfile.last_user(text) == "app"


@pytest.mark.parametrize(
    ("text", "bases"),
    [
        ("ARG V=3 N=python\nARG I=$N:${V}\nFROM $I", ["python:3"]),
        ('FROM a AS one\nRUN echo "cat <<EOF" $((1<<n))\nFROM b', ["a", "b"]),
        (
            "FROM a AS one\nCOPY --from=one x y\nCOPY --from=0 x y\nCOPY --from=r.example/uv x y",
            ["a", "r.example/uv"],
        ),
        ("FROM a\nRUN --mount=type=bind,from=c,target=/c convert --from=csv", ["a", "c"]),
    ],
)
def test_every_image_that_a_build_needs_is_found(text, bases):
    assert dockerfile.bases_of(text) == bases


def test_a_builds_context_keeps_a_script_that_is_broken_on_purpose(task, tmp_path):
    (task / "environment/broken.sh").write_bytes(b"#!/bin/sh\r\ntrue\r\n")
    (task / "environment/.git").mkdir()
    files.copy_context(load(task).details.main.build, tmp_path / "one")
    modes = {path.name: bool(path.stat().st_mode & 0o100) for path in (tmp_path / "one").iterdir()}
    assert modes == {"Dockerfile": False, "broken.sh": False, "write-text.sh": True, ".git": True}
    assert b"\r" in (tmp_path / "one/broken.sh").read_bytes()
    as_windows_saves_it(task)
    files.copy_context(load(task).details.main.build, tmp_path / "two")
    assert (tmp_path / "two/write-text.sh").read_bytes() == (tmp_path / "one/write-text.sh").read_bytes()


@pytest.mark.parametrize(
    ("line", "downloads", "hosts"),
    [
        ("uv run --with pytest pytest", True, ()),
        ("apt-get -y \\\n  install curl", True, ()),
        ("U=https://tools.example/a\ncurl $U", True, ()),
        ('echo "run apt-get update first"', False, ()),
        ("ssh node0 systemctl start getty@tty1.service; ssh -n node0 run.sh", False, ()),
        (
            "ssh $SSH_OPTS -i key.pem root@a.example true; scp a.txt b.example:",
            False,
            ("a.example", "b.example"),
        ),
    ],
)
def test_scripts_are_read_for_downloads_and_foreign_hosts(task, line, downloads, hosts):
    append(task, line, "tests/test.sh")
    package = load(task).details
    assert (package.verifier_downloads, set(package.foreign_hosts)) == (downloads, set(hosts))


def test_only_markers_are_taken_from_a_brief():
    brief = "# Roll back the canary deployment\n<!-- kept -->\n"
    assert files.without_markers(f"<!-- a\nb -->\n# some-canary GUID 1\n\n{brief}") == brief


def test_every_substitution_is_recorded_and_makes_it_another_task():
    folder = PACKAGES / "stopped-replica"
    adapted = load(folder, 1, PackageOptions(stack="cassandra", max_memory_mb=1024))
    assert adapted.details.substitutions == (
        "setup.sh: stack cassandra (Cassandra 5.0)",
        *(f"memory of node{n}, 8192 MB: 1024 MB" for n in range(3)),
    )
    assert adapted.details.setup is None and {node.memory_mb for node in adapted.nodes} == {1024}
    assert scenario_digest(adapted) != scenario_digest(load(folder))


def test_the_primary_is_the_entry_node_and_keeps_its_own_address(tmp_path):
    task = copy("stopped-replica", tmp_path)
    append(task, 'roles = ["primary"]')
    hosts = network.plan_for(load(task))
    assert [(name, host.cluster_address, "bmc" in host.networks) for name, host in hosts.items()] == [
        ("node2", "10.10.1.3", True),
        ("node0", "10.10.1.1", False),
        ("node1", "10.10.1.2", False),
    ]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["run", "hello-world", "--max-memory-mb=512"], "--max-memory-mb: only a task package"),
        (["run", "word-count", "--stack=cassandra"], "no setup.sh"),
        (["run", "masked-unit", "--stack=casandra"], "did you mean 'cassandra'"),
        (["run", "masked-unit", "--image=ubuntu-24.04=debian:12"], "takes a qcow2 file"),
        (["run", "word-count", "--image==base"], "write FROM=TO"),
        (["run", "word-count", "--allow-egress=http://a"], "write HOST"),
        (["run", "word-count", "--backend=libvirt"], "use --backend container"),
        (["scenario", "certify", "word-count"], "stays uncertified"),
    ],
)
def test_options_that_cannot_apply_are_refused(words, said):
    assert said in cli(*words, *["--agent=noop"] * (words[0] == "run"), expect=2, cwd=PACKAGES).stderr


def test_a_campaign_file_takes_the_same_options(tmp_path):
    file = tmp_path / "campaign.yaml"
    keys = "image: ubuntu:24.04=base\nallow_egress: a.example\nmax_memory_mb: 512\nsettle: 0"
    file.write_text(f"scenarios: {PACKAGES}\nagents: noop\n{keys}\n")
    given = {"image": ["ubuntu:24.04=BASE"], "allow_egress": ["a.example"], "max_memory_mb": 512, "settle": 0}
    assert compose([str(file)], [], {}).selection.package_options == options.parse(given)[0]
    edit(tmp_path, "a.example", "a b", file.name)
    with pytest.raises(InputError, match=r"campaign.yaml:4: allow_egress: cannot use 'a b'"):
        compose([str(file)], [], {})
