import pytest
from hypothesis import given
from hypothesis import strategies as st

from lensflow.cluster.connection import Node
from lensflow.cluster.grouping import Resources, group
from support.specs import camera_spec

NPU = (("accel", "npu"),)
needs = st.builds(Resources, st.sampled_from([0.05, 0.2, 0.9, 3, 50]), st.sampled_from([(), NPU]))


@given(st.lists(needs, max_size=40), st.lists(st.sampled_from([1, 2, 16]), min_size=1, max_size=4))
def test_each_camera_is_in_one_group_and_none_is_held_back_by_another(wanted, cores):
    named = {str(number): need for number, need in enumerate(wanted)}
    groups = group(named, [Node(size, dict(NPU)) for size in cores])
    assert sorted(name for names, _ in groups for name in names) == sorted(named)
    for names, need in groups:
        assert {named[name].labels for name in names} == {need.labels}
        assert need.cores == pytest.approx(sum(named[name].cores for name in names))
        assert len(names) == 1 or need.cores <= min(cores)


def test_light_cameras_are_still_spread_evenly():
    named = {str(number): Resources(cores, ()) for number, cores in enumerate([0.3, 0.1, 0.1, 0.1])}
    assert [need.cores for _, need in group(named, [Node(8, {})] * 2)] == [0.3, 0.3]


def test_a_declared_cost_outranks_the_estimate_which_grows_with_the_rate():
    def cores(**settings):
        return Resources.of(camera_spec(pipeline="objects", **settings)).cores

    assert cores(fps=1) < cores() < cores(fps=20) <= cores(fps=900) == 1 < cores(cost=3)
