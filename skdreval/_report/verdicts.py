"""Verdicts on clusters in plain words, for the consensus's own or anyone's."""

import pandas as pd

from skdreval._evidence.borders import GAP, NO_GAP, TOO_FEW_ROWS
from skdreval._report.content import enumeration
from skdreval._validation.messages import count

VERDICT_MEANING = (
    '"gap" if the data thin out between the cluster and each of its neighbours, "no gap" if it is a cut through a '
    'continuum, and "too few rows" if the data cannot tell.'
)
NEAREST_MEANING = "The neighbouring cluster from which it is least clearly apart."
P_VALUE_MEANING = "From the test for a gap, corrected for the number of pairs. Under 0.05 is a gap."


def headline(verdicts: pd.Series) -> tuple[str, str]:
    """Give a headline about two or more clusters, and its tone."""
    clusters = count(len(verdicts), "cluster")
    n_apart = (verdicts == GAP).sum()
    if n_apart == len(verdicts):
        return f"{clusters}, each set apart by a gap", "good"
    if (verdicts == TOO_FEW_ROWS).all():
        return f"{clusters}, with too few rows to tell whether they are apart", "plain"
    if n_apart == 0:
        return f"{clusters}, none of them shown to be apart from all its neighbours", "warning"
    return f"{clusters}, of which {n_apart:,} {'is' if n_apart == 1 else 'are'} set apart by a gap", "warning"


def findings(verdicts: pd.Series) -> list[str]:
    """Give a sentence for each verdict that some of the clusters have."""
    if (verdicts == GAP).all():
        return ["The data thin out between each cluster and all its neighbours."]
    sentences = {
        GAP: "The data thin out all around {}.",
        NO_GAP: "No gap was found to at least one neighbour of {}. A cut through a continuum may still be useful.",
        TOO_FEW_ROWS: "There are too few rows to judge at least one border of {}.",
    }
    chosen = {verdict: verdicts.index[verdicts == verdict] for verdict in sentences}
    return [sentences[verdict].format(named(names)) for verdict, names in chosen.items() if len(names)]


def named(clusters: pd.Index) -> str:
    return f"{'cluster' if len(clusters) == 1 else 'clusters'} {enumeration(clusters)}"
