import runpy

from support.needs import ROOT


def test_the_reference_of_steps_is_what_the_steps_declare():
    script = runpy.run_path(str(ROOT / "scripts/write_step_reference.py"))
    assert script["PAGE"].read_text() == script["page"](), "Run scripts/write_step_reference.py"
