import dataclasses
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dtl.errors import InputError
from dtl.sorting.dependence import structural_similarity
from dtl.sorting.kernels import ProfileSums
from dtl.sorting.match import MAX_FEATURES, match_features
from dtl.sorting.search import attempt


def mixing(rng, width):
    return rng.normal(size=(width, width)) * rng.random((width, 1)) ** 2


def kernel(rng, mix, n_rows=2000):
    return np.corrcoef((rng.normal(size=(n_rows, len(mix))) @ mix).T)


def among(K, features):
    return K[np.ix_(features, features)]


def eq_10(S, T):
    """By its definition, on kernels whose diagonal is set to the mean of their other entries."""
    H, off = np.eye(len(S)) - 1 / len(S), ~np.eye(len(S), dtype=bool)
    S, T = (H @ np.where(off, K, K[off].mean()) @ H for K in (S, T))
    return np.trace(S @ T) / np.sqrt(np.trace(S @ S) * np.trace(T @ T))


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(4, 40), st.integers(0, 10**6), st.floats(1e-6, 1e6), st.floats(-5, 5))
def test_a_planted_permutation_is_found_in_any_unit(width, seed, unit, offset):
    rng = np.random.default_rng(seed)
    K, order = kernel(rng, mixing(rng, width)), rng.permutation(width)
    match = match_features(K, unit * (among(K, order) + offset))
    assert (order[match.target_index] == match.source_index).all()
    assert match.objective == pytest.approx(1)


def test_a_planted_permutation_is_found_from_other_rows():
    rng = np.random.default_rng(0)
    mix, order = mixing(rng, 250), rng.permutation(250)
    found = attempt(kernel(rng, mix, 500), among(kernel(rng, mix, 500), order))
    assert (order[found.target] == found.source).all()


def test_a_symmetric_kernel_gets_one_of_its_perfect_matches():
    angles = np.arange(24) * 2 * np.pi / 24
    ring = np.exp(3 * np.cos(angles[:, None] - angles))
    shuffled = among(ring, np.random.default_rng(0).permutation(24))
    assert match_features(ring, shuffled).objective == pytest.approx(1)


@pytest.mark.parametrize("width", [4, 5, 6, 7, 8])
@pytest.mark.parametrize("linear", [False, True])
def test_the_brute_force_optimum_is_reached_on_unrelated_kernels(width, linear):
    rng = np.random.default_rng(width)
    S, T = (kernel(rng, mixing(rng, width)) for _ in range(2))
    affinity = rng.normal(size=(width, width)) * linear
    orders = np.array(list(permutations(range(width))))
    H, off = np.eye(width) - 1 / width, ~np.eye(width, dtype=bool)
    a, b = (H @ np.where(off, K, K[off].mean()) @ H for K in (S, T))
    values = np.einsum("ij,pij->p", a, b[orders[:, :, None], orders[:, None, :]])
    values /= np.linalg.norm(a) * np.linalg.norm(b)
    values += affinity[np.arange(width), orders].sum(axis=1) / (width * (width - 1) / 2)
    match = match_features(S, T, affinity=affinity if linear else None)
    assert match.objective == pytest.approx(values.max())
    assert list(match.target_index) == list(orders[values.argmax()])


@pytest.mark.parametrize(("few", "many"), [(6, 12), (40, 60)])
def test_the_smaller_side_is_found_within_the_larger(few, many):
    rng = np.random.default_rng(1)
    K, part = kernel(rng, mixing(rng, many)), rng.permutation(many)[:few]
    assert list(match_features(among(K, part), K).target_index) == list(part)
    match = match_features(K, among(K, part))
    assert list(match.source_index) == sorted(part) == list(part[match.target_index])


def test_features_with_no_counterpart_are_left_out():
    rng = np.random.default_rng(2)
    K = kernel(rng, rng.normal(size=(50, 50)))
    source, target = np.arange(45), rng.permutation(np.arange(5, 50))
    match = match_features(among(K, source), among(K, target), min_agreement=0.9)
    assert list(match.source_index) == list(range(5, 45)) == list(target[match.target_index])
    assert match.agreement == pytest.approx(1)


@pytest.mark.parametrize("extra", [0, 3])
def test_known_matches_hold_even_when_wrong(extra):
    rng = np.random.default_rng(3)
    K = kernel(rng, rng.normal(size=(20 + extra, 20 + extra)))
    match = match_features(K, K[:20, :20], known={0: 1, 1: 0}, min_agreement=0.9)
    assert list(match.source_index[:2]) == [0, 1]
    assert list(match.target_index[:2]) == [1, 0]


