# The environment of the steps under `snakemake --sdm conda`. The workflow supplies the indoorlab
# package. Only torch comes from conda-forge, whose CPU build is 5 GB smaller than pip's.
channels:
  - conda-forge
dependencies:
  - python=3.14
  - pytorch >=2.10 cpu_generic*  # the CPU build without MKL, which takes 0.6 GB
  - git
  - pip
  - pip:
      - charset-normalizer==3.5.3
      - filelock==4.7.0
      - h5py==3.16.0
      - hyperopt==0.3.0
      - ipykernel==7.4.0
      - jinja2==3.1.6
      - jupyter-client==8.10.0
      - jupytext==1.19.8
      - lightgbm==4.7.0
      - markdown-it-py==4.4.0
      - markupsafe==3.0.4
      - matplotlib==3.11.2
      - nbformat==5.11.1
      - numpy==2.6.0
      - openpyxl==3.1.5
      - pandas==3.1.2
      - papermill==2.7.0
      - pillow==13.1.0
      - platformdirs==4.16.0
      - pydantic==2.14.4
      - pygments==2.21.1
      - pyyaml==6.0.5
      - safetensors==0.8.0
      - scipy==1.18.1
      - seaborn==0.13.2
      - shapely==2.2.0
      - threadpoolctl==3.8.0
      - tqdm==4.70.2
