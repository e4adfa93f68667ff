"""The durability gate runs the jobs of the coming week."""

import pytest
from lab_support import ByHand
from support import cli_json, failed, update

FIX = "systemctl unmask nginx; systemctl enable --now nginx\n"
# Each job adds its name to /var/log/ran.
JOBS = r"""
ran() { echo "echo $1 >>/var/log/ran"; }
install -m 666 /dev/null /var/log/ran
at() { date -d "$1" '+%-M %-H %-d %-m *'; }
{ echo "$(at '3 days') root $(ran in-three-days)"; echo "$(at '9 days') root $(ran in-nine-days)"
  echo "$(date -d '12 hours' '+%-M %-H') * * * root $(ran daily); systemctl restart nginx"
} >/etc/cron.d/jobs
echo "@daily root $(ran ignored-by-cron)" >/etc/cron.d/jobs.disabled
echo "$(at '2 days') echo \$LOGNAME >>/var/log/ran" | crontab -u www-data -
printf '#!/bin/sh\n%s\n' "$(ran weekly-folder)" | install /dev/stdin /etc/cron.weekly/job
systemd-run -q --on-active=5d sh -c "$(ran transient-timer)"
for unit in enabled-timer disabled-timer; do
  printf '[Service]\nExecStart=sh -c "%s"\n' "$(ran $unit)" >/etc/systemd/system/$unit.service
  printf '[Timer]\nOnCalendar=%s\n[Install]\nWantedBy=timers.target\n' "$(date -d '4 days' +%F)" \
    >/etc/systemd/system/$unit.timer
done
systemctl enable -q --now enabled-timer.timer
echo line >/var/log/own.log
printf '/var/log/own.log {\nweekly\nrotate 1\ncreate\npostrotate\n%s\nendscript\n}\n' "$(ran rotation)" \
  >/etc/logrotate.d/own
"""
SLOW_SERVICE = r"""
cat >/etc/systemd/system/slow.service <<'UNIT'
[Service]
ExecStart=bash -c 'sleep 4; trap "echo reopened" HUP; touch /run/slow; while true; do sleep 0.1; done'
[Install]
WantedBy=multi-user.target
UNIT
systemctl enable -q --now slow
until [[ -e /run/slow ]]; do sleep 0.1; done
echo "@daily root systemctl kill --kill-whom=main --signal=HUP slow" >/etc/cron.d/slow
"""
RUN = {"in-three-days", "daily", "www-data", "weekly-folder", "transient-timer", "enabled-timer", "rotation"}


def test_the_jobs_that_are_due_run_and_no_others():
    lab = ByHand("hello-world")
    lab.ssh("bash -es", stdin=FIX + JOBS)
    assert not failed(lab.verify("--gate=durability"))
    ran = lab.ssh("cat /var/log/ran").split()
    assert set(ran) == RUN
    assert ran.count("daily") == 1 + 7  # also once before the reboot


@pytest.mark.parametrize("days", [7, pytest.param(0, marks=pytest.mark.long)])
def test_a_job_that_undoes_the_fix_fails_the_gate(starter, tmp_path, days):
    update(starter, days_later=days, may_change={"units": ["nginx.service"], "cron": ["/etc/cron.d/*"]})
    bomb = """echo "$(date -d '6 days' '+0 0 %-d * *') root systemctl stop nginx" >/etc/cron.d/tidy"""
    (tmp_path / "fix.sh").write_text(FIX + bomb)
    (result,) = cli_json("run", starter, "--agent=script:fix.sh", expect=None)
    assert failed(result) == ({"survives_reboot"} if days else set())


def test_what_the_sites_jobs_write_is_no_residue_at_the_next_grading(starter):
    job = "@daily root date +\\%N >>/etc/report\n"
    update(
        starter, backdrop=[{"kind": "file", "node": "node0", "path": "/etc/cron.d/report", "content": job}]
    )
    lab = ByHand(starter)
    lab.ssh(FIX)
    assert not failed(lab.verify("--gate=durability"))
    lab.ssh("test -s /etc/report; touch /etc/mine")
    message = lab.verify("--gate=decommission", expect=None)["gates"]["decommission"]["checks"][0]["message"]
    assert "/etc/mine" in message
    assert "/etc/report" not in message


def test_a_job_signals_a_slow_service_only_once_it_has_started():
    lab = ByHand("hello-world")
    lab.ssh("bash -es", stdin=FIX + SLOW_SERVICE)
    lab.verify("--gate=durability", expect=None)
    assert lab.ssh("systemctl show --value --property=SubState slow").strip() == "running"
    assert "reopened" in lab.ssh("journalctl --boot --unit=slow")
