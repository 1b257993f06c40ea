"""deploy/prometheus/: as promtool reads it, and against the metrics of a real daemon."""

import re
import shutil
from pathlib import Path

from commands import output
from deployment import DEPLOY, TOKEN

from harness import Client

RULES = DEPLOY / "prometheus" / "alerts.yml"
CASES = Path(__file__).with_name("alert_cases.yml")


def test_promtool_accepts_the_rules_and_the_scrape(tmp_path):
    output("promtool", "check", "rules", "--lint-fatal", RULES)
    shutil.copytree(RULES.parent, tmp_path, dirs_exist_ok=True)
    (tmp_path / "gpuserve.token").write_text(TOKEN)
    assert "1 rule files found" in output(
        "promtool", "check", "config", tmp_path / "prometheus.yml"
    )


def test_each_alert_fires_when_it_should_and_only_then():
    output("promtool", "test", "rules", CASES)
    alerts = set(re.findall(r"- alert: (\w+)", RULES.read_text()))
    assert set(re.findall(r'alertname="(\w+)"', CASES.read_text())) == alerts


def test_each_series_that_they_name_exists(start_daemon, tmp_path):
    (tmp_path / "tokens").write_text(f"{TOKEN} * readonly\nanother-long-secret vision quota=1GiB\n")
    client = Client(start_daemon("--token-file", tmp_path / "tokens").url, token=TOKEN)
    metrics = client.request("GET", "/metrics").expect(200).body.decode()

    named = re.findall(r"(gpuserve_\w+)(?:{(\w+)=~?\"(.*?)\"})?", RULES.read_text())
    assert len(named) > 10
    for metric, label, values in named:
        for value in values.split("|"):
            series = f'{metric}{{{label}="{value}"}} ' if label else rf"{metric}[ {{]"
            assert re.search(f"(?m)^{series}", metrics), series
    assert 'gpuserve_namespace_quota_bytes{name="vision"}' in metrics
