"""`infrabench mcp`."""

from infrabench.cli import options


def mcp(scenario: options.ScenarioName, lab: options.LabId = None) -> None:
    """Serve the brief and the tools of a lab that is up to an MCP client, on standard input and output."""
    from infrabench.agents import mcp_server
    from infrabench.lab import host
    from infrabench.trial import by_hand

    host.require_root("entering a lab")
    found = by_hand.living_lab(scenario, lab)
    record = found.record
    with by_hand.session(
        found, options.valid_scenario(record.folder, record.seed, record.package_options, record.task_options)
    ) as session:
        mcp_server.serve(session)
