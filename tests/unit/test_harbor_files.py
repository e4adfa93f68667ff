"""Harbor's Dockerfiles, Compose files, steps and artifacts, and scenarios as Harbor tasks."""

import io
import json
import tarfile
import tomllib
from dataclasses import replace

import pytest
from package_support import PACKAGES, append, as_windows_saves_it, copy
from support import cli, cli_json, edit

from infrabench.core.errors import InputError
from infrabench.harbor import reference
from infrabench.lab import capacity
from infrabench.results.model import Outcome
from infrabench.scenario.options import PackageOptions
from infrabench.tasks.package import artifacts, dockerfile, files, heredocs, progress
from infrabench.trial.loader import load, scenario_digest

COMPOSE = "environment/docker-compose.yaml"


@pytest.fixture
def task(tmp_path):
    return copy("word-count", tmp_path)


@pytest.fixture
def desk(tmp_path):
    return copy("ticket-desk", tmp_path)


def rewritten(text):
    result = heredocs.rewrite(f"FROM base\n{text}", lambda _: {"PATH": "/bin"})
    return result.dockerfile.splitlines()[1:], [content for content, _ in result.files.values()]


@pytest.mark.parametrize(
    ("text", "start", "content"),
    [
        ("RUN <<EOF\necho $A \\\n\nFROM x\nEOF\n", "RUN . /run/", "echo $A \\\n\nFROM x\n"),
        ("RUN --network=none <<-'X'\n\t#!/bin/awk\n\tX\n", "RUN --network=none /run/", "#!/bin/awk\n"),
        ("RUN cat <<A >a && \\\n  cat <<B\n1\nA\n2\nB", "RUN . /run/", "cat <<A >a &&   cat <<B\n1\nA\n2\nB"),
        (
            'COPY --chmod=755 <<"EOF" /a\n$PATH\nEOF\n',
            "COPY --from=infrabench-documents --chmod=755",
            "$PATH\n",
        ),
        ("ENV A=$PATH:x\nARG B=2\nCOPY <<EOF /a\n$A ${B} ${C:-3} \\$D$E\nEOF\n", "COPY", "/bin:x 2 3 $D\n"),
    ],
)
def test_a_here_document_becomes_a_file(text, start, content):
    lines, contents = rewritten(text)
    assert lines[-1].startswith(start) and contents == [content]


def test_text_that_only_looks_like_a_here_document_stays():
    text = 'RUN echo "<<EOF" $((1<<2)) && cat <<<EOF\nEOF'
    assert rewritten(text) == (text.splitlines(), [])


def test_build_arguments_and_a_target_are_written_into_the_dockerfile():
    text = "ARG V=1\nFROM a:$V AS one\nARG W X='a b'\nFROM b"
    configured = dockerfile.configured(text, {"V": "2", "X": "c d"}, "One")
    assert configured == 'ARG V="2"\nFROM a:$V AS one\nARG W X="c d"\n'
    assert dockerfile.bases_of(configured) == ["a:2"]


@pytest.mark.parametrize(
    ("images", "start"),
    [
        ({}, "FROM docker.io/org/built:1"),
        ({"org/built:1": "base"}, f"FROM {dockerfile.OUR_IMAGE}\n"),
        ({"org/built:1": "dockerfile"}, "FROM docker.io/library/ubuntu:24.04\n#"),
        ({"ubuntu:24.04": "base"}, f"FROM {dockerfile.OUR_IMAGE}\n#"),
    ],
)
def test_a_prebuilt_image_is_used_unless_the_user_asks_for_the_dockerfile(task, images, start):
    append(task, 'docker_image = "org/built:1"')
    assert load(task, 1, PackageOptions(images)).details.main.build.dockerfile.startswith(start)


def test_harborignore_keeps_files_from_the_node(task):
    for name in ("a.log", "keep.log", "data/a.log", "data/b", "cache/keep.log"):
        (task / "tests" / name).parent.mkdir(exist_ok=True)
        (task / "tests" / name).touch()
    (task / "tests/.harborignore").write_bytes(b"\xef\xbb\xbf*.log\r\n!keep.log\r\ncache/\r\n")
    (task / "tests/data/.harborignore").write_text("!a.log\n/b\n")
    names = {name for name, _, _ in files.contents(task / "tests")}
    assert names == {"test.sh", "expected.txt", "keep.log", "data/a.log"}


@pytest.mark.parametrize(
    ("line", "interpreter"),
    [
        ("#!/usr/bin/env python3", ("/usr/bin/env", "python3")),
        ("#!/bin/sh -e", ("bash", "-e")),
        ("# a marker\n#!/usr/bin/python3", ("bash",)),
    ],
)
def test_a_verifier_is_run_by_its_first_line(task, line, interpreter):
    edit(task, "#!/bin/bash", line, "tests/test.sh")
    assert load(task).details.steps[0].verifier.interpreter == interpreter


