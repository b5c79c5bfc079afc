from .driver import Driver as Driver
from .driver import Limits as Limits
from .evaluator import Evaluator as Evaluator
from .evaluator import UniformEvaluator as UniformEvaluator
from .search import Search as Search
from .search import SearchResult as SearchResult
from .settings import SearchSettings as SearchSettings
