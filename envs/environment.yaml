# The install under 2 GB. In a clone: conda env create -f envs/environment.yaml, and then, in that
# environment, pip install .
name: indoorlab
channels:
  - conda-forge
dependencies:
  - python=3.14
  - pytorch >=2.10 cpu_generic*  # the CPU build without MKL, which takes 0.6 GB
  - immutables  # Snakemake needs it, and pip would have to compile it
  - pip
