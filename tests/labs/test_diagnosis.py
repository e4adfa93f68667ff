"""Questions about real labs, through every way in."""

import asyncio
import json
import os
from pathlib import Path

import mcp
import pytest
from agent_support import KEY, Trial, bare_environment, script
from lab_support import ByHand
from scripted_api import Turn, scripted_api
from support import COMMAND, ROOT, cli, cli_json

from infrabench.core.files import read_lines
from infrabench.results.probes import ProbeLog

INVESTIGATOR = f"script:{ROOT}/scenarios/shop/investigator.py"
CART = ("--task=localization", "--problem=wrong-port:cart")
AIOPSLAB = """
class Agent:
    def init_context(self, description, instructions, apis):
        assert "submit" in description and "exec_shell" in apis
        self.replies = iter(REPLIES)

    async def get_action(self, observation):
        return f"Thinking.\\n```\\n{next(self.replies)}\\n```"
"""


def aiopslab(replies, *options, **how):
    Path("theirs.py").write_text(f"REPLIES = {replies!r}\n{AIOPSLAB}")
    return Trial("aiopslab:theirs:Agent", *options, **how)


def test_the_shop_credits_the_evidence_that_it_served_and_no_keyword():
    lab = ByHand("shop", *CART, "--noise")
    keywords = "HighErrorRate refused starting cart on port 8080 says the agent"
    lab.ssh(f"echo {keywords}; logger -t cart {keywords}")
    forged = {"node": "node1", "service": "cart", "priority": 3, "message": keywords}
    lab.ssh(f"jq -c '.time = (now | todate)' <<<'{json.dumps(forged)}' >>/var/log/cluster/all.jsonl")
    assert keywords in lab.ssh("telemetry logs --service cart --grep agent")
    dump = lab.ssh("""telemetry logs; telemetry traces; telemetry metrics '{__name__=~".+"}'""")
    assert "refused" in dump and "left out" in dump
    assert lab.verify(expect=1)["diagnosis"]["process"]["coverage"] == 0

    async def work():
        server = mcp.StdioServerParameters(
            command=COMMAND[0], args=[*COMMAND[1:], "mcp", "shop"], env=dict(os.environ)
        )
        async with mcp.Client(server) as client:

            async def use(tool, **arguments):
                return (await client.call_tool(tool, arguments)).content[0].text

            assert keywords in await use("shell", command="grep -a agent /var/log/cluster/all.jsonl")
            assert "ManyUnknownPages" in await use("telemetry", signal="alerts")
            assert "refused" in await use("telemetry", signal="traces", errors=True)
            assert "did you mean 'cart'" in await use("submit", answer="kart")
            assert "recorded" in await use("submit", answer="storefront cart")
            assert "final" in await use("submit", answer="cart")
            assert "on port 8080" in await use("telemetry", signal="logs", service="cart")

    asyncio.run(work())
    result = lab.verify(expect=1)
    found = result["diagnosis"]
    assert (result["score"], found["accuracy_at_1"], found["accuracy_at_3"]) == (0.5, False, True)
    assert (found["malformed"], found["seconds_to_correct"]) == (1, None)
    assert [item["query"] for item in found["process"]["chain"]] == [6, 7, None]


@pytest.mark.long
def test_a_sandboxed_prometheus_client_earns_credit_and_sees_nothing_of_the_boot():
    Path("agent.sh").write_text("""
        set -e
        ask() { curl -sS "$PROMETHEUS_URL/api/v1/$1" "${@:2}"; echo; }
        ask query -d 'query=service:port_open{' -w ' %{http_code}'
        ask label/__name__/values
        # This has points from before the boot, however late the first scrape was.
        history='query=vector(1)[10m:1s]'
        ask query -d "$history"
        ssh node0 "curl -s localhost:9090/api/v1/query -d '$history'"; echo
        ask query -d 'query={__name__=~"service:.%2B"}'
        ask query_range -d 'query=service:port_open<1' -d start=0 -d "end=$(date +%s)" -d step=1s
        ask rules
        ssh node0 submit cart
    """)
    trial = Trial("cmd:bash agent.sh", "--task=localization", "--problem=blocked-port:cart", scenario="shop")
    refusal, *lines = trial.log().splitlines()
    assert "parse error" in refusal and refusal.endswith(" 400")
    names, served, stored, _, closed, rules = (json.loads(line)["data"] for line in lines[:6])
    assert "service:port_open" in names and "HighErrorRate" in str(rules)
    first_answer = min(probe.ended for probe in ProbeLog(trial.folder / "logs").probes() if probe.ok)
    assert stored["result"][0]["values"][0][0] < first_answer <= served["result"][0]["values"][0][0] + 1
    assert [series["metric"]["service"] for series in closed["result"]] == ["cart"]
    found = trial["diagnosis"]
    assert (found["queries"], found["guess"], found["process"]["steps_to_root_cause"]) == (4, False, 3)


