"""Run the benchmarks on one thread, and put their tables into the docs: `python benchmarks/update_docs.py [NAME ...]`.

The table of `benchmarks/NAME.py` goes between `<!-- NAME -->` and `<!-- end -->`.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
TABLE = re.compile(r"<!-- (\w+) -->\n.*?<!-- end -->", re.DOTALL)


def measured(match):
    name = match[1]
    if sys.argv[1:] and name not in sys.argv[1:]:
        return match[0]
    print(f"running {name}.py", flush=True)
    environment = os.environ | dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
    table = subprocess.check_output([sys.executable, HERE / f"{name}.py"], env=environment, text=True)
    return f"<!-- {name} -->\n{table}<!-- end -->"


if __name__ == "__main__":
    for page in sorted((HERE.parent / "docs").glob("*.md")):
        for match in TABLE.finditer(page.read_text()):
            table = measured(match)
            page.write_text(page.read_text().replace(match[0], table))
