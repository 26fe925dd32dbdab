"""What our own classes are called in a stored file.

The keys are part of the format, so lines are only ever added. When a class moves or is renamed,
change only what its key leads to.
"""

import pkgutil

_PUBLIC = {
    "skactive": "AcquisitionScorer ActiveLearner EVTRescaler Ensemble",
    "skactive.labelling": "Backbone",
    "skactive.models": """
        BlockRidge CNNClassifier FineTunedCNN KCNN PoolFeatures ResNet18 SCNN SmallCNN WideResNet
    """,
    "skactive.strategies": """
        BADGE BALD BalancedSampling BatchBALD CoreSet Entropy LDM LPDR LeastConfidence Margin Plan
        PowerSampling RandomSampling TypiClust VarianceReduction VariationRatio
    """,
}
HOMES = {
    **{
        f"{package}.{name}": f"{package}:{name}"
        for package, names in _PUBLIC.items()
        for name in names.split()
    },
    "skactive.EncodedLabels": "skactive._inference._label_codes:EncodedLabels",
    "skactive.Fits": "skactive._rescaling._fitting:Fits",
    "skactive.LabelledSet": "skactive._learner._labelled:LabelledSet",
    "skactive.LastQuery": "skactive._learner._learnt:LastQuery",
    "skactive.Learnt": "skactive._learner._learnt:Learnt",
    "skactive.OnePerClass": "skactive._inference._per_class:OnePerClass",
    "skactive.inspection.LabelledBlocks": "skactive.inspection._novelty:LabelledBlocks",
    "skactive.labelling.Favouring": "skactive.labelling._project._own_model:Favouring",
    "skactive.labelling.Packed": "skactive.labelling._backbones._packed:Packed",
    "skactive.labelling.RecallPromise": "skactive.labelling._project._promise:RecallPromise",
    "skactive.models.PretrainedCNN": "skactive.models._fine_tuning:PretrainedCNN",
    "skactive.models.SplitTransform": "skactive.models._transforms:SplitTransform",
    "skactive.models.WideBlock": "skactive.models._modules:_WideBlock",
}


def saved_class(name: str) -> type | None:
    """Return our class that is saved under `name`, if there is one."""
    return pkgutil.resolve_name(HOMES[name]) if name in HOMES else None


def saved_name(kind: type) -> str:
    """Return the name under which a class is saved: the table's, or else where it is defined."""
    for name, home in HOMES.items():
        if home.endswith(f":{kind.__qualname__}") and saved_class(name) is kind:
            return name
    return f"{kind.__module__}.{kind.__qualname__}"


def class_called(bare_name: str) -> type | None:
    """Return our class that is saved under this name, in whichever package."""
    names = (name for name in HOMES if name.endswith(f".{bare_name}"))
    return saved_class(next(names, ""))
