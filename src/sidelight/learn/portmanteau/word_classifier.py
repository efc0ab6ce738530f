"""A χ² SVM on histograms of words, joined by a linear one on whole-image embeddings."""

from dataclasses import dataclass

import numpy as np

from sidelight.learn.metrics import mean_reciprocal_rank
from sidelight.learn.portmanteau.word_encoder import Validation, histogram_svm
from sidelight.learn.svm import KernelSVM

_SHARES = (0.0, 0.1, 0.2, 0.35, 0.5, 0.75, 1.0)


@dataclass(frozen=True)
class WordClassifier:
    """Scores are ``share`` × the words' SVM + (1 − ``share``) × the linear probe, if there is one.

    A few hundred words lose the fine differences that a backbone's embedding keeps, while words
    see small parts and colours that the embedding passes over. Held-out images decide the mix.
    """

    svm: KernelSVM
    probe: KernelSVM | None = None
    share: float = 1.0

    @classmethod
    def fit(
        cls,
        histograms: np.ndarray,
        labels: np.ndarray,
        embeddings: np.ndarray | None = None,
        validation: Validation | None = None,
        seed: int = 0,
        units: np.ndarray | None = None,
        weights: np.ndarray | None = None,
    ) -> "WordClassifier":
        """``validation`` is the encoder's: scores of images that its words had not seen."""
        weights = np.ones(len(labels)) if weights is None else weights
        svm = histogram_svm(seed).fit(histograms, labels, None, weights)
        if embeddings is None or validation is None:
            return cls(svm)
        probe = KernelSVM("linear", random_state=seed).fit(embeddings, labels, units, weights)
        fitted, held_out, by_words = validation
        trial = KernelSVM("linear", C=probe.C_)
        trial.fit(embeddings[fitted], labels[fitted], None, weights[fitted])
        by_probe = trial.class_scores(embeddings[held_out])
        merits = [
            mean_reciprocal_rank(
                labels[held_out], share * by_words + (1 - share) * by_probe, weights[held_out]
            )
            for share in _SHARES
        ]
        return cls(svm, probe, _SHARES[int(np.argmax(merits))])

    def class_scores(
        self, histograms: np.ndarray | None, embeddings: np.ndarray | None
    ) -> np.ndarray:
        """(n, classes). An input whose part has no share may be None."""
        if self.probe is None:
            return self.svm.class_scores(histograms)
        scores = (1 - self.share) * self.probe.class_scores(embeddings)
        return scores + self.share * self.svm.class_scores(histograms) if self.share else scores