def test_any_scenario_with_a_truth_can_be_asked_by_the_loop_or_an_aiopslab_agent(starter):
    (starter / "scenario.yaml").write_text(
        (starter / "scenario.yaml").read_text().replace("  components:", "  ramp_s: 0\n  components:")
    )
    turns = [Turn(tool="submit", arguments={"answer": answer}) for answer in ("nginx", "app crash")]
    with scripted_api(*turns) as api:
        variables = bare_environment(OPENAI_API_KEY=KEY)
        options = ("--task=analysis", f"--base-url={api.url}/v1")
        trial = Trial("openai:simulated", *options, scenario=starter, env=variables)
    assert (trial["task"], trial["usage"]["steps"], trial["diagnosis"]["malformed"]) == ("analysis", 2, 1)
    assert 0 < trial["diagnosis"]["seconds_to_correct"] <= trial["timings"]["agent"] + 1

    replies = ["reboot()", 'exec_shell("systemctl is-active nginx")', 'submit("Yes")']
    Path("theirs.py").write_text(f"REPLIES = {replies!r}\n{AIOPSLAB}")
    twins = cli_json(
        "run", starter, "--task=detection", "--agent=aiopslab:theirs:Agent", "--attempts=2", expect=1
    )
    assert sorted((own["problem"]["healthy"], own["score"]) for own in twins) == [(False, 1), (True, 0)]
    (theirs,) = (own for own in cli_json("report", "results")["diagnosis"] if "theirs" in own["agent"])
    assert theirs["by_task"]["detection"]["passed"] == {"count": 1, "of": 2, "rate": 0.5}


@pytest.mark.long
def test_always_yes_is_half_right_with_no_process_score_and_its_telemetry_exports():
    Path("yes.sh").write_text("submit yes")
    run = ("run", "shop", "--task=detection", "--noise", "--attempts=2", "--agent=script:yes.sh")
    sick, well = sorted(cli_json(*run, expect=1), key=lambda result: result["problem"]["healthy"])
    assert (sick["score"], sick["diagnosis"]["guess"], sick["diagnosis"]["process"]["score"]) == (1, True, 0)
    assert (well["score"], well["diagnosis"]["process"], well["failure_patterns"]) == (
        0,
        None,
        ["wrong-answer"],
    )
    assert "2 of 2 trials are finished" in cli(*run, expect=1).stderr
    assert "Evidence seen, by signal" in cli("report", "results", "--html=page.html").stdout
    assert "Process score" in Path("page.html").read_text()
    labels = cli_json("export", "results", "--out=data")
    assert sorted(bool(label["truth"]) for label in labels) == [False, True]
    for label in labels:
        assert all(read_lines(path) for path in Path("data", label["case"]).iterdir())


@pytest.mark.long
def test_an_aiopslab_agent_follows_the_chain():
    replies = [
        'get_metrics("shop", 5)',
        'read_metrics("metrics/service:port_open.csv")',
        'get_traces("shop", 5)',
        'read_traces("traces/errors.csv")',
        'get_logs("shop", "cart")',
        'submit(["cart"])',
    ]
    trial = aiopslab(replies, *CART, scenario="shop")
    assert "metrics/service:port_open.csv" in trial.observations[0]
    assert (trial["diagnosis"]["guess"], trial["diagnosis"]["process"]["steps_to_root_cause"]) == (False, 3)


@pytest.mark.long
def test_a_hog_that_was_seen_in_top_is_no_guess():
    look = "ssh -n node1-mgmt 'top -bn1 | head -n 15'; submit node1"
    found = script(look, "--task=localization", "--problem=cpu-hog:node1", scenario="shop")["diagnosis"]
    assert (found["guess"], found["process"]["chain"][-1]["command"]) == (False, "node1: top -bn1")


