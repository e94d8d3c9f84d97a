import sys
from pathlib import Path

import pytest

from support import namespace


@pytest.mark.cluster
@pytest.mark.timeout(600)
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has network namespaces")
def test_on_a_real_cluster(tmp_path):
    pytest.importorskip("ray")
    inside = Path(__file__).with_name("inside.py")
    arguments = "-m", "pytest", inside, "-qs", "--tb=short", f"--basetemp={tmp_path}/t"
    try:
        done = namespace.run_python(*arguments, capture_output=True, text=True)
    except OSError as error:
        pytest.skip(f"no network namespace can be made: {error}")
    print(done.stdout, done.stderr)
    assert done.returncode == 0 and " skipped" not in done.stdout