def test_mcp_servers_and_skills_are_in_the_brief(task):
    append(task, 'skills_dir = "/skills"\n[[environment.mcp_servers]]\nname = "a"\nurl = "http://a:1/mcp"')
    scenario = load(task)
    assert "a: sse at http://a:1/mcp" in scenario.brief and "below /skills" in scenario.brief
    assert len(scenario.details.substitutions) == 2


def test_services_come_after_their_dependencies_however_the_files_are_saved(desk):
    services = load(desk).details.services
    assert list(services) == ["printer", "desk", "main"]
    assert services["printer"].settings.variables == {"NUMBER": "41"}
    assert services["printer"].settings.command[-1].endswith('"ticket $NUMBER" >/tickets/ticket.txt')
    as_windows_saves_it(desk)
    assert load(desk).details.services == services


@pytest.mark.parametrize(
    ("added", "said"),
    [
        ("privileged: true", "does not support Compose's 'privileged'"),
        ("network_mode: host", "does not support Compose's 'network_mode'"),
        ("cap_add: [SYS_MODULE]", "does not support SYS_MODULE"),
        ("working_dr: /a", "did you mean 'working_dir'"),
        ("user: ${USER}", r"wants the controller's \$USER"),
        ("build: ../tests", "outside environment/"),
        ("depends_on: [dsk]", "did you mean 'desk'"),
        ("healthcheck: {test: 'true', interval: soon}", "write a time"),
        ("hostname: 'a b'", "not a host name"),
        ("user: ${A:-${B:-c}}", "not nested"),
        ("healthcheck: {test: {a: b}}", "write a command"),
    ],
)
def test_what_a_service_cannot_have_is_refused_by_name_and_line(desk, added, said):
    edit(desk, "  printer:\n    image", f"  printer:\n    {added}\n    image", COMPOSE)
    line = (desk / COMPOSE).read_text().splitlines().index(f"    {added}") + 1
    with pytest.raises(InputError, match=rf"docker-compose.yaml:{line}: .*{said}"):
        load(desk)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("tickets:/tickets", "/var/run/docker.sock:/s", "outside environment/, on the controller"),
        ("tickets:/tickets", "~/.ssh:/s", "outside environment/, on the controller"),
        ("tickets:/tickets", "${HOST_ARTIFACTS_PATH}:/a", "does not share /logs with a sidecar"),
        ("args: [PORT=8000]", "target: solvd", "Dockerfile: it has no stage 'solvd'"),
        ("      default:", "      back:", "services on separate networks"),
        ("    image: ubuntu:24.04", "    image: a\n    depends_on: [main]", "wait for each other"),
    ],
)
def test_a_compose_file_gets_nothing_of_the_controller_and_must_be_able_to_start(desk, old, new, said):
    edit(desk, old, new, COMPOSE)
    with pytest.raises(InputError, match=said):
        load(desk)


def test_a_compose_value_is_read_as_compose_reads_it(desk):
    words = "[yes, no, true, '${CPUS:+a}', '${B:+a}', '${B:-$CPUS}']"
    edit(desk, "  printer:\n    image", f"  printer:\n    entrypoint: {words}\n    image", COMPOSE)
    edit(desk, '["CMD", "curl", "-sf", "http://localhost:8000/hours.txt"]', "true", COMPOSE)
    services = load(desk).details.services
    assert services["printer"].settings.entrypoint == ("yes", "no", "true", "a", "", "1")
    assert services["desk"].healthcheck.argv == ("/bin/sh", "-c", "true")


def test_a_compose_file_by_another_name_is_only_a_file(task):
    (task / "environment/docker-compose.yml").write_text("services: {broken: {privileged: true}}")
    package = load(task).details
    assert list(package.services) == ["main"] and "call it docker-compose.yaml" in package.warnings[-1]


def test_a_here_document_with_an_open_quote_is_refused(task):
    append(task, "COPY <<EOF /it's.txt\na\nEOF", "environment/Dockerfile")
    with pytest.raises(InputError, match="Dockerfile: a quote is not closed"):
        load(task)


def test_sidecars_and_the_verifier_count_as_memory(desk):
    append(desk, "[verifier.environment]\nmemory_mb = 16384")
    scenario = load(desk, 1, PackageOptions(max_memory_mb=1024))
    assert scenario.layout.more_memory_mb == 512 + 512 + 1024
    assert capacity.of_lab(scenario).memory_mb > 2560


