"""Constants and input functions of the CSI rules: the methods, their runs and their costs."""

from dataclasses import replace

from safetensors import SafetensorError, safe_open

from indoorlab.csi.method import is_tuned_jointly
from indoorlab.csi.models import get_module_name, is_deterministic
from indoorlab.runner.jobs.split_shapes import SplitShape
from indoorlab.runner.plan import plan_methods

SPLIT_DIRECTORY = f"{CSI_DIRECTORY}/{{split}}"
DATASET_PATH = f"{SPLIT_DIRECTORY}/dataset.safetensors"
RUN_DIRECTORY = f"{SPLIT_DIRECTORY}/{{method}}/seed{{seed}}-fold{{fold}}"
CALIBRATION_DIRECTORY = f"{SPLIT_DIRECTORY}/{{method}}/calibration-fold{{fold}}"
UNTUNED_MODEL = "centre"  # it has no settings


def get_split_shape(name, split):
    return study.raw_data[name].split_shapes.get(split, SplitShape())


METHOD_PLANS = {
    name: {
        split: methods
        for split, methods in plan_methods(study.config, name).items()
        if split == SplitName.HELD_OUT or get_split_shape(name, split).fold_count
    }
    for name in study.csi_names
}


def build_method_pattern(has_seeds):
    """Return a pattern for the planned methods that have seeds, or for those that have none."""
    plans = (methods for plan in METHOD_PLANS.values() for methods in plan.values())
    sources = {name: method.source for methods in plans for name, method in methods.items()}
    return build_wildcard_pattern(
        name for name, source in sources.items() if is_deterministic(source) != has_seeds
    )


def get_sheet_path(wildcards):
    if wildcards.name in study.pinned_datasets:
        return f"results/csi/{study.pinned_datasets[wildcards.name].name}/sheet.csv"
    return ancient(study.raw_data[wildcards.name].path)  # its content is hashed instead


def list_truth_paths(wildcards):
    name = wildcards.name
    return [f"results/csi/{name}/{split}/truth.json" for split in METHOD_PLANS[name]]


def list_predictions_paths(wildcards):
    return [
        f"results/csi/{wildcards.name}/{split}/{method}.predictions"
        for split, methods in METHOD_PLANS[wildcards.name].items()
        for method in methods
    ]


def get_methods_by_split(wildcards):
    plan = METHOD_PLANS[wildcards.name]
    return {split: list(methods.values()) for split, methods in plan.items()}


def get_method(wildcards):
    return METHOD_PLANS[wildcards.name][wildcards.split][wildcards.method]


def list_tuning_paths(wildcards, splits):
    """Return the tuning file of the method's model, for each of `splits` in which it runs."""
    name, model = wildcards.name, get_method(wildcards).model
    if is_tuned_jointly(model):  # one job serves all such models
        model = max(filter(is_tuned_jointly, METHOD_PLANS[name][SplitName.HELD_OUT]))
    return [
        f"results/csi/{name}/tuning/{split}/{model}.json"
        for split in splits
        if model in METHOD_PLANS[name].get(split, ()) and model != UNTUNED_MODEL
    ]


def list_primary_tuning_paths(wildcards):
    """Return the held-out split's tuning file, which tuning on the beside split also reads."""
    splits = [SplitName.HELD_OUT] if wildcards.split == SplitName.BESIDE else []
    return list_tuning_paths(wildcards, splits)


def list_training_tuning_paths(wildcards):
    """Return the tuning files that training reads. The random split leaks, so it is never tuned."""
    if wildcards.split == SplitName.RANDOM:
        return list_tuning_paths(wildcards, [SplitName.HELD_OUT, SplitName.BESIDE])
    return list_tuning_paths(wildcards, [wildcards.split])


def list_tuning_checkpoints(wildcards):
    return [f"results/csi/{wildcards.name}/tuning/{wildcards.split}/{wildcards.method}.progress"]


def list_model_code_roots(wildcards):
    method = get_method(wildcards)
    plugin_paths = [PluginSpec.parse(method.file).path] if method.file else []
    return [get_module_name(method.source), *plugin_paths]


