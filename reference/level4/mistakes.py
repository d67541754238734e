from ..level1.mistakes import MISTAKES as IN_THE_LOADING
from ..level3.mistakes import MISTAKES as IN_THE_FUNCTIONS

MISTAKES = [*IN_THE_LOADING, *IN_THE_FUNCTIONS]
