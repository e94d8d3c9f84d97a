"""What the user docs of the last release show is still offered.

The list also has the IDs by which Home Assistant has stored its entities. A line leaves it only
with an upgrade step in the changelog.
"""

from pathlib import Path

from released import surface
from support.tunables import EVERY_FRAME, PATIENT


def test_every_released_name_is_still_offered(command, broker, tmp_path):
    def patient(*arguments, **options):
        return command(*arguments, **options | {"tunables": PATIENT | EVERY_FRAME})

    released = Path(__file__).with_name("surface-daf5eae.txt").read_text().splitlines()
    offered = {*surface.python_names(), *surface.flags(), *surface.keys(), *surface.routes()}
    offered |= set(surface.outputs(patient, broker, tmp_path))
    assert [line for line in released if line not in offered] == []
