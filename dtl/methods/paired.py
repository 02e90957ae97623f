"""Transfer across pairs: the completed kernel alone, or a blend of every candidate."""

import numpy as np

from dtl.encoding.encoder import Encoded
from dtl.encoding.preparation import Preparation
from dtl.methods.candidates import Blend, Candidate, spreading
from dtl.methods.dictionary import dictionary
from dtl.methods.diffusion_map import diffusion_map
from dtl.methods.induction import completed_kernel
from dtl.methods.own_labels import own_label_candidates
from dtl.methods.problem import Evidence, Problem
from dtl.methods.regression import regressions
from dtl.methods.results import Trial
from dtl.methods.teacher import Teacher
from dtl.methods.view import View
from dtl.numerics.arrays import FloatArray, IntArray, one_hot
from dtl.numerics.sampling import sample
from dtl.solvers.completion import Links
from dtl.solvers.pair_test import PairTest, shuffle_test
from dtl.solvers.ridge import kernel_matrix, scaled_sharpness
from dtl.store.records import Block

MOST_TESTED = 800


def _shuffle(rows: Encoded, preparations: list[Preparation], soft: FloatArray, seed: int) -> Block:
    prepared = (preparation.apply(rows) for preparation in preparations)
    kernels = [kernel_matrix(X, scaled_sharpness(X, 1)) for X in prepared]
    return shuffle_test(kernels, soft, seed)._asdict()


def check_pairs(target: View, links: Links, soft: FloatArray) -> PairTest:
    """Test at most one pair of each row: two pairs that share a row would vouch for each other."""
    chosen: IntArray = np.sort(np.unique(links[0], return_index=True)[1])
    chosen = chosen[np.unique(links[1][chosen], return_index=True)[1]]
    chosen = sample(chosen, MOST_TESTED, target.seed)
    arguments = target.encoded(links[1][chosen]), target.unscreened, soft[chosen], target.seed
    return PairTest(**target.workspace.once(_shuffle, *arguments))


def paired_evidence(problem: Problem, links: Links, soft: FloatArray) -> Evidence:
    """A paired target row takes the mean of its source rows' classes, unless it has a label."""
    labels = problem.target.labels
    rows = np.union1d(links[1], problem.target.labelled)
    targets = np.zeros((len(rows), problem.n_classes), np.float32)
    np.add.at(targets, np.searchsorted(rows, links[1]), soft)
    known = labels[rows] >= 0
    targets[known] = one_hot(labels[rows[known]], problem.n_classes)
    return Evidence.of(rows, targets / targets.sum(axis=1, keepdims=True), problem.settings.seed)


def across_pairs(
    problem: Problem, links: Links, teacher: Teacher, target: View, evidence: Evidence
) -> Trial:
    evidence = target.screen(evidence, problem.width(target.side))
    candidates: list[Candidate] = []
    if choosing := problem.settings.method == "auto":
        candidates, preparation = regressions("label projection", target, evidence)
        target.connect(preparation)
        prior, solver = problem.source_prior, problem.solver
        candidates.append(spreading("direct links", target, evidence, evidence, prior, solver))
        candidates.append(diffusion_map("diffusion map", target, evidence))
        candidates += dictionary(teacher, target, links, evidence)
    candidates.append(completed_kernel(problem, links, teacher.view, target, evidence))
    own = own_label_candidates(problem, target, evidence)
    blend = Blend.of(candidates + own * choosing, evidence)
    return Trial(blend, evidence, Blend.of(own, evidence) if own else None, teacher)
