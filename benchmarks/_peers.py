"""The same queries in baal and scikit-activeml, as functions of the pool and their settings."""

import copy
import logging

import numpy as np
import structlog
import torch
from baal.active.heuristics import BALD
from baal.bayesian.caching_utils import MCCachingModule
from baal.bayesian.dropout import MCDropoutModule
from baal.modelwrapper import ModelWrapper, TrainingArgs
from skactiveml.classifier import SkorchClassifier
from skactiveml.pool import UncertaintySampling
from torch.utils.data import TensorDataset

structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.WARNING))


def baal_bald(module, pool, n_instances, device, batch_size, replicate=False, n_passes=25):
    cached = MCCachingModule(MCDropoutModule(copy.deepcopy(module)))
    options = TrainingArgs(
        batch_size=batch_size, use_cuda=device != "cpu", workers=0, replicate_in_memory=replicate
    )
    dataset = TensorDataset(torch.from_numpy(pool), torch.zeros(len(pool)))
    logits = ModelWrapper(cached, options).predict_on_dataset(dataset, n_passes, verbose=False)
    return BALD()(logits)[:n_instances]


def skactiveml_entropy(module, pool, n_instances, device, batch_size):
    options = {"batch_size": batch_size, "device": device, "verbose": 0, "train_split": None}
    classifier = SkorchClassifier(module, neural_net_param_dict=options, classes=range(10))
    return UncertaintySampling("entropy").query(
        pool, np.full(len(pool), np.nan), classifier, fit_clf=False, batch_size=n_instances
    )
