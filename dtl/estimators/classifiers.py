"""The default estimator, and Chang et al.'s."""

from collections.abc import Mapping
from os import PathLike
from typing import Any

from dtl.estimators.classifying import ClassifyingEstimator


class TransferClassifier(ClassifyingEstimator):
    """Blends every way to transfer, corrects the blend by any target labels, and gives a verdict.

    A label is a class, or tags: a list for each row, or an indicator matrix. Predicted tags come
    in the form of the source's.

    Parameters
    ----------
    features : how many features screening keeps in each domain; None keeps all.
    neighbors : neighbours of each row in the graphs; None is 10, or 30 to 100 for text.
    encoder : a sentence-transformers model for both tables' text: its name on the hub, or a folder.
    shared : whether to try columns of one name, and spellings that both tables have.
    learner : any scikit-learn estimator, which is tried and judged beside dtl's own learners.
    classes : the only classes that occur in the target.
    prior : the target's class shares, as a mapping or in the order of `classes_`.
    costs : what it costs to miss a row of a class, in the same form; 1 for a class not named.
    unlabeled : a label that means unknown, beside None and NaN, such as -1.
    random_state : the seed.
    settings : any other setting of the job, such as ``{"target.stemming": "de"}``.

    Attributes
    ----------
    transduction_ : (n_rows,) the class or tags of each row given to `fit`.
    label_distributions_ : (n_rows, n_classes) their probabilities.
    supported_ : (n_rows,) False where no evidence reaches the row.
    novelty_ : (n_rows,) from 0 to 1: high for a row unlike anything that the labels reach.
    next_rows_ : the positions of up to 256 rows that are most worth labelling, best first.
    verdict_ : "reliable", "no_gain", "unchecked" or "unreliable".
    evidence_ : the figures behind the verdict, as in summary.json.
    """

    def __init__(
        self,
        *,
        features: int | None = None,
        neighbors: int | None = None,
        encoder: str | PathLike[str] | None = None,
        shared: bool = True,
        learner: Any = None,
        classes: Any = None,
        prior: Any = None,
        costs: Any = None,
        unlabeled: Any = None,
        random_state: Any = 0,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        self.features = features
        self.neighbors = neighbors
        self.encoder = encoder
        self.shared = shared
        self.learner = learner
        self.classes = classes
        self.prior = prior
        self.costs = costs
        self.unlabeled = unlabeled
        self.random_state = random_state
        self.settings = settings


class KernelInduction(ClassifyingEstimator):
    """Label propagation across a kernel completed from pairs (Chang et al. 2017).

    Minimises the loss on labelled rows + gamma f'Lf over both domains' rows. It has the attributes
    and the other parameters of `TransferClassifier`.

    Parameters
    ----------
    completion : "low_rank", "diffusion", "walk", "source_walk", "target_walk" or "joint_walk".
    rank : eigenpairs kept of each graph.
    alpha : how far the kernel diffuses; None chooses on held-out pairs.
    loss : "squared", "hinge" or "logistic".
    gamma : the weight of smoothness.
    """

    def __init__(
        self,
        *,
        features: int | None = None,
        neighbors: int | None = None,
        completion: str = "low_rank",
        rank: int = 128,
        alpha: float | None = None,
        loss: str = "squared",
        gamma: float = 2**-10,
        prior: Any = None,
        unlabeled: Any = None,
        random_state: Any = 0,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        self.features = features
        self.neighbors = neighbors
        self.completion = completion
        self.rank = rank
        self.alpha = alpha
        self.loss = loss
        self.gamma = gamma
        self.prior = prior
        self.unlabeled = unlabeled
        self.random_state = random_state
        self.settings = settings

    def _given_settings(self) -> dict[str, Any]:
        names = ("features", "neighbors", "completion", "rank", "alpha", "loss", "gamma")
        return {"method": "induction", **{name: getattr(self, name) for name in names}}
