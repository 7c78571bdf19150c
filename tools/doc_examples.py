"""Run each given page's ```sh blocks and then its ```python blocks, in a folder of its own."""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
failed = []
for page in sys.argv[1:]:
    script, program = (
        "".join(re.findall(rf"^```{language}\n(.*?)^```", Path(page).read_text(), re.DOTALL | re.MULTILINE))
        for language in ("sh", "python")
    )
    script = re.sub(r"^bin/test\b.*", "", script, flags=re.MULTILINE)  # CI has just run it
    script += f"python -c {shlex.quote(program)}\n"
    with tempfile.TemporaryDirectory() as folder:
        for name in ("bin", "data", "benchmarks", "man", ".venv"):
            Path(folder, name).symlink_to(ROOT / name)
        done = subprocess.run(
            ["bash", "-eux", "-o", "pipefail", "-c", script],
            cwd=folder,
            env={**os.environ, "PATH": path},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
        )
    print("FAILED" if done.returncode else "ok", page, flush=True)
    if done.returncode:
        print(done.stderr.decode(errors="replace")[-2000:])
        failed.append(page)
sys.exit(bool(failed))
