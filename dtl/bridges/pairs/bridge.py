"""Transfer across pairs: the completed kernel alone, or a blend of every candidate."""

import numpy as np

from dtl.bridges.bridge import Trial
from dtl.bridges.own_labels import own_label_candidates
from dtl.bridges.pairs.induction import completed_kernel
from dtl.bridges.pairs.shuffles import PairTest, shuffle_test
from dtl.bridges.pairs.source_model import Teacher
from dtl.bridges.pairs.word_links import dictionary
from dtl.domain import View
from dtl.graph.maths.completion import Pairs
from dtl.learners.candidates import Blend, Candidate, spreading
from dtl.learners.diffusion_map import diffusion_map
from dtl.learners.maths.fits import kernel_matrix, scaled_sharpness
from dtl.learners.regression import regressions
from dtl.numerics.arrays import FloatArray, IntArray, one_hot
from dtl.numerics.sampling import sample
from dtl.problem import Evidence, Problem
from dtl.spaces.codebook import Encoded
from dtl.spaces.space import Space
from dtl.store.records import Block

MOST_TESTED = 800


def _shuffle(rows: Encoded, spaces: list[Space], soft: FloatArray, seed: int) -> Block:
    prepared = (space.apply(rows) for space in spaces)
    kernels = [kernel_matrix(X, scaled_sharpness(X, 1)) for X in prepared]
    return shuffle_test(kernels, soft, seed)._asdict()


def check_pairs(target: View, links: Pairs, soft: FloatArray) -> PairTest:
    """Test at most one pair of each row: two pairs that share a row would vouch for each other."""
    chosen: IntArray = np.sort(np.unique(links[0], return_index=True)[1])
    chosen = chosen[np.unique(links[1][chosen], return_index=True)[1]]
    chosen = sample(chosen, MOST_TESTED, target.seed)
    arguments = target.encoded(links[1][chosen]), target.unscreened, soft[chosen], target.seed
    return PairTest(**target.workspace.once(_shuffle, *arguments))


def paired_evidence(problem: Problem, links: Pairs, soft: FloatArray) -> Evidence:
    """A paired target row takes the mean of its source rows' classes, unless it has a label."""
    labels = problem.target.labels
    rows = np.union1d(links[1], problem.target.labelled)
    targets = np.zeros((len(rows), problem.n_classes), np.float32)
    np.add.at(targets, np.searchsorted(rows, links[1]), soft)
    known = labels[rows] >= 0
    targets[known] = one_hot(labels[rows[known]], problem.n_classes)
    return Evidence.of(rows, targets / targets.sum(axis=1, keepdims=True), problem.settings.seed)


def across_pairs(
    problem: Problem, links: Pairs, teacher: Teacher, target: View, evidence: Evidence
) -> Trial:
    evidence = target.screen(evidence, problem.width(target.side))
    candidates: list[Candidate] = []
    if choosing := problem.settings.method == "auto":
        candidates, space = regressions("label projection", target, evidence)
        target.connect(space)
        prior, solver = problem.source_prior, problem.solver
        candidates.append(spreading("direct links", target, evidence, evidence, prior, solver))
        candidates.append(diffusion_map("diffusion map", target, evidence))
        candidates += dictionary(teacher, target, links, evidence)
    candidates.append(completed_kernel(problem, links, teacher.view, target, evidence))
    own = own_label_candidates(problem, target, evidence)
    blend = Blend.of(candidates + own * choosing, evidence)
    return Trial(blend, evidence, Blend.of(own, evidence) if own else None, teacher)
