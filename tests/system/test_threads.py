import threading

from lensflow.system.threads import DaemonThread


async def test_a_wait_that_timed_out_can_be_repeated():
    release, done = threading.Event(), []
    thread = DaemonThread(lambda: done.append(release.wait()), "held")
    await thread.wait()  # it has not been started
    thread.start()
    await thread.wait(0.01)
    assert not done
    release.set()
    await thread.wait()
    assert done == [True]
