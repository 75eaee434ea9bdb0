# Adds MHSA and MHSA-EC at the paper's parameter count, about 17 M, in H-WILD's conference room.
#   snakemake --cores 8 reports/all --configfile workflow/configs/paper-size.yaml
paper_size: true
