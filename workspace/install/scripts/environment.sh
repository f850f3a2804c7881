# shellcheck shell=bash
# Runs in a workspace: makes the virtual environment $1 and prints it as a tar archive in base64. Both arguments are
# relative to the home folder.
#
# Every home gets a copy, so it holds no package. pip and pytest are links to the system's, in the folder $2 and
# without their metadata: pip sees an empty environment, and whatever a project installs comes first.
set -euo pipefail
cd
PATH=/usr/local/bin:/usr/bin:/bin
python3 -m venv --without-pip "$1"
mkdir -p "$2"

python3 - "$HOME/$1" "$HOME/$2" <<'PYTHON'
import importlib.util, pathlib, sys

environment, borrowed = map(pathlib.Path, sys.argv[1:])
next(environment.glob("lib/*/site-packages")).joinpath("thimble.pth").write_text(f"{borrowed}\n")
before = set(sys.modules)
commands = {
    "pip": ("from pip._internal.cli.main import main", "pip", "pip3"),
    "pytest": ("from pytest import console_main as main", "pytest", "py.test"),
}
for module, (statement, *names) in commands.items():
    try:
        importlib.import_module(module)
    except ImportError:
        continue
    for name in names:
        script = environment / "bin" / name
        script.write_text(f"#!{environment}/bin/python3\nimport sys\n{statement}\nsys.exit(main())\n")
        script.chmod(0o755)

# pytest imports these only when it needs them.
for module in ("iniconfig", "packaging", "pygments", "tomli"):
    try:
        importlib.import_module(module)
    except ImportError:
        pass
for name in set(sys.modules) - before:
    file = pathlib.Path(getattr(sys.modules[name], "__file__", None) or "")
    source = file.parent if file.name == "__init__.py" else file
    if "." not in name and source.parent.name.endswith("-packages") and source.stem == name:
        (borrowed / source.name).symlink_to(source)

# Debian's node-gyp needs the system's gyp, and what that imports.
if importlib.util.find_spec("gyp"):
    (borrowed / "with-gyp").symlink_to(sys.executable)
PYTHON
tar --create "$1" "$2" | base64
