"""Only what can change a node rebuilds a snapshot or an image, and all of that does."""

import shutil
from functools import partial

import pytest
from support import edit, update

from infrabench.backends import images
from infrabench.backends.container.backend import ContainerBackend
from infrabench.core import paths
from infrabench.lab.backend import BootSource
from infrabench.trial import snapshot
from infrabench.trial.loader import load

ROLE = "roles/nginx"
COPY = "- ansible.builtin.copy: {{src: '{}', dest: /srv/}}\n"


@pytest.fixture
def folder(starter):
    shutil.copytree(paths.PLAYBOOKS / ROLE, starter / ROLE)
    shutil.copy(starter / ROLE / "client.py", starter / "client.py")
    edit(starter, "client: nginx", "client: client.py")
    return starter


def append(folder, name, text="# more\n"):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    with (folder / name).open("a") as file:
        file.write(text)


def rebuilt(folder, change):
    def keys():
        scenario = load(folder)
        return images.install_digest(scenario.stack), snapshot.key_of(
            scenario, ContainerBackend(), BootSource()
        )

    before = keys()
    change()
    return [name for name, old, new in zip(("image", "snapshot"), before, keys(), strict=True) if old != new]


def test_what_changes_no_node_rebuilds_nothing(folder):
    def change():
        for name in ("scenario.yaml", "instruction.md", "client.py", "checks.py", "controls/residue-left.sh"):
            append(folder, name)
        for name in (
            *("README.md", "LICENSE", "meta/state.yml", "tasks/reset.yml", "client.py", ".git/HEAD"),
            *("molecule/default/converge.yml", "tests/test.yml", "docs/a.txt", ".github/ci.yml", ".yamllint"),
            *(
                "tasks/configure.yml~",
                "tasks/.install.yml.swp",
                "templates/#site.j2#",
                "defaults/main.yml.bak",
            ),
        ):
            append(folder, f"{ROLE}/{name}")
        edit(folder, "choice: [disabled, masked]", "choice: [masked]")
        edit(folder, "weight: 2", "weight: 3")
        edit(folder, "preload: 50", "preload: 70")
        update(folder, churn={"files": ["/srv/x"]}, may_change={"files": ["/etc/x"]}, limits={"live_s": 4})

    assert rebuilt(folder, change) == []


def test_removing_a_roles_state_file_rebuilds_nothing(folder):
    assert not load(folder).learns_churn
    assert rebuilt(folder, (folder / ROLE / "meta/state.yml").unlink) == []
    assert load(folder).learns_churn


@pytest.mark.parametrize(
    "name",
    [
        *("tasks/install.yml", "tasks/other.yml", "defaults/main.yml", "handlers/main.yml"),
        *("library/a.py", "vars/main.yml"),
    ],
)
def test_a_file_that_ansible_may_use_rebuilds(folder, name):
    assert rebuilt(folder, lambda: append(folder, f"{ROLE}/{name}")) == ["image", "snapshot"]


@pytest.mark.parametrize(
    "name",
    [
        *("tasks/configure.yml", "tasks/load.yml", "templates/a.j2", "templates/conf.d/a~"),
        *("files/README.md", "files/tests/a", "files/conf.d/a.conf~", "files/.hidden"),
    ],
)
def test_what_the_install_step_does_not_use_rebuilds_only_the_snapshot(folder, name):
    assert rebuilt(folder, lambda: append(folder, f"{ROLE}/{name}")) == ["snapshot"]


def test_the_clients_code_rebuilds_the_snapshot(folder):
    assert rebuilt(folder, lambda: append(folder, "client.py", "A = 1\n")) == ["snapshot"]


@pytest.mark.parametrize(
    ("task", "name"),
    [
        (COPY.format("README.md"), "README.md"),
        (COPY.format("conf.d/"), "files/conf.d/a"),
        (COPY.format("./"), "files/a.conf"),
        (COPY.format("{{ item }}.j2"), "templates/a.j2"),
        ("- ansible.builtin.script: build.sh --all\n", "files/build.sh"),
        (COPY.format("{{ role_path }}/docs/"), "docs/runbook.txt"),
        (COPY.format("../tests/data.sql"), "tests/data.sql"),
        (COPY.format("{{ role_path }}"), "LICENSE"),
        (COPY.format("{{ item }}") + "  with_fileglob: ../templates/*\n", "templates/a~"),
        ("- ansible.builtin.import_tasks: reset.yml\n", "tasks/reset.yml"),
        ("- ansible.builtin.include_role: {name: nginx, tasks_from: reset}\n", "tasks/reset.yml"),
        ("- ansible.builtin.import_tasks: load.yml\n", "tasks/load.yml"),
    ],
)
def test_any_other_file_rebuilds_once_a_task_uses_it(folder, task, name):
    append(folder, f"{ROLE}/tasks/install.yml", task)
    append(folder, f"{ROLE}/{name}")
    assert rebuilt(folder, lambda: append(folder, f"{ROLE}/{name}")) == ["image", "snapshot"]


def test_a_files_mode_the_nodes_and_the_variables_rebuild(folder):
    append(folder, f"{ROLE}/files/tool")
    assert "snapshot" in rebuilt(folder, lambda: (folder / ROLE / "files/tool").chmod(0o755))
    assert rebuilt(folder, lambda: edit(folder, "memory_mb: 256", "memory_mb: 300")) == ["snapshot"]
    assert "snapshot" in rebuilt(folder, lambda: update(folder, stack={"roles": ["nginx"], "vars": {"a": 1}}))


def test_an_ordinary_stack_rebuilds_for_its_own_files_and_not_for_a_faults_script(starter):
    append(starter, "roles/web/tasks/main.yml", COPY.format("{{ page }}"))
    append(starter, "break.sh")
    append(starter, "roles/web/meta/state.yml", "churn: {}\n")
    fault = {"kind": "script", "node": "node0", "script": "break.sh"}
    update(starter, stack={"roles": ["web"]}, faults=[fault])
    for name in ("break.sh", "roles/web/README.md", "roles/web/molecule/a.yml", "roles/web/meta/state.yml"):
        assert rebuilt(starter, partial(append, starter, name)) == [], name
    for name in ("roles/web/tasks/main.yml", "roles/web/tasks/configure.yml", "group_vars/all.yml", "a.html"):
        assert rebuilt(starter, partial(append, starter, name)) == ["snapshot"], name
    append(starter, "group_vars/all.yml", "page: break.sh\n")
    assert rebuilt(starter, partial(append, starter, "break.sh")) == ["snapshot"]


def test_a_collection_names_a_roles_file_only_in_its_own_tasks(starter):
    collection = "collections/ansible_collections/team/tools"
    append(starter, "roles/web/tasks/main.yml", COPY.format("a.html"))
    append(starter, f"{collection}/FILES.json", '{"files": [{"name": ".github"}, {"name": "README.md"}]}')
    update(starter, stack={"roles": ["web"]})
    for name in ("roles/web/.github/ci.yml", "roles/web/README.md"):
        assert rebuilt(starter, partial(append, starter, name)) == [], name
    append(starter, f"{collection}/roles/publish/tasks/main.yml", COPY.format("README.md"))
    assert rebuilt(starter, partial(append, starter, "roles/web/README.md")) == ["snapshot"]
