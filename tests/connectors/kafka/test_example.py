"""The example DAG in real Airflow, through Airflow's own Kafka connection."""

import pytest

from demo import kafka as demo


@pytest.mark.slow
@pytest.mark.usefixtures("broker")
def test_the_demo_puts_each_message_in_its_place(tmp_path, capsys):
    demo.main(tmp_path / "demo")
    printed = capsys.readouterr().out
    assert "has 198 rows, of 198 different events" in printed
    assert printed.count("which broke record") == printed.count("which broke total.range") == 2
    assert "offset 108" in printed
    assert "customer7@" not in printed + (tmp_path / "demo" / f"{demo.DAYS[0]}.log").read_text()
