"""How good and how varied a batch was. Higher labels are better."""

from physbo_mpi.metrics.candidates import Candidate, LabelledCandidates, Modality
from physbo_mpi.metrics.diversity import intra_batch_diversity
from physbo_mpi.metrics.quality import compute_recall, compute_regret

__all__ = ["Candidate", "LabelledCandidates", "Modality", "compute_recall", "compute_regret", "intra_batch_diversity"]
