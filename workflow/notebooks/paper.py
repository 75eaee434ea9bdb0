# %% [markdown]
# These are the first cells of the notebook of a plugin paper that has no `notebook.py`. Each later
# cell calls the `make` of one exhibit in its `paper.py`, and saves the result under `reports/`.

# %% tags=["parameters"]
name = "paper"
is_reference = False
outcomes_paths = ["results/outcomes"]
results_path = "reports/results.csv"
options = {}

# %% tags=["setup"]
from indoorlab.report.notebooks.session import open_report

report = open_report(name, is_reference, outcomes_paths, results_path, options)
