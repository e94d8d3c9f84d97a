"""Install programs from conda-forge into a folder, unless they are on the PATH or there already.

    python scripts/install_programs.py FOLDER mosquitto python=3.15

It needs neither root nor conda. If it fails, whatever needs the program says so.
"""

import asyncio
import os
import shutil
import sys
from pathlib import Path

import rattler


async def install(wanted: list[str], prefix: Path) -> None:
    machine = rattler.VirtualPackage.detect()
    packages = await rattler.solve(["conda-forge"], wanted, virtual_packages=machine)
    await rattler.install(packages, target_prefix=prefix, show_progress=False)


def main(prefix: Path, packages: list[str]) -> None:
    programs = {package: package.replace("=", "") for package in packages}  # as in python3.15
    own = os.pathsep.join(str(prefix / folder) for folder in ("bin", "sbin"))
    wanted = [  # with those that are there already, which an install without them would remove
        package
        for package, program in programs.items()
        if shutil.which(program, path=own) or not shutil.which(program)
    ]
    if all(shutil.which(programs[package], path=own) for package in wanted):
        return
    print(f"Installing {' and '.join(wanted)} into {prefix}", file=sys.stderr)
    try:
        asyncio.run(asyncio.wait_for(install(wanted, prefix), 300))
    except Exception as error:
        print(f"Could not install them: {error!r}", file=sys.stderr)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
    sys.stderr.flush()
    os._exit(0)  # rattler's threads can crash an interpreter that is shutting down