def test_a_download_is_found_in_shared_tests_and_in_a_steps_setup(tmp_path):
    task = copy("release-notes", tmp_path)
    assert not (load(task).details.verifier_downloads or load(task).details.step_setup_downloads)
    (task / "tests/common.sh").write_text("pip install pytest\n")
    for step in (task / "steps").iterdir():
        (step / "tests").mkdir(exist_ok=True)
        (step / "tests/test.sh").write_text(". /tests/common.sh\n")
    (step / "workdir").mkdir(exist_ok=True)
    (step / "workdir/setup.sh").write_text("apt-get install jq\n")
    assert load(task).details.verifier_downloads and load(task).details.step_setup_downloads


def test_with_the_final_strategy_only_the_last_step_is_a_check():
    steps = load(PACKAGES / "release-notes").details.steps
    steps = [replace(step, min_rewards={}) for step in steps]
    failed, passed = Outcome("reward", "fail", "", 0), Outcome("reward", "pass", "", 1)
    outcome = progress.combine("reward", steps, [failed, failed, passed], last_counts=True)
    assert outcome.reward == 1 and [part["verdict"] for part in outcome.parts] == ["pass"]


def test_a_step_has_the_tasks_settings_and_tests_beneath_its_own(tmp_path):
    scenario = load(PACKAGES / "release-notes")
    sign = scenario.details.steps[1].verifier
    assert [folder.parent.name for folder in sign.folders] == ["release-notes", "sign"]
    assert (sign.seconds, sign.variables, scenario.limits.agent_s) == (30, {"SIGNER": "release team"}, 240)
    assert "next-step 2" in scenario.brief and "signer" not in scenario.brief
    task = copy("release-notes", tmp_path)
    append(task, '[steps.agent]\nuser = "clerk"')
    with pytest.raises(InputError, match="does not support another agent user for one step"):
        load(task)


def test_an_artifact_holds_nothing_outside_itself():
    packed = io.BytesIO()
    links = {
        "./in": "a/file",
        "./a/up": "../in",
        "./out": "../x",
        "./root": "/tests",
        "./trick": "a/up/../..",
    }
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name in (
            ".",
            "./a",
            *links,
            "./a/file",
            "../tests/test.sh",
            "/tests/test.sh",
            "./root/test.sh",
            "./in",
        ):
            member = tarfile.TarInfo(name)
            member.mode, member.linkname = 0o4755, links.pop(name, "")
            member.type = tarfile.SYMTYPE if member.linkname else tarfile.REGTYPE
            member.type = tarfile.DIRTYPE if name in (".", "./a") else member.type
            archive.addfile(member)
    with tarfile.open(fileobj=io.BytesIO(artifacts.checked(packed.getvalue()))) as archive:
        assert archive.getnames() == [".", "a", "in", "a/up", "a/file"]
        assert {member.mode for member in archive} == {0o755}


def test_an_exported_task_has_the_brief_and_the_fix_and_no_check(tmp_path, starter):
    out = tmp_path / "out"
    written = cli_json("export", starter, "--format=harbor", "--seed=2", "--seed=3", "--out", out)
    assert written == [str(out / f"my-incident-seed{seed}") for seed in (2, 3)]
    task, scenario = out / "my-incident-seed3", load(starter, 3)
    assert tomllib.loads((task / "task.toml").read_text())["agent"]["timeout_sec"] == scenario.limits.agent_s
    assert (task / "instruction.md").read_text().startswith(scenario.brief.strip())
    assert [file.name for file in task.rglob("*.py")] == []
    assert scenario_digest(reference.load(task / "environment" / reference.FILE)) == scenario_digest(scenario)
    assert "not empty" in cli("export", starter, "--format=harbor", "--out", out, expect=2).stderr
    append(starter, "Be quick.", "instruction.md")
    with pytest.raises(InputError, match="has changed"):
        reference.load(task / "environment" / reference.FILE)


def test_an_exported_diagnosis_names_its_problem_only_outside_the_brief(tmp_path):
    cli("export", "shop", "--format=harbor", "--task=localization", "--out", tmp_path / "out")
    task = tmp_path / "out/shop-localization-seed1"
    assert json.loads((task / "environment" / reference.FILE).read_text())["scenario"] == "shop"
    assert reference.load(task / "environment" / reference.FILE).task_options.task == "localization"
    assert "submit " in (task / "solution/job/script").read_text()


def test_a_min_reward_may_be_in_quotes(tmp_path):
    task = copy("release-notes", tmp_path)
    edit(task, "min_reward = 1", 'min_reward = "0.5"', "task.toml")
    assert load(task).details.steps[0].min_rewards == {"": 0.5}
    edit(task, '"0.5"', "true", "task.toml")
    with pytest.raises(InputError, match="min_reward: write a number"):
        load(task)
