"""The paper's cost, and the descent on it."""

from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.linalg import null_space

from unspeck.sparse.coding import Code, descend, fastica_start, orthogonalised, unit_rows, whitening
from unspeck.sparse.cost import Cost, kurtosis

SIZE = 8


def numerical_gradient(function, at):
    nudges = 1e-6 * np.eye(at.size).reshape(-1, *at.shape)
    return np.reshape([(function(at + each) - function(at - each)) / 2e-6 for each in nudges], at.shape)


@given(seed=st.integers(0, 999), sparseness=st.floats(0, 1), fixed_variance=st.floats(0, 1))
def test_the_gradients_match_finite_differences(seed, sparseness, fixed_variance):
    rng, cost = np.random.default_rng(seed), Cost(sparseness, fixed_variance)
    data, atoms = rng.normal(size=(12, 3)), rng.normal(size=(2, 3))
    codes = np.stack([rng.laplace(size=12) ** 3, rng.uniform(-1, 1, 12)], 1)  # kurtosis of either sign
    by_codes = numerical_gradient(lambda each: cost.value(data, atoms, each), codes)
    by_atoms = numerical_gradient(lambda each: cost.value(data, each, codes), atoms)
    np.testing.assert_allclose(cost.code_gradient(data, atoms, codes), by_codes, rtol=1e-4, atol=1e-4)
    np.testing.assert_allclose(cost.atom_gradient(data, atoms, codes), by_atoms, rtol=1e-4, atol=1e-4)


def test_the_cost_adds_its_three_terms():
    codes, atoms = np.array([[2.0], [-2.0]]), np.array([[1.0, 0.0]])
    data = codes @ atoms + [0, 3]
    assert Cost(0.5, 0.25).value(data, atoms, codes) == pytest.approx(9 / 2 - 0.5 * 2 + 0.25 * np.log(4) ** 2)


def test_kurtosis_is_fishers_at_any_scale():
    codes = np.random.default_rng(0).laplace(size=(500, 3))
    codes -= codes.mean(0)
    np.testing.assert_allclose(kurtosis(codes * [1, 10, 1e-3]), stats.kurtosis(codes))


@pytest.fixture(scope="module")
def planted():
    """Whitened mixtures of sparse sources, and the unit atoms that made them from a skew basis."""
    rng = np.random.default_rng(0)
    atoms = rng.normal(size=(SIZE, SIZE)) @ null_space(np.ones((1, SIZE + 1))).T
    patches = rng.laplace(size=(6000, SIZE)) @ atoms
    whitener = whitening(patches)
    return patches @ whitener.T, unit_rows(atoms @ whitener.T)


def worst_match(code, atoms):
    return np.abs(code.atoms @ atoms.T).max(0).min()


def random_start():
    return Code(*[stats.ortho_group.rvs(SIZE, random_state=0)] * 2)


def test_whitening_leaves_unit_covariance(planted):
    white, _ = planted
    np.testing.assert_allclose(white.T @ white / len(white), np.eye(SIZE), atol=1e-8)


def test_a_planted_basis_is_recovered_from_fastica(planted):
    white, atoms = planted
    *_, (code, _) = islice(descend(white, fastica_start(white, 0), Cost()), 40)
    assert worst_match(code, atoms) > 0.98


def test_the_descent_alone_recovers_a_planted_basis(planted):
    white, atoms = planted
    codes, costs = zip(*islice(descend(white, random_start(), Cost(sparseness=0.01)), 200), strict=True)
    assert worst_match(codes[0], atoms) < 0.7
    assert worst_match(codes[-1], atoms) > 0.97
    assert (np.diff(costs) < 0).all()
    np.testing.assert_allclose(np.linalg.norm(codes[-1].atoms, axis=1), 1)


def test_orthogonalising_follows_its_formula():
    filters = np.random.default_rng(0).normal(size=(5, 7))
    variances, directions = np.linalg.eigh(filters @ filters.T)
    expected = directions / np.sqrt(variances) @ directions.T @ filters
    np.testing.assert_allclose(orthogonalised(filters), expected, atol=1e-6)
