"""Members of an ensemble share the encoding of a table only where they take the same form of it."""

import numpy as np
from numpy.testing import assert_allclose
from scipy import sparse

from inducer import DecisionTreeClassifier, LogisticRegression, RandomForestClassifier
from inducer.estimators.blend import BlendClassifier, Finish, Member, Mixture


def test_members_that_take_sparse_rows_in_different_forms_each_get_their_own():
    X = sparse.random_array((400, 60), density=0.1, rng=0, format="csr")
    y = X[:, :9].sum(axis=1) > 0.3
    models = [model.fit(X, y) for model in (DecisionTreeClassifier(), LogisticRegression(), RandomForestClassifier(5))]
    members = tuple(Member("any", (model,), 1 / 3) for model in models)
    blend = BlendClassifier.of(Mixture(members, Finish(np.full(2, 0.5))), models[0])
    assert_allclose(blend.predict_proba(X), np.mean([model.predict_proba(X) for model in models], axis=0))
