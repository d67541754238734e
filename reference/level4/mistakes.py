from ..level1.mistakes import MISTAKES as IN_THE_LOADING
from ..level2.mistakes import MISTAKES as IN_THE_COST
from ..level3.mistakes import IN_THE_DESCENT

MISTAKES = [*IN_THE_LOADING, *IN_THE_COST, *IN_THE_DESCENT]
