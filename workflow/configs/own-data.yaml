# Runs the whole study on your captures and your network. Paths are relative to the project.
#   snakemake --cores 8 reports/all --configfile workflow/configs/own-data.yaml
only: [my-room]
csi:
  my-room:
    sheet: captures/sheet.csv
    experiments: [random]
own_models:
  my-mlp: workflow/configs/my_model.py:SmallMlp