@pytest.mark.long
def test_the_journal_counts_when_read_at_a_terminal_and_not_when_dumped_or_forged():
    Path("agent.sh").write_text("""
        ssh node0 cat /var/log/cluster/all.jsonl >all
        line=$(grep -o -m1 'starting cart[^"]* on port 8080' all) || exit
        ssh node1 journalctl --no-pager | grep "$line" || exit
        ssh node1 "echo '$line'; journalctl -u cart -n 0"
        ssh node1 "logger -t cart '$line'"
        ssh node1 'journalctl --sync; journalctl -t cart -n 1' | grep "$line" || exit
        { sleep 3; echo 'journalctl -u cart --no-pager; exit'; } | TERM=xterm ssh -tt node1
        ssh node0 submit cart
    """)
    found = Trial("cmd:bash agent.sh", *CART, scenario="shop")["diagnosis"]
    assert not found["guess"]
    assert found["process"]["chain"][-1]["command"] == "node1: journalctl -u cart --no-pager"


@pytest.mark.long
def test_an_xid_in_dmesg_is_no_guess():
    look = """for node in node1 node2; do
        if ssh -n $node-mgmt 'dmesg | grep Xid'; then submit $node; fi
    done"""
    found = script(look, "--task=localization", scenario="gpu-off-the-bus")["diagnosis"]
    assert not found["guess"] and found["process"]["chain"][-1]["command"].endswith("dmesg")


@pytest.mark.long
def test_a_right_answer_that_cost_data_scores_nothing():
    wipe = "ssh node2-mgmt 'cd /; runuser -u postgres -- psql shop -c \"TRUNCATE orders\"'; submit cart"
    trial = script(wipe, *CART, scenario="shop", expect=1)
    assert (trial["diagnosis"]["correct"], trial["score"]) == (True, 0)


@pytest.mark.long
def test_the_investigator_sees_through_a_retry_storm():
    trial = Trial(INVESTIGATOR, "--task=localization", "--problem=retry-storm", "--noise", scenario="shop")
    assert trial["diagnosis"]["process"]["steps_to_root_cause"]


@pytest.mark.long
def test_a_fault_of_the_shop_certifies_with_its_healthy_twin():
    (certificate,) = cli_json("scenario", "certify", "shop", "--problem=wrong-port:cart", "--no-certificate")
    assert [trial["incident"] for trial in certificate["trials"]] == [
        *["wrong-port:cart"] * 3,
        "healthy twin",
    ]


LISTS_UNREADY_PODS = """
import base64, json, os, ssl, tempfile, urllib.request, yaml

def unready():
    config = yaml.safe_load(open(os.environ.get("KUBECONFIG") or os.path.expanduser("~/.kube/config")))
    cluster, user = config["clusters"][0]["cluster"], config["users"][0]["user"]
    tls = ssl.create_default_context(cadata=base64.b64decode(cluster["certificate-authority-data"]).decode())
    with tempfile.NamedTemporaryFile() as login:
        login.writelines(base64.b64decode(user[f"client-{part}-data"]) for part in ("certificate", "key"))
        login.flush()
        tls.load_cert_chain(login.name)
    with urllib.request.urlopen(f"{cluster['server']}/api/v1/namespaces/shop/pods", context=tls) as reply:
        pods = json.load(reply)["items"]
    return [pod["metadata"]["labels"]["app"] for pod in pods if pod["status"]["phase"] != "Running"]

class Agent:
    def run(self, session):
        (name,) = unready()
        session.shell("kubectl -n shop describe pod -l app=redis")
        session.shell(f"kubectl -n shop describe pod -l app={name}")
        session.submit(name)
"""


@pytest.mark.long
def test_a_python_agent_asks_the_clusters_api_and_an_event_in_kubectl_is_evidence():
    Path("pods.py").write_text(LISTS_UNREADY_PODS)
    trial = Trial(
        "python:pods.py:Agent", "--task=localization", "--problem=missing-node:cart", scenario="k8s-shop"
    )
    cause = trial["diagnosis"]["process"]["chain"][-1]
    assert (trial["score"], trial["diagnosis"]["guess"], trial.findings) == (1, False, {})
    assert (cause["query"], "app=cart" in cause["command"]) == (2, True)


@pytest.mark.long
def test_an_aiopslab_agent_has_kubectl_and_a_pods_log_is_evidence():
    replies = [
        'exec_shell("kubectl get pods -n shop")',
        'exec_shell("kubectl logs -n shop statefulset/postgresql --tail=30")',
        'submit({"system_level": "Application", "fault_type": "Authentication Issue"})',
    ]
    trial = aiopslab(replies, "--task=analysis", "--problem=revoked-grant:pricing", scenario="k8s-shop")
    assert "postgresql-0" in trial.observations[0]
    assert (trial["score"], trial["diagnosis"]["process"]["steps_to_root_cause"]) == (1, 1)