def get_csi_config(wildcards):
    return study.config.csi[wildcards.name]


def get_packet_limits(wildcards):
    """Return the maximum packet count per capture, for training, validation and testing."""
    csi_config = get_csi_config(wildcards)
    return {
        "train": csi_config.train_packets,
        "validation": csi_config.validation_packets,
        "test": csi_config.test_packets,
    }


def get_model_settings(wildcards):
    """Return the settings that are not tuned: the config's, overridden by the method's."""
    method = get_method(wildcards)
    if is_deterministic(method.source):
        return dict(method.settings)
    return get_csi_config(wildcards).network.model_dump(exclude_none=True) | dict(method.settings)


def get_first_seed(wildcards):
    return get_csi_config(wildcards).first_seed + get_method(wildcards).seed_offset


def get_gpu_count(wildcards):
    return int(study.config.device != "cpu" and not is_deterministic(get_method(wildcards).source))


def get_fold_count(wildcards):
    return max(1, get_split_shape(wildcards.name, wildcards.split).fold_count)


def get_calibration_fold_count(wildcards):
    return get_split_shape(wildcards.name, wildcards.split).calibration_fold_count


def list_run_paths(wildcards):
    return [
        f"{RUN_DIRECTORY}.run".format(**wildcards, seed=seed, fold=fold)
        for seed in range(get_csi_config(wildcards).seeds)
        for fold in range(get_fold_count(wildcards))
    ]


def list_calibration_paths(wildcards):
    return [
        f"{CALIBRATION_DIRECTORY}.json".format_map({**wildcards, "fold": fold})
        for fold in range(get_calibration_fold_count(wildcards))
    ]


def define_training_call(function, directory, **arguments):
    """Return the `call` param of a step that trains a method and saves it in `directory`."""
    return define_call(
        function,
        code_roots=list_model_code_roots,
        checkpoint_directories=lambda wildcards: [directory.format(**wildcards)],
        model_name=lambda wildcards: get_method(wildcards).source,
        settings=get_model_settings,
        survey_percent=lambda wildcards: get_method(wildcards).survey_percent,
        packet_percent=lambda wildcards: get_method(wildcards).packet_percent,
        first_seed=get_first_seed,
        device=study.config.device,
        **arguments,
    )


def get_training_size(wildcards):
    """Return the split's shape, its packets per capture, and its file's size in MB.

    Snakemake evaluates resources again when a job is ready, and by then the file exists.
    """
    shape, csi_config = get_split_shape(wildcards.name, wildcards.split), get_csi_config(wildcards)
    packet_count = shape.is_unsurveyed and csi_config.unsurveyed_packets or csi_config.train_packets
    path = Path(DATASET_PATH.format(**wildcards))
    try:
        with safe_open(path, "numpy") as file:
            _, link_count, subcarrier_count = file.get_slice("train/csi").get_shape()
    except (OSError, SafetensorError):
        return shape, packet_count, 50
    shape = replace(shape, link_count=link_count, subcarrier_count=subcarrier_count)
    return shape, packet_count, path.stat().st_size / 1e6


def estimate_run(wildcards):
    return costs.estimate_training(
        get_method(wildcards), get_model_settings(wildcards), *get_training_size(wildcards)
    )


def estimate_all_folds(wildcards):
    cost = estimate_run(wildcards)
    run_count = get_fold_count(wildcards) + get_calibration_fold_count(wildcards)
    return replace(cost, seconds=cost.seconds * run_count)


def estimate_tuning(wildcards):
    shape, packet_count, dataset_mb = get_training_size(wildcards)
    csi_config = get_csi_config(wildcards)
    is_copied = wildcards.split == SplitName.BESIDE and shape.fold_count > 1
    return costs.estimate_tuning(
        get_method(wildcards),
        get_model_settings(wildcards),
        shape,
        min(packet_count, csi_config.tuning_packets or packet_count),
        dataset_mb,
        0 if is_copied else csi_config.trials,
    )
