"""The cascade. Nothing here knows text or kernels.

The paper's method is in four files, best read in this order:

- `gates`: a *gate* says, from a level's scores and a *margin*, what goes on to the next level.
- `routing`: `route` takes examples through the levels, and leaves a *visit* for each.
- `level`: a *level* is a classifier of any kind, which `wrappers` sees through.
- `training`: a *trainer* fits the levels on a *sample*, in batch or on a stream.

`classifier` puts them behind scikit-learn's interface, and `curve` draws the paper's figures.

The rest chooses the margins. A *plan* is a margin for each gate, and a share of the examples for
the later levels to learn from. `search` tries plans by a *replay* of held-out scores, `guarantee`
certifies them, and `calibration` turns their scores into probabilities.
"""

from stratlib.cascade.classifier import StratifiedClassifier
from stratlib.cascade.curve import saving_curve
from stratlib.cascade.plan import Plan
from stratlib.cascade.pretrained import Pretrained

__all__ = ["Plan", "Pretrained", "StratifiedClassifier", "saving_curve"]
