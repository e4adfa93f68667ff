"""Agents that were written for AIOpsLab, on the in-memory backend. test_recipes.py runs the real clients."""

from pathlib import Path

import memory_backend
import pytest
from aiopslab_support import SHELL_CALLS, chat_api, fenced

from infrabench import run_campaign
from infrabench.agents.aiopslab import calls

# Like AIOpsLab's clients, it imports the orchestrator, lets the SDK's errors through, and keeps replies in
# the folder cache_dir.
CLIENT = """
import hashlib
from pathlib import Path

import openai
from aiopslab.orchestrator import Orchestrator
from aiopslab.orchestrator.problems.registry import ProblemRegistry

CACHE = Path("cache_dir")


class Agent:
    def init_context(self, description, instructions, apis):
        self.system = Path("prompt.txt").read_text()
        CACHE.mkdir(exist_ok=True)

    async def get_action(self, observation):
        saved = CACHE / hashlib.sha256(observation.encode()).hexdigest()
        if not saved.exists():
            messages = [{"role": "system", "content": self.system}, {"role": "user", "content": observation}]
            answer = openai.OpenAI().chat.completions.create(model="simulated", messages=messages)
            saved.write_text(answer.choices[0].message.content)
        return saved.read_text()


if __name__ == "__main__":
    Orchestrator(ProblemRegistry())
"""


@pytest.fixture
def run(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    memory_backend.install(monkeypatch, tmp_path / "home")
    Path("clients").mkdir()
    Path("clients/mine.py").write_text(CLIENT)
    Path("prompt.txt").write_text("Be brief.")
    # The real package fails like this until it is configured.
    Path("aiopslab/orchestrator").mkdir(parents=True)
    Path("aiopslab/__init__.py").touch()
    Path("aiopslab/orchestrator/__init__.py").write_text("open('config.yml')")

    def run(*replies, **options):
        with chat_api(*replies) as api:
            variables = [f"OPENAI_BASE_URL={api.url}", "OPENAI_API_KEY=none"]
            results = run_campaign("hello-world", "aiopslab:clients.mine:Agent", env=variables, **options)
        return results, api.requests

    return run


def test_a_client_imports_and_each_trial_has_a_reply_cache_of_its_own(run):
    Path("cache_dir").mkdir()
    results, requests = run(fenced("submit()"), attempts=2)
    assert [(r.agent_run.ending, r.handover.claim) for r in results] == [("finished", "resolved")] * 2
    assert [request["messages"][0]["content"] for request in requests] == ["Be brief."] * 2
    assert list(Path("cache_dir").iterdir()) == []
    for result in results:
        (kept,) = (path for path in (result.folder / "logs/agent").rglob("*") if path.is_file())
        assert (kept.parent.name, kept.read_text()) == ("cache_dir", fenced("submit()"))


def test_a_429_is_the_providers_failure(run):
    (result,), _ = run((429, "slow down"))
    assert (result.status, result.score, result.agent_run.ending) == ("error", None, "provider-failed")
    assert "slow down" in result.grade.error


def test_a_full_context_window_is_a_limit(run):
    (result,), _ = run((400, "This model's maximum context length is 128000 tokens."))
    assert (result.status, result.agent_run.ending) == ("graded", "limit-reached")


def test_the_clients_own_error_is_its_crash(run):
    Path("prompt.txt").unlink()
    (result,), _ = run(fenced("submit()"))
    assert (result.status, result.agent_run.ending) == ("graded", "crashed")


@pytest.mark.parametrize(("call", "command"), SHELL_CALLS.items())
def test_a_command_arrives_as_aiopslab_would_pass_it(call, command):
    assert calls.parse(fenced(call)) == calls.Call("exec_shell", [command], {})


@pytest.mark.parametrize(
    ("reply", "name", "arguments", "keywords"),
    [
        ('First:\r\n```python\r\nget_logs("ns", "cart")\r\n```', "get_logs", ["ns", "cart"], {}),
        ('```submit(["cart"])```', "submit", [["cart"]], {}),
        ('```\nexec_shell("grep "a b" f")\n```', "exec_shell", ['grep "a b" f'], {}),
        # AIOpsLab would refuse the first two, and drop the last quote of the third.
        (fenced(r'exec_shell("tr \n x", timeout=5)'), "exec_shell", [r"tr \n x"], {"timeout": 5}),
        (fenced(r'exec_shell("tr \n x", 0.5)'), "exec_shell", [r"tr \n x"], {"timeout": 0.5}),
        (fenced(r'exec_shell("echo \"a\"")'), "exec_shell", ['echo "a"'], {}),
    ],
)
def test_a_fenced_call_is_read(reply, name, arguments, keywords):
    assert calls.parse(reply) == calls.Call(name, arguments, keywords)


@pytest.mark.parametrize(
    "code",
    [
        "submit(open('MARK', 'w'))",
        "exec_shell(open('MARK', 'w'))",
        "__import__('os').mkdir('MARK')",
        "a()\n```\n```\nb()",
        "f" + "(" * 9999,
    ],
)
def test_nothing_is_evaluated(tmp_path, code):
    with pytest.raises(ValueError, match="one"):
        calls.parse(f"```\n{code.replace('MARK', str(tmp_path / 'mark'))}\n```")
    assert list(tmp_path.iterdir()) == []
