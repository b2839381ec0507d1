import csv
import os
import shutil
import time
from contextlib import closing
from pathlib import Path

import pytest

from fg_core.errors import InputError
from fg_tools.writers.folder import Folder
from fg_tools.writers.tables import Table

V1 = Path(__file__).parents[1] / "fixtures/v1/folders"
OUT = Path("out")


def files():
    paths = (path for path in OUT.rglob("*") if path.is_file() or path.is_symlink())
    return {str(p.relative_to(OUT)) for p in paths} - {"summary.json", ".fg3d-checksums.json"}


def put(name, text="mine"):
    (OUT / name).parent.mkdir(parents=True, exist_ok=True)
    (OUT / name).write_text(text)


def replace_results(**saves):
    Folder(OUT, "run", overwrite=True, **saves).open()


@pytest.fixture(params=["first release", "now"])
def earlier(request):
    """Leaves in `out` what a command wrote an hour ago."""

    def earlier(command):
        if request.param == "now":
            saves = dict.fromkeys(["masks", "volumes", "mesh", "bag", "room"], True)
            folder = Folder(OUT, command, **saves)
            folder.open()
            for path in (V1 / command).iterdir():
                if path.name != "summary.json":
                    copy = shutil.copytree if path.is_dir() else shutil.copy
                    copy(path, folder.claim(path.name))
            folder.summarise({"status": "complete"})
        else:
            shutil.copytree(V1 / command, OUT)
        for path in OUT.rglob("*"):
            os.utime(path, (time.time() - 3600,) * 2)

    return earlier


@pytest.mark.parametrize("command", ["run", "demo"])
def test_overwrite_removes_all_of_an_earlier_run(earlier, command):
    earlier(command)
    with pytest.raises(InputError, match="--overwrite"):
        Folder(OUT, "run")
    replace_results()
    assert [path.name for path in OUT.iterdir()] == ["summary.json"]


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("demo", "room/notes.txt"),
        ("demo", "room/cam1/take2.avi"),
        ("demo", "room/cam6/video.avi"),
        ("run", "masks/cam1/000002.png"),
        ("run", "masks/drawn/000000.png"),
        ("run", "volumes/best.npz"),
        ("run", "meshes/000000.blend"),
        ("run", "bag/second.mcap"),
        ("run", "rig.yaml"),
    ],
)
def test_overwrite_keeps_a_file_that_the_user_added(earlier, command, name):
    earlier(command)
    put(name)
    os.utime(OUT / name, (0, 0))  # As when it is moved in.
    replace_results()
    assert files() == {name}


def test_overwrite_keeps_files_that_the_user_edited(earlier, caplog):
    earlier("demo")
    put("room/rig.yaml", "my rig")
    put("tracks.csv", "my tracks")
    replace_results()
    assert files() == {"room/rig.yaml", "tracks.edited-1.csv"}
    assert (OUT / "tracks.edited-1.csv").read_text() == "my tracks"
    assert "kept as tracks.edited-1.csv" in caplog.text


@pytest.mark.parametrize("name", ["masks/cam1/000001.png", "bag/notes.txt"])
def test_run_that_would_write_over_a_users_file_is_refused_with_nothing_deleted(earlier, name):
    earlier("run")
    put(name)
    before = files()
    with pytest.raises(InputError, match=f"{name} is in the way"):
        replace_results(masks=True, bag=True)
    assert files() == before


def test_overwrite_does_not_follow_links(earlier):
    earlier("run")
    moved = Path(shutil.move(OUT / "masks", "archive")).absolute()
    (OUT / "masks").symlink_to(moved)
    replace_results()
    assert len(list(moved.rglob("*.png"))) == 8 and files() == {"masks"}


def test_killed_run_is_replaced_but_for_the_users_files():
    folder = Folder(OUT, "run", masks=True)
    folder.open()
    folder.claim("masks"), folder.claim("tracks.csv")
    for name in ("masks/cam1/000000.png", "masks/notes.txt", "tracks.csv"):
        put(name)
    replace_results(masks=True)
    assert files() == {"masks/notes.txt"}


def test_summary_cannot_list_other_files_for_deletion():
    put("summary.json", '{"program": "fg3d", "outputs": ["../kept", "notes.txt", ".", [1]]}')
    put("notes.txt"), put("../kept")
    replace_results()
    assert files() == {"notes.txt"} and Path("kept").exists()


@pytest.mark.parametrize("name", ["a\rb", "a\nb", "a\r\nb", "a\r\n", 'a,"b"', "a\u2028b"])
def test_any_name_stays_in_its_cell(name):
    with closing(Table(Path("table.csv"), ["id", "zone"])) as table:
        table.add([[1, name], [2, "plain"]])
    with Path("table.csv").open(encoding="utf-8", newline="") as file:
        assert list(csv.reader(file)) == [["id", "zone"], ["1", name], ["2", "plain"]]
    assert Path("table.csv").read_bytes().endswith(b"\n2,plain\n")
