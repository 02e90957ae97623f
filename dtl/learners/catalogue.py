"""The learners. Each says which rows it suits."""

from dtl.learners.maths.learner import Learner
from dtl.learners.maths.relevance import RidgeByRelevance
from dtl.learners.maths.ridges import (
    KernelOnComponents,
    KernelRidge,
    LinearRidge,
    RidgeInContext,
    SparseRidge,
)
from dtl.learners.maths.trees import BoostedTrees

LINEAR = LinearRidge("linear")
KERNEL = KernelRidge("kernel")
NARROW_KERNEL = KernelOnComponents("narrow kernel", narrowness=2.5)
TREES = BoostedTrees("boosted trees")
SPARSE = SparseRidge("linear")
# The penalty is fixed: the source's rows would choose one too low for another language.
CAUTIOUS_SPARSE = SparseRidge("linear", penalties=(1.0,))
IN_CONTEXT = RidgeInContext("in context")
BY_RELEVANCE = RidgeByRelevance("weighted by relevance")

# For source rows, in a space that the target's are brought into.
ACROSS: tuple[Learner, ...] = (LINEAR, KERNEL, NARROW_KERNEL, TREES, SPARSE, BY_RELEVANCE)
# For a table's own rows: in each of its spaces. Trees are tried in the best space only.
IN_EVERY_SPACE: tuple[Learner, ...] = (LINEAR, KERNEL, SPARSE, IN_CONTEXT)
