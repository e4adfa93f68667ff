"""AIOpsLab's actions, implemented with our telemetry. The model is shown each docstring."""

from pathlib import PurePosixPath

from infrabench.agents.api import Session

NAMES = ("get_logs", "get_metrics", "read_metrics", "get_traces", "read_traces", "exec_shell", "submit")


class Actions:
    def __init__(self, session: Session) -> None:
        self.is_done = False
        self._session = session
        self._minutes = {"metrics": 5.0, "traces": 5.0}

    def get_logs(self, namespace: str, service: str) -> str:
        """get_logs(namespace: str, service: str) returns that service's log lines."""
        return self._telemetry("logs", f"--service={service}")

    def get_metrics(self, namespace: str = "", duration: float = 5) -> str:
        """get_metrics(namespace: str, duration: int = 5) lists a file per metric; duration is minutes."""
        self._minutes["metrics"] = float(duration)
        return "\n".join(
            f"metrics/{n}.csv" if " " not in n else n for n in self._telemetry("metrics").split("\n")
        )

    def read_metrics(self, file_path: str) -> str:
        """read_metrics(file_path: str) returns one of the files that get_metrics has listed."""
        return self._telemetry("metrics", _stem(file_path), f"--since={self._minutes['metrics']:g}m")

    def get_traces(self, namespace: str = "", duration: float = 5) -> str:
        """get_traces(namespace: str, duration: int = 5) names the files with that many minutes of traces."""
        self._minutes["traces"] = float(duration)
        return "traces/errors.csv (failed spans), traces/all.csv, and traces/SERVICE.csv for each service"

    def read_traces(self, file_path: str) -> str:
        """read_traces(file_path: str) returns one of the files that get_traces has named."""
        which = {"all": [], "errors": ["--errors"]}.get(name := _stem(file_path), [f"--service={name}"])
        return self._telemetry("traces", *which, f"--since={self._minutes['traces']:g}m")

    def exec_shell(self, command: str, timeout: float = 30) -> str:
        """exec_shell(command: str, timeout: int = 30) runs a command and returns its output."""
        return self._session._run(str(command), None, timeout).text()

    def submit(self, *given: object, **named: object) -> str:
        """submit(...) ends your work. Detection: submit("Yes") or submit("No").
        Localization: submit(["name", ...]).
        Analysis: submit({"system_level": "...", "fault_type": "..."}). Mitigation: submit()."""
        if "submit" not in self._session.commands:
            self._session.finish("resolved")
            self.is_done = True
            return "Noted."
        done = self._session._command("submit", [str(value) for value in (*given, *named.values())])
        self.is_done = not done.exit_code
        return (done.stdout + done.stderr).strip()

    def _telemetry(self, *words: str) -> str:
        done = self._session._command("telemetry", words)
        return (done.stdout + done.stderr).strip()


def _stem(path: object) -> str:
    return PurePosixPath(str(path)).name.removesuffix(".csv")
