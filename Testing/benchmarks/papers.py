"""Both papers' tables, with our figures beside theirs.

python Testing/benchmarks/papers.py [DATA]
"""

import sys
from pathlib import Path

import paper_contours
import paper_surfaces

if __name__ == "__main__":
    data = Path(sys.argv[1]) if len(sys.argv) > 1 else None
    paper_contours.table(data)
    print()
    paper_surfaces.table(data)
