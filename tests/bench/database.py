"""A new thread's first passing test, on a Django project whose workflow declares PostgreSQL."""

import os
import shutil
import time
from pathlib import Path

from bench.figures import Figure, interleave
from bench.stage import HERE, shell
from bench.threads import SAMPLES_PER_ROUND, Team
from harness.waiting import free_port

BY_HAND = """
git clone -q --depth 1 "$1/acme/shop.git"
cd shop
python3 -m venv ../venv
. ../venv/bin/activate
pip install -q --cache-dir ../cache -r requirements.txt
export PGPORT=$3 PGHOST=127.0.0.1 PGUSER=shop
$4 "$2/initdb" -U shop ../db/data
$4 "$2/pg_ctl" start -D ../db/data -l ../db/log -o "-k ''"
"$2/createdb" shop
python manage.py test
"""


def postgres_programs(thimble):
    """The machine's own, else those that the host has fetched."""
    fetched = thimble.state.glob("host/toolchains/**/bin/initdb")
    return next(iter([*Path("/usr/lib/postgresql").glob("15/bin/initdb"), *fetched])).parent


def by_hand(team):
    team.settle()
    programs, folder = postgres_programs(team.thimble), team.stage.folder()
    (folder / "db").mkdir()
    runner = ""
    # PostgreSQL refuses to run as root, or as a user with no name.
    if os.geteuid() == 0:
        shutil.chown(folder / "db", "nobody")
        runner = "runuser -u nobody --"
    began = time.perf_counter()
    try:
        shell(BY_HAND, folder, team.clone_url, programs, free_port(), runner)
        return time.perf_counter() - began
    finally:
        shell('[ ! -e db/data/postmaster.pid ] || $2 "$1/pg_ctl" stop -D db/data', folder, programs, runner)


def first_test(stage):
    team = Team(stage, app=HERE / "django_app", command="!test", output="passed: test")
    rounds, baseline = interleave(
        stage.rounds, lambda: [team.new_threads(1) for _ in range(SAMPLES_PER_ROUND)], lambda: by_hand(team)
    )
    ours = [sample for each in rounds for sample in each]
    yield Figure("New thread to first passing test; clone, install, `initdb` and that test", ours, baseline, faster=10)
