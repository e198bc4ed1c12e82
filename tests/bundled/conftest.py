"""The recipes are not installed, so they are imported from the checkout."""

import sys

from helpers import ROOT

sys.path.append(str(ROOT))
