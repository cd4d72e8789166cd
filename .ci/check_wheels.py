"""Lists, from their tags, the packages that `uv run` would have to compile on each machine."""

import subprocess
import tomllib
from pathlib import Path
from urllib.parse import unquote

from packaging import tags
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name, parse_wheel_filename


def linux(machine):
    names = ["2014", "2010", "1", *(f"_2_{minor}" for minor in range(5, 36))]
    return "linux", "Linux", machine, [f"manylinux{name}_{machine}" for name in names]


def mac(machine):
    return "darwin", "Darwin", machine, list(tags.mac_platforms((14, 0), machine))


MACHINES = [
    ("win32", "Windows", "AMD64", ["win_amd64"]),
    ("win32", "Windows", "ARM64", ["win_arm64"]),
    *map(mac, ("arm64", "x86_64")),
    *map(linux, ("x86_64", "aarch64")),
]

export = ["uv", "export", "--quiet", "--no-hashes", "--no-emit-project"]
lines = subprocess.check_output(export, text=True).splitlines()
needed = [Requirement(line) for line in lines if line[:1].isalnum()]
lock = tomllib.loads(Path("uv.lock").read_text("utf-8"))
wheels = {
    (package["name"], f"=={package['version']}"): {
        tag
        for wheel in package.get("wheels", [])
        for tag in parse_wheel_filename(unquote(wheel["url"].rpartition("/")[2]))[3]
    }
    for package in lock["package"]
}
for platform, system, machine, platforms in MACHINES:
    for minor in range(11, 15):
        usable = {*tags.cpython_tags((3, minor), [f"cp3{minor}"], platforms)}
        usable |= {*tags.compatible_tags((3, minor), f"cp3{minor}", platforms)}
        marks = {"sys_platform": platform, "platform_system": system, "platform_machine": machine}
        marks |= {"python_version": f"3.{minor}", "python_full_version": f"3.{minor}.0"}
        lacking = [
            it.name
            for it in needed
            if (not it.marker or it.marker.evaluate(marks))
            and usable.isdisjoint(wheels[canonicalize_name(it.name), str(it.specifier)])
        ]
        print(f"{system} {machine}, Python 3.{minor}: {', '.join(lacking) or 'all wheels'}")
