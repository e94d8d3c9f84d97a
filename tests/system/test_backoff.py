from lensflow.system.backoff import Backoff


def test_waits_double_up_to_the_longest_and_start_again_at_a_reset():
    backoff = Backoff(10, first=3, jitter=0)
    assert [backoff.next_wait() for _ in range(4)] == [3, 6, 10, 10]
    backoff.reset()
    assert backoff.next_wait() == 3