def test_known_matches_and_affinity_settle_what_the_kernels_cannot():
    twins = np.kron(np.eye(2), kernel(rng := np.random.default_rng(4), mixing(rng, 5)))
    crossed = [5, 6, 7, 8, 9, 0, 1, 2, 3, 4]
    assert list(match_features(twins, twins, known=[(0, 5)]).target_index) == crossed
    assert list(match_features(twins, twins, known=[(0, 0)]).target_index) == list(range(10))
    affinity = np.zeros((10, 10))
    affinity[2, 7] = 1
    assert list(match_features(twins, twins, affinity=affinity).target_index) == crossed
    assert list(match_features(twins, twins, known=enumerate(crossed)).target_index) == crossed


def test_the_published_solver_mends_a_near_match_and_reports_the_same_objective():
    rng = np.random.default_rng(5)
    K, order = kernel(rng, rng.normal(size=(30, 30))), np.r_[1, 2, 0, 3:30]
    np.fill_diagonal(K, 0)
    assert (
        order[match_features(K, among(K, order), solver="published").target_index][:3] == [0, 1, 2]
    ).all()
    other = kernel(rng, mixing(rng, 30))
    match = match_features(K, other, solver="published")
    assert match.objective == pytest.approx(eq_10(K, among(other, match.target_index)))
    assert match.objective < match_features(K, other).objective


def test_the_sums_of_blocks_give_the_kernel_of_all_their_rows():
    X = np.random.default_rng(0).normal(size=(50, 5))
    first, second = (ProfileSums.of(rows, np.full(len(rows), -1), 2) for rows in np.split(X, [20]))
    np.testing.assert_allclose((first + second).kernel("correlation"), np.corrcoef(X.T))


def test_the_similarity_is_the_u_statistic():
    rng = np.random.default_rng(6)
    S, T = (kernel(rng, mixing(rng, 6)) for _ in range(2))
    terms = [
        S[i, j] * (T[i, j] + T[q, r] - 2 * T[i, q]) for i, j, q, r in permutations(range(6), 4)
    ]
    assert structural_similarity(S, T) == pytest.approx(np.mean(terms))


@pytest.mark.parametrize("flat", [np.zeros((6, 6)), np.ones((6, 6)), np.eye(6), np.eye(9)])
def test_a_kernel_with_no_structure_scores_zero(flat):
    K = kernel(rng := np.random.default_rng(7), mixing(rng, 6))
    for match in (match_features(flat, K), match_features(K, flat), match_features(flat, flat)):
        assert match.objective == 0
        assert len(set(match.target_index)) == len(match.source_index) >= 6


def test_duplicate_features_match_a_copy_and_the_result_is_frozen():
    rng = np.random.default_rng(8)
    copies = np.array([0, 0, 1, 2, 3, 3, 3, 4, 5])
    K, order = among(kernel(rng, mixing(rng, 6)), copies), rng.permutation(9)
    match = match_features(K, among(K, order))
    assert list(copies[order[match.target_index]]) == list(copies)
    with pytest.raises(dataclasses.FrozenInstanceError):
        match.objective = 0
    with pytest.raises(ValueError, match="read-only"):
        match.target_index[0] = 0


@pytest.mark.parametrize(
    ("K", "options", "message"),
    [
        (np.eye(3), {}, "at least 4 features"),
        (np.broadcast_to(0.0, (MAX_FEATURES + 1,) * 2), {}, "at most 5,000"),
        (np.ones((4, 5)), {}, "must be square"),
        (np.tri(5), {}, "symmetric"),
        (np.full((5, 5), np.nan), {}, "constant feature"),
        (np.full((5, 5), "a"), {}, "numbers"),
        (np.eye(5), {"known": [(0, 5)]}, "position"),
        (np.eye(5), {"known": [(0, 1), (2, 1)]}, "target feature 1 two counterparts"),
        (np.eye(5), {"affinity": np.eye(4)}, "affinity has shape"),
        (np.eye(5), {"min_agreement": 2}, "from -1 to 1"),
        (np.eye(5), {"solver": "faq"}, "solver must be"),
        (np.eye(6), {"solver": "published"}, "as many features"),
    ],
)
def test_bad_input_is_explained(K, options, message):
    with pytest.raises(InputError, match=message):
        match_features(K, np.eye(5), **options)
