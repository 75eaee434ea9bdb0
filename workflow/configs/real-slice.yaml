# A subset of the real CSI study that takes a few minutes.
only: [polyu, fudan]
models: [centre, knn, wknn, robust]
csi:
  polyu: {experiments: [random]}
  fudan: {experiments: [random]}
