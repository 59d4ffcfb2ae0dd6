"""The peers' searches on a shuffled pool. Each starts from its first rows and returns all rows in the order picked."""

import json
import time
import warnings
from pathlib import Path

import numpy as np
from common import quiet
from pools import one_hot

CACHE = Path(__file__).parent / ".cache"


def kept(key, search):
    """The result and seconds of `search()`, from an earlier run if there was one."""
    path = CACHE / f"{key}.json"
    if not path.exists():
        start = time.process_time()
        picks = np.asarray(search()).tolist()
        CACHE.mkdir(exist_ok=True)
        path.write_text(json.dumps([picks, time.process_time() - start]))
    return json.loads(path.read_text())


def physbo_search(features, labels, seed, starts, budget, **options):
    import physbo

    X, first = physbo.misc.centering(one_hot(features)), (np.arange(starts), labels[:starts])
    with quiet():
        if labels.ndim == 1:
            policy = physbo.search.discrete.Policy(X, initial_data=first)
        else:
            policy = physbo.search.discrete_multi.Policy(X, labels.shape[1], initial_data=first)
        policy.set_seed(seed)
        history = policy.bayes_search(
            max_num_probes=budget - starts, simulator=lambda rows: labels[rows], interval=20, is_disp=False, **options
        )
    return history.chosen_actions[:budget]


def botorch_search(features, labels, seed, starts, budget):
    """The default SingleTaskGP with log EI, refitted every 5 evaluations."""
    import torch
    from botorch.acquisition import LogExpectedImprovement
    from botorch.fit import fit_gpytorch_mll
    from botorch.models import SingleTaskGP
    from gpytorch.mlls import ExactMarginalLogLikelihood

    warnings.simplefilter("ignore")
    torch.manual_seed(seed)
    X = one_hot(features)
    X = torch.tensor((X - X.min(0)) / np.maximum(np.ptp(X, axis=0), 1e-300))
    y, picks, fitted = torch.tensor(labels)[:, None], list(range(starts)), {}
    for step in range(budget - starts):
        model = SingleTaskGP(X[picks], y[picks])
        if step % 5 == 0:
            fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
            fitted = dict(model.named_parameters())
        with torch.no_grad():
            for name, parameter in model.named_parameters():
                parameter.copy_(fitted[name])
            score = LogExpectedImprovement(model.eval(), y[picks].max())
            scores = torch.cat([score(block[:, None]) for block in X.split(1024)])
        scores[picks] = -torch.inf
        picks.append(int(scores.argmax()))
    return picks


def box_search(library, function, seed, budget=60):
    """The values that EI finds on a test function, after 10 random points that are the same for both libraries."""
    X = np.random.default_rng(seed).uniform(function.min_X, function.max_X, (10, function.dim))
    with quiet():
        policy = library.search.range.Policy(min_X=function.min_X, max_X=function.max_X, initial_data=(X, function(X)))
        policy.set_seed(seed)
        options = {"interval": 10} if library.__name__ == "physbo" else {}
        history = policy.bayes_search(
            max_num_probes=budget - 10, simulator=function, score="EI", is_disp=False, **options
        )
    return history.fx[:budget].ravel()
