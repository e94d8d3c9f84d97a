# Sourced by the other scripts. `set_up [EXTRA]` makes .venv and installs the project into it.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/.venv
# Modules are compiled when first imported, which spares compiling the many that never are. With this
# set, each of the tests' hundreds of processes would compile them all again.
unset PYTHONDONTWRITEBYTECODE

make_venv() {
  local python=${PYTHON:-python3}
  if [ ! -x "$venv/bin/pip" ]; then
    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' || {
      echo "lensflow needs Python 3.11 or later. Name one, as in: PYTHON=python3.12 $0" >&2
      exit 1
    }
    # Debian's Python cannot put pip into a new environment unless python3-venv is installed.
    "$python" -m venv "$venv" >/dev/null 2>&1 || {
      "$python" -m venv --without-pip "$venv"
      "$python" -m pip --python "$venv/bin/python" install --quiet pip
    }
  fi
}

set_up() {
  local extra=${1:-} stamp wanted
  make_venv
  stamp=$venv/installed-$extra
  wanted="$root $(cat "$root/pyproject.toml" "$root/constraints.txt" | cksum)"
  if [ "$(cat "$stamp" 2>/dev/null)" != "$wanted" ]; then
    echo "Installing into $venv" >&2
    "$venv/bin/python" -m pip install --quiet --no-compile \
      --constraint "$root/constraints.txt" --editable "$root${extra:+[$extra]}"
    echo "$wanted" >"$stamp"
  fi
}

# Puts Mosquitto, MediaMTX, ntfy and nginx on the PATH. It needs py-rattler, which `set_up dev` has.
set_up_servers() {
  "$venv/bin/python" "$root/scripts/install_programs.py" "$venv/servers" mosquitto mediamtx ntfy nginx
  PATH=$PATH:$venv/servers/bin:$venv/servers/sbin
}

# Makes .venv/home-assistant, which has a Python of its own. It needs py-rattler too.
set_up_home_assistant() {
  local home=$venv/home-assistant wanted=$root/tests/home_assistant/requirements.txt
  cmp -s "$wanted" "$home/installed" && return
  PATH=/usr/bin:/bin "$venv/bin/python" "$root/scripts/install_programs.py" "$venv/python" python=3.14
  "$(PATH=$venv/python/bin:/usr/bin:/bin command -v python3.14)" -m venv "$home"
  "$home/bin/python" -m pip install --quiet --no-compile --requirement "$wanted"
  cp "$wanted" "$home/installed"
}
