"""The bundled kinds of agent that need no task. pyproject.toml lists them as entry points."""

from dataclasses import replace
from pathlib import Path

from infrabench.agents.agent import Agent, Noop
from infrabench.agents.clis.claude_code import ClaudeCode
from infrabench.agents.clis.cli import Cli, CliAgent
from infrabench.agents.clis.codex import Codex
from infrabench.agents.clis.gemini import Gemini
from infrabench.agents.clis.opencode import Opencode
from infrabench.agents.command import Command, named_files
from infrabench.agents.human import Human
from infrabench.agents.llm.agent import ModelAgent
from infrabench.agents.llm.providers import PROVIDERS
from infrabench.agents.python_agent import PythonAgent
from infrabench.agents.registry import AgentKind, AgentRequest, not_an_agent
from infrabench.agents.script import Script
from infrabench.agents.settings import OPTIONS, Settings
from infrabench.core.errors import InputError
from infrabench.scenario.document import read_script

_CLIS: dict[str, type[Cli]] = {
    "claude-code": ClaudeCode,
    "codex": Codex,
    "gemini-cli": Gemini,
    "opencode": Opencode,
}
_WITHOUT_SANDBOX = frozenset(OPTIONS) - {"allow_host"}
_FOR_THE_MODEL = ("system_prompt", "model_option")
_LOOP_STEPS = 100


def _script(request: AgentRequest) -> Agent:
    name = request.argument or ""
    file = Path.home() / name[2:] if name.startswith("~/") else request.settings.cwd / name
    return Script({"script": read_script(file)}, "script")


def _python(request: AgentRequest) -> Agent:
    target = request.argument or ""
    if not all(target.rpartition(":")):
        raise not_an_agent(f"{request.kind}:{target}")
    settings = request.settings if request.kind == "python" else _with_step_limit(request.settings)
    return PythonAgent(target, settings, kind=request.kind).check()


def _model(request: AgentRequest) -> Agent:
    if not request.argument:
        raise not_an_agent(f"{request.kind}:")
    return ModelAgent(request.kind, request.argument, _with_step_limit(request.settings))


def _loop_kind(name: str) -> AgentKind:
    provider = PROVIDERS[name]
    return AgentKind(
        _model,
        "MODEL",
        options=_WITHOUT_SANDBOX,
        is_reusable=True,
        is_portable=True,
        variable_prefixes=(*provider.keys, provider.url, *provider.prefixes),
    )


def _coding_cli(request: AgentRequest) -> Agent:
    return CliAgent(_CLIS[request.kind], request.argument or None, request.settings)


def _external(request: AgentRequest) -> Agent:
    if not request.settings.access:
        raise InputError("--agent: external needs a folder for its brief and credentials; add --access DIR")
    from infrabench.agents.external import External  # importing the MCP server takes a second

    return External(request.settings.access, request.settings.deployment)


def _with_step_limit(settings: Settings) -> Settings:
    return replace(settings, budget=replace(settings.budget, steps=settings.budget.steps or _LOOP_STEPS))


def _module_file(target: str) -> str:
    module = target.rpartition(":")[0]
    return module if module.lower().endswith(".py") else ""


def _package_files(target: str, cwd: Path) -> list[Path]:
    top = target.rpartition(":")[0].partition(".")[0]
    return [] if _module_file(target) else [Path(f"{top}.py"), Path(top)]


NOOP = AgentKind(lambda _: Noop(), is_portable=True)
HUMAN = AgentKind(lambda _: Human(), is_interactive=True)
EXTERNAL = AgentKind(_external, options=("access", "price", *_FOR_THE_MODEL), is_interactive=True)
SCRIPT = AgentKind(_script, "FILE", is_reusable=True, is_portable=True, main_file=lambda file: file)
COMMAND = AgentKind(
    lambda request: Command(request.argument or "", request.settings),
    "COMMAND",
    # It reports its usage only at its end, so no limit on that can stop it.
    options=("env", "share", "base_url", "allow_host", "price", *_FOR_THE_MODEL),
    is_sandboxed=True,
    is_reusable=True,
    other_files=named_files,
)
PYTHON = AgentKind(
    _python,
    "MODULE:CLASS",
    options=_WITHOUT_SANDBOX,
    is_reusable=True,
    main_file=_module_file,
    other_files=_package_files,
)
# Such a class has no way to get a system prompt or options.
AIOPSLAB = replace(PYTHON, options=_WITHOUT_SANDBOX - set(_FOR_THE_MODEL))
ANTHROPIC = _loop_kind("anthropic")
AZURE = _loop_kind("azure")
BEDROCK = _loop_kind("bedrock")
DEEPSEEK = _loop_kind("deepseek")
GOOGLE = _loop_kind("google")
LLAMA_CPP = _loop_kind("llama-cpp")
MOONSHOT = _loop_kind("moonshot")
OLLAMA = _loop_kind("ollama")
OPENAI = _loop_kind("openai")
OPENROUTER = _loop_kind("openrouter")
VLLM = _loop_kind("vllm")
CODING_CLI = AgentKind(
    _coding_cli, "MODEL", is_argument_optional=True, options=OPTIONS, is_sandboxed=True, is_reusable=True
)
