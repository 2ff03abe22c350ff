"""Discrete Bayesian networks: files, exact inference, sampling and learning.

>>> net = read_network("alarm.bif")
>>> net.query("HYPOVOLEMIA", {"BP": "LOW"})
"""

from inducer.algorithms.bayesnet.exact import TooCostly
from inducer.bayesnet.joint import JointTable
from inducer.bayesnet.learning import learn_network, learn_tables
from inducer.bayesnet.network import BayesianNetwork, read_evidence, read_network
from inducer.bayesnet.nodes import Node
from inducer.bayesnet.sampling import Estimates
from inducer.bayesnet.variables import ImpossibleEvidence

__all__ = [
    "BayesianNetwork",
    "Estimates",
    "ImpossibleEvidence",
    "JointTable",
    "Node",
    "TooCostly",
    "learn_network",
    "learn_tables",
    "read_evidence",
    "read_network",
]
