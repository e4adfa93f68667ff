from infrabench.cli import options


def mcp(scenario: options.ScenarioName, lab: options.LabId = None) -> None:
    """Serve the brief and the tools of a lab that is up to an MCP client, on standard input and output."""
    from infrabench.agents import mcp_server
    from infrabench.lab import host
    from infrabench.trial import kept_labs
    from infrabench.trial.manual import ManualTrial

    host.require_root("entering a lab")
    with ManualTrial.attach(kept_labs.living_lab(scenario, lab)).open_session() as session:
        mcp_server.serve_stdio(session)
