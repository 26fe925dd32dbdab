from . import datasets as datasets
from . import experiments as experiments
from . import functional as functional
from . import inspection as inspection
from . import labelling as labelling
from . import models as models
from . import strategies as strategies
from ._learner import AcquisitionScorer as AcquisitionScorer
from ._learner import ActiveLearner as ActiveLearner
from ._learner import Ensemble as Ensemble
from ._learner import query as query
from ._persistence import load as load
from ._persistence import save as save
from ._pool import take as take
from ._rescaling import EVTRescaler as EVTRescaler
from ._rescaling import evt_transform as evt_transform

__version__: str
