"""Install whichever of Mosquitto and MediaMTX is missing, from conda-forge, into a folder.

It needs neither root nor conda. If it fails, the tests that need the server say so.
"""

import asyncio
import os
import shutil
import sys
from pathlib import Path

import rattler

SERVERS = ("mosquitto", "mediamtx")


async def install(names: list[str], prefix: Path) -> None:
    machine = rattler.VirtualPackage.detect()
    packages = await rattler.solve(["conda-forge"], names, virtual_packages=machine)
    await rattler.install(packages, target_prefix=prefix, show_progress=False)


def main(prefix: Path) -> None:
    wanted = [name for name in SERVERS if not shutil.which(name)]
    own = os.pathsep.join(str(prefix / folder) for folder in ("bin", "sbin"))
    if all(shutil.which(name, path=own) for name in wanted):
        return
    print(f"Installing {' and '.join(wanted)} into {prefix}", file=sys.stderr)
    try:
        asyncio.run(asyncio.wait_for(install(wanted, prefix), 300))
    except Exception as error:
        print(f"Could not install them: {error!r}", file=sys.stderr)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
    sys.stderr.flush()
    os._exit(0)  # rattler's threads can crash an interpreter that is shutting down
