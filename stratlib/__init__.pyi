from ._support.costs import count_costs as count_costs
from .cascade import Pretrained as Pretrained
from .cascade import StratifiedClassifier as StratifiedClassifier
from .cascade import saving_curve as saving_curve
from .datasets import read_examples as read_examples
from .explanation import explain as explain
from .learners import KernelPA as KernelPA
from .learners import KernelSVC as KernelSVC
from .learners import KernelSVR as KernelSVR
from .learners import LinearPA as LinearPA
from .learners import NystroemFeatures as NystroemFeatures
from .ranking import mean_average_precision as mean_average_precision
from .ranking import mean_reciprocal_rank as mean_reciprocal_rank
from .scores.metrics import relation_f1 as relation_f1
from .storage import load as load
from .storage import save as save
from .text import build_word_space as build_word_space
from .tree import Tree as Tree

__version__: str
